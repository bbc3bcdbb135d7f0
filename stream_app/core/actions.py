"""What a user has done with one image: a set of actions, from which the rating or interaction that stands is derived.

A write only adds to the set, so any order of arrival gives one result, and a retry changes nothing.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from stream_app.core.interactions import APPROVALS, Interaction, implied_rating
from stream_app.core.records import CompactRecord
from stream_app.core.scale import Scale
from stream_app.core.versions import REMEMBERED, Stamp

Kind = Interaction | Literal["rating"]

_STRENGTHS: dict[Kind, int] = {"shown": 0, "click": 1, "keep": 1, "dislike": 2, "rating": 3}
_STRENGTHS |= dict.fromkeys(APPROVALS, 2)


class Action(NamedTuple):
    """Stars, an interaction, or the deletion of either. The deletion of the kind "rating" takes back every kind.

    `lead` is how far the sender's time was from `time`. `by` is the hash of the merged id that it was done under.
    The fields' order breaks ties: a deletion wins, then a like over a dislike, and higher stars over lower.
    """

    time: int
    lead: int
    is_deletion: bool
    kind: Kind
    stars: float = 0
    by: str = ""

    @property
    def stamp(self) -> Stamp:
        return Stamp(self.time, self.time + self.lead)


Holders = Callable[[str, Stamp], Sequence[str]]
"""The accounts that have held what was done under a hash at some time."""


class Rating(CompactRecord, frozen=True):
    """The stored row of a user and an image: the stars or the `interaction` that stands, or else a tombstone.

    Most rows come from one action, which these fields and its `stated` time then give in full. Any other also has its
    `actions`. `imported` is what the last table without times gave.
    """

    value: float | None
    time: int
    stated: int = -1
    actions: tuple[Action, ...] = ()
    imported: tuple[float, ...] = ()
    interaction: Interaction | None = None

    @property
    def stands(self) -> bool:
        """Whether it is more than a tombstone."""
        return self.value is not None or self.interaction is not None

    def interaction_on(self, scale: Scale) -> Interaction | None:
        """The interaction that it is. With likes, the ratings 1 and 0 are a like and a showing."""
        if self.interaction or self.value is None or not scale.likes:
            return self.interaction
        return "like" if self.value else "shown"

    def actions_on(self, scale: Scale) -> tuple[Action, ...]:
        if self.actions:
            return self.actions
        kind: Kind = self.interaction_on(scale) or "rating"
        stars = self.value if kind == "rating" else None
        return (Action(self.time, max(self.stated - self.time, 0), not self.stands, kind, stars or 0),)


def interaction_row(kind: Interaction, time: int, scale: Scale) -> Rating:
    """The row of one interaction. With likes, a like is stored as the rating 1 and a showing as the rating 0."""
    is_plain = scale.likes and kind in ("like", "shown")
    return Rating(implied_rating(kind, scale), time, -1, (), (), None if is_plain else kind)


def row_of(actions: Iterable[Action], scale: Scale, holders: Holders) -> Rating:
    """The row of some actions. A weaker kind never replaces a stronger one, and among equals the later stands.

    >>> done = [Action(1, 0, False, "purchase"), Action(2, 0, False, "like"), Action(3, 0, False, "shown")]
    >>> [row_of(done + more, Scale(1, 5), lambda *_: []).interaction for more in ([], [Action(4, 0, True, "purchase")])]
    ['purchase', 'like']
    """
    ordered = sorted(set(actions))
    kept = undeleted(ordered, holders)
    top = max(reversed(kept), key=lambda action: _strength(action.kind, scale), default=ordered[-1])
    time = top.time + min(top.lead, 0)
    if not kept:
        row = Rating(None, time)
    elif top.kind == "rating":
        row = Rating(top.stars, time)
    elif top.kind in APPROVALS:
        kinds = {action.kind for action in kept}
        row = interaction_row([kind for kind in APPROVALS if kind in kinds][-1], time, scale)
    else:
        row = interaction_row(top.kind, time, scale)
    if len(ordered) == 1:
        plain = row.replace(stated=time + top.lead) if top.lead > 0 else row
        if plain.actions_on(scale) == (top,):
            return plain
    return row.replace(actions=_bounded(ordered, kept))


def undeleted(ordered: Sequence[Action], holders: Holders) -> list[Action]:
    """The actions, in order, that no deletion takes back. One made before a merge takes nothing from the account."""
    kept: list[Action] = []
    for action in ordered:
        if not action.is_deletion:
            kept.append(action)
            continue
        earlier_holders = holders(action.by, action.stamp)[:-1] if action.by else []
        kept = [
            each
            for each in kept
            if action.kind not in ("rating", each.kind)
            or (earlier_holders and not (each.by and earlier_holders[0] in holders(each.by, each.stamp)))
        ]
    return kept


def _bounded(ordered: list[Action], kept: list[Action]) -> tuple[Action, ...]:
    """The newest actions, which a merge that arrives late may part between two accounts, and the last of each kind."""
    if len(ordered) <= REMEMBERED:
        return tuple(ordered)
    last = {(action.kind, action.by): action for action in kept}
    deletions = {(action.kind, action.by): action for action in ordered if action.is_deletion}
    return tuple(sorted({*ordered[-REMEMBERED:], *last.values(), *deletions.values()}))


def _strength(kind: Kind, scale: Scale) -> int:
    # With likes, a showing is also how a person says no, which an earlier keep must not shut out.
    return _STRENGTHS["shown" if scale.likes and kind == "keep" else kind]
