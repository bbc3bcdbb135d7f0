"""Which users are held out on popularity."""

from stream_app.state.hashing import keyed_hash
from stream_app.state.library import Library
from stream_app.state.people import account_of, identity
from stream_app.state.tables.holdout import HOLDOUT, Holdout
from stream_app.state.tables.keys import ONLY


def is_held_out(library: Library, user: str) -> bool:
    """Whether the account that this id stands for gets popularity now."""
    holdout = HOLDOUT.get(library.store, ONLY)
    if holdout is None or holdout.stopped is not None:
        return False
    account, _ = account_of(library, identity(library, user))
    return is_drawn(library, holdout, account)


def is_drawn(library: Library, holdout: Holdout, account: str) -> bool:
    """Whether the account with this hash is in a comparison's held-out group.

    Each comparison draws afresh, so that what the last one did to its groups is spread over both.
    """
    digits = keyed_hash(library.settings.secret, f"holdout {holdout.started} {account}")
    return int(digits, 16) / (1 << 4 * len(digits)) < holdout.share
