"""The holdout: starting it, which users get a stranger's feed in place of their own, and how the two groups compare."""

from datetime import datetime
from typing import Literal

from stream_app.core import clock
from stream_app.core.events.library import HoldoutSet
from stream_app.core.records import Record
from stream_app.library.library import Library, keyed_hash
from stream_app.library.tables import ONLY
from stream_app.library.transaction import Transaction
from stream_app.models.lift import CONFIDENCE, Estimate, Sums, lift, per_image, per_user
from stream_app.users.people import account_of, identity
from stream_app.users.tables import HOLDOUT, HOLDOUT_SUMS, GroupSums, Holdout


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


def is_held_out(library: Library, user: str) -> bool:
    """Whether the account that this id stands for gets a stranger's feed now."""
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


Measure = Literal["clicks_per_user", "likes_per_user", "purchases_per_user", "clicks_per_shown", "likes_per_shown"]
Verdict = Literal["too little to tell", "no clear difference", "better", "worse"]


class GroupSizes(Record, frozen=True):
    """How many users of each group have had a rating or an interaction since the start."""

    personal: int
    held_out: int


class Rate(Record, frozen=True, kw_only=True):
    """One measure in both groups.

    A `lift` of 0.1 means that the personal feed's rate is a tenth higher, and `low` and `high` are the ends of its
    interval. All three are null while there is too little to tell.
    """

    measure: Measure
    personal: float | None
    held_out: float | None
    lift: float | None = None
    low: float | None = None
    high: float | None = None
    verdict: Verdict = "too little to tell"


class Comparison(Record, frozen=True, kw_only=True):
    """The personal feed beside a stranger's, which this `share` of the users get until it is `stopped`."""

    share: float
    started: datetime
    stopped: datetime | None
    confidence: float
    users: GroupSizes
    rates: list[Rate]


def comparison(library: Library) -> Comparison | None:
    """The latest comparison, if there has been one."""
    holdout = HOLDOUT.get(library.store, ONLY)
    if holdout is None:
        return None
    personal = held_out = GroupSums()
    for sums in HOLDOUT_SUMS.read(library.store, library.rating_partitions).values():
        if sums.started == holdout.started:
            personal = personal.plus(sums.personal)
            held_out = held_out.plus(sums.held_out)
    return Comparison(
        share=holdout.share,
        started=clock.to_datetime(holdout.started),
        stopped=None if holdout.stopped is None else clock.to_datetime(holdout.stopped),
        confidence=CONFIDENCE,
        users=GroupSizes(personal.users, held_out.users),
        rates=rates(personal, held_out, holdout.share),
    )


def rates(personal: GroupSums, held_out: GroupSums, share: float) -> list[Rate]:
    """The rates for each user and, if the site sends `shown` for most of its users, those for each image shown."""
    users = personal.users + held_out.users
    rest = 1 - share
    found = [
        _rate("clicks_per_user", per_user(personal.clicks, rest, users), per_user(held_out.clicks, share, users)),
        _rate("likes_per_user", per_user(personal.likes, rest, users), per_user(held_out.likes, share, users)),
    ]
    if personal.purchases != Sums() or held_out.purchases != Sums():
        purchases = per_user(personal.purchases, rest, users), per_user(held_out.purchases, share, users)
        found.append(_rate("purchases_per_user", *purchases))
    if 2 * (personal.users_shown + held_out.users_shown) <= users:
        return found
    return [
        *found,
        _rate(
            "clicks_per_shown", per_image(personal.clicks_by_image, rest), per_image(held_out.clicks_by_image, share)
        ),
        _rate("likes_per_shown", per_image(personal.likes_by_image, rest), per_image(held_out.likes_by_image, share)),
    ]


def _rate(measure: Measure, personal: Estimate, held_out: Estimate) -> Rate:
    rate = Rate(measure=measure, personal=personal.rate, held_out=held_out.rate)
    found = lift(personal, held_out)
    if found is None:
        return rate
    verdict: Verdict = "no clear difference"
    if found.low > 0:
        verdict = "better"
    elif found.high < 0:
        verdict = "worse"
    return rate.replace(lift=found.value, low=found.low, high=found.high, verdict=verdict)
