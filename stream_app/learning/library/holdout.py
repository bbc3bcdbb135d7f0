"""The start and the end of a comparison with popularity."""

from stream_app.core import clock
from stream_app.core.holdout import HoldoutSet
from stream_app.state.tables.holdout import HOLDOUT, Holdout
from stream_app.state.tables.keys import ONLY
from stream_app.state.transaction import Transaction


def set_holdout(transaction: Transaction, event: HoldoutSet) -> None:
    """The times are the learner's and not the request's, since the feeds change only with this commit."""
    last = transaction[HOLDOUT][ONLY]
    running_share = last.share if last and last.stopped is None else 0
    if event.share == running_share:
        return
    if event.share:
        transaction[HOLDOUT][ONLY] = Holdout(share=event.share, started=clock.stamp())
    elif last:
        transaction[HOLDOUT][ONLY] = last.replace(stopped=clock.stamp())
