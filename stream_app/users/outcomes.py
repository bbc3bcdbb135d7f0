"""What users do during a comparison with a stranger's feed, and its sums for each group.

An outcome's flags are only ever set, so duplicates, retries and the order of events change nothing.
"""

from collections import defaultdict
from collections.abc import Mapping

from stream_app.core.actions import Action
from stream_app.core.events import Feedback, Moved, action_of
from stream_app.core.interactions import APPROVALS
from stream_app.core.spelling import composed
from stream_app.core.versions import Stamp
from stream_app.library.library import Library
from stream_app.library.tables import ONLY
from stream_app.library.transaction import Transaction
from stream_app.users.holdout import is_drawn
from stream_app.users.tables import (
    HOLDOUT,
    HOLDOUT_SUMS,
    OUTCOMES,
    PARTICIPANTS,
    GroupSums,
    Holdout,
    HoldoutSums,
    Outcome,
    Participant,
    User,
)


class OutcomeLedger:
    """The changes that one transaction makes to the comparison. Without one, it costs the read of one row."""

    def __init__(self, transaction: Transaction, library: Library, partition: int) -> None:
        self._library = library
        self._partition = partition
        self._holdout = transaction[HOLDOUT][ONLY]
        self._outcomes = transaction[OUTCOMES]
        self._participants = transaction[PARTICIPANTS]
        self._sums = transaction[HOLDOUT_SUMS]
        self._noted: dict[int, list[Feedback | Moved]] = defaultdict(list)

    def note(self, user: int, event: Feedback | Moved) -> None:
        """Keeps an event for `count`, if it was done during the comparison and is not from an archive or a table."""
        holdout = self._holdout
        if holdout is None or (holdout.stopped is not None and event.done >= holdout.stopped):
            return
        is_live = event.arrived is not None and not event.imported
        if is_live and event.done >= holdout.started and not self._action(event).is_deletion:
            self._noted[user].append(event.replace(image=composed(event.image)))

    def forget(self, user: int) -> None:
        """Takes a user's part back, and removes what earlier comparisons have left of them."""
        self._noted.pop(user, None)
        if self._holdout is None or (participant := self._participants[user]) is None:
            return
        for row in self._outcomes.rows(user):
            self._outcomes[row] = None
        self._participants[user] = None
        if participant.started == self._holdout.started:
            self._add_to_sums(participant, sign=-1)

    def count(self, users: Mapping[str, User]) -> None:
        """Counts the events that were noted. `users` has their users, by hash."""
        if self._holdout is None or not self._noted:
            return
        self._participants.prefetch(self._noted)
        self._outcomes.prefetch((user, event.image) for user, events in self._noted.items() for event in events)
        for hashed, user in users.items():
            if events := self._noted.pop(user.key, None):
                self._count_user(self._holdout, hashed, user.key, events)

    def _count_user(self, holdout: Holdout, hashed: str, user: int, events: list[Feedback | Moved]) -> None:
        before = self._participants[user]
        if before is None or before.started != holdout.started:
            before = Participant(holdout.started, is_drawn(self._library, holdout, hashed))
        after = before
        for event in events:
            after = self._with_event(after, user, event)
        if after != before:
            self._participants[user] = after
            self._add_to_sums(before, sign=-1)
            self._add_to_sums(after, sign=1)

    def _with_event(self, participant: Participant, user: int, event: Feedback | Moved) -> Participant:
        stored = self._outcomes[user, event.image]
        old = stored if stored and stored.started == participant.started else Outcome(participant.started)
        new = self._after(old, event)
        if new == stored:
            return participant
        self._outcomes[user, event.image] = new
        return participant.replace(
            images=participant.images + (old is not stored),
            shown=participant.shown + new.shown - old.shown,
            clicks=participant.clicks + new.clicked - old.clicked,
            likes=participant.likes + new.liked - old.liked,
            purchases=participant.purchases + new.purchased - old.purchased,
        )

    def _after(self, outcome: Outcome, event: Feedback | Moved) -> Outcome:
        scale = self._library.settings.scale
        action = self._action(event)
        is_high = action.kind == "rating" and action.stars >= scale.liked_from
        return outcome.replace(
            shown=outcome.shown or action.kind == "shown",
            clicked=outcome.clicked or action.kind == "click",
            liked=outcome.liked or action.kind in APPROVALS or is_high,
            purchased=outcome.purchased or action.kind == "purchase",
        )

    def _action(self, event: Feedback | Moved) -> Action:
        return action_of(event, Stamp(event.time, event.time), self._library.settings.scale)

    def _add_to_sums(self, participant: Participant, sign: int) -> None:
        sums = self._sums[self._partition]
        if sums is None or sums.started != participant.started:
            sums = HoldoutSums(started=participant.started)
        part = GroupSums.of_user(participant)
        if participant.is_held_out:
            self._sums[self._partition] = sums.replace(held_out=sums.held_out.plus(part, sign))
        else:
            self._sums[self._partition] = sums.replace(personal=sums.personal.plus(part, sign))
