"""The events of formats 1 and 2 as today's, from a log, from a restore that was under way, or from an archive."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from stream_app.core.actions import Action
from stream_app.core.events import FormerSecret, PersonKnown, moved
from stream_app.core.interactions import Interaction
from stream_app.core.people import Change, Person
from stream_app.core.versions import Version
from stream_app.library.library import keyed_hash

Fields = dict[str, Any]


class OldRating(NamedTuple):
    """A row of ratings. `deleted` is the time of its last deletion, and `stated` ends in its sender's time."""

    value: float | None
    time: int
    deleted: int = -1
    stated: tuple[int, ...] = ()
    imported: tuple[float, ...] = ()
    interaction: Interaction | None = None

    def actions(self) -> list[Action]:
        is_tombstone = self.value is None and not self.interaction
        lead = Version(self.time, self.stated).stamp.stated - self.time
        stars = 0 if self.interaction else self.value or 0
        last = Action(self.time, lead, is_tombstone, self.interaction or "rating", stars)
        return [Action(self.deleted, 0, True, "rating"), last] if 0 <= self.deleted < self.time else [last]


class FormerUser(msgspec.Struct):
    """A user whose id was gone. They had merged into the `account` with that id, or else `into` that hash."""

    hash: str
    secret: bytes
    erasure: Version | None = None
    had_imports: bool = False
    merge: Version = Version()
    into: str | None = None
    account: str | None = None
    ratings: dict[str, OldRating] = {}

    def events(self) -> Iterator[msgspec.Struct]:
        into = keyed_hash(self.secret, self.account) if self.account else self.into
        yield FormerSecret(secret=self.secret)
        yield PersonKnown(hash=self.hash, person=person_of(self.erasure, self.merge, into, self.had_imports))
        for image, rating in self.ratings.items():
            yield from (moved(self.hash, image, action, rating.imported) for action in rating.actions())


def person_of(erasure: Version | None, merge: Version, into: str | None, had_imports: bool = False) -> Person:
    """The person who was last erased and merged then. A merge followed any erasure, and in format 1 had no time."""
    changes = [Change(*erasure.stamp)] if erasure else []
    if into:
        time = max(merge.time, erasure.time + 1 if erasure else 0)
        changes.append(Change(time, max(merge.stamp.stated, time), into))
    ahead = tuple(time for time in erasure.stated[:-1] if time > erasure.time) if erasure else ()
    return Person().joined(Person(changes=tuple(changes), erased_times=ahead, had_imports=had_imports))


def upgraded_events(events: Sequence[Fields]) -> list[Fields]:
    """Today's events stay as they are."""
    return [new for event in events for new in _upgraded(event)]


def upgraded_facts(lines: Iterable[bytes]) -> Iterator[bytes]:
    """An archive's lines. There a user's erasure followed their ratings, and spared them whatever their times."""
    earliest: dict[str, int] = {}
    for line in lines:
        fact = msgspec.json.decode(line)
        if fact.get("type") in ("rating", "interaction", "rating_deleted"):
            earliest = {fact["user"]: min(fact["time"], earliest.get(fact["user"], fact["time"]))}
        elif fact.get("type") == "erasure" and fact["user"] in earliest:
            fact["time"] = max(0, min(fact["time"], earliest[fact["user"]] - 1))
        yield from map(msgspec.json.encode, _upgraded(fact))


def _upgraded(event: Fields) -> list[Fields]:
    if event.get("outright"):  # Format 1 said so of an event that was stamped as it arrived.
        event = event | {"arrived": event["time"]}
    match event.get("type"):
        case "searches_erased" | "erasure":
            return [event | {"type": "user_erased"}]
        case "searches_merged":
            return [event | {"type": "user_merged"}]
        case "letters_erased":
            return []
        case "moved":
            old = OldRating(event["rating"], event["time"], interaction=event.get("interaction"))
            new = moved(event["to"], event["image"], old.actions()[0], tuple(event.get("imported", ())))
            return [msgspec.to_builtins(new.replace(arrived=event.get("arrived") if event.get("is_live") else None))]
        case "former_user":
            return [msgspec.to_builtins(each) for each in msgspec.convert(event, FormerUser).events()]
    return [event]
