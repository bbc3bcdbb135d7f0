"""What callers may send, and how it becomes events. A batch is checked whole before any of it is published."""

import zlib
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Annotated, Protocol, TypedDict, TypeVar

import numpy as np
from msgspec import Meta

from stream_app.core import clock
from stream_app.core.errors import InvalidInputError
from stream_app.core.events import ImageAdded, ImageLabelled, Interacted, Rated, UserMerged, pack_vector, unpack_vector
from stream_app.core.fields import DERIVED, LARGEST_INTEGER, Value
from stream_app.core.interactions import INTERACTIONS, Interaction
from stream_app.core.limits import LONGEST_ID, WIDEST_VECTOR
from stream_app.core.records import Record
from stream_app.core.scale import Scale
from stream_app.core.spelling import composed
from stream_app.core.versions import Times

LONGEST_TEXT = 1000
MOST_PICKS = 1000

Id = Annotated[str, Meta(min_length=1, max_length=LONGEST_ID)] | int
Vector = Annotated[list[float] | bytes, Meta(description="Numbers, or base64 of little-endian float32")]
Picks = Annotated[list[Id], Meta(max_length=MOST_PICKS)]
Tags = Annotated[list[Annotated[str, Meta(min_length=1, max_length=200)]], Meta(max_length=100)]
FieldName = Annotated[str, Meta(min_length=1, max_length=100)]
FieldValue = Annotated[str, Meta(max_length=LONGEST_TEXT)] | int | float | bool | Tags
Fields = Annotated[dict[FieldName, FieldValue | None], Meta(max_length=100)]
Text = Annotated[str, Meta(pattern=r"\S", max_length=LONGEST_TEXT)]
Time = Annotated[datetime, Meta(tz=True)] | float


class Input(Record, frozen=True, forbid_unknown_fields=True):
    """The base of what callers send. A misspelt field is an error, since ignoring it would lose what it holds."""


class LabelInput(Input, frozen=True, kw_only=True, omit_defaults=True):
    """Changes to labels. `tags` replaces all the tags, a null field is removed, and what is left out stays as it is."""

    tags: Tags | None = None
    hidden: bool | None = None
    add_tags: Tags = []
    remove_tags: Tags = []
    fields: Fields | None = None


class LabelChanges(TypedDict):
    """The fields of a `Labelling` that say what changes, to pass on by name."""

    tags: list[str] | None
    hidden: bool | None
    add_tags: tuple[str, ...]
    remove_tags: tuple[str, ...]
    fields: dict[str, Value | None] | None


class NewLabels(LabelInput, frozen=True, kw_only=True):
    """An image's labels. `tags` replaces its tags, a null field is removed, and what is left out stays as it is."""

    id: Id
    time: Time | None = None


class NewImage(NewLabels, frozen=True, kw_only=True):
    vector: Vector


class NewRating(Input, frozen=True):
    """A rating. `time` is RFC 3339 or Unix seconds, and the time of arrival by default."""

    user: Id
    image: Id
    rating: float
    time: Time | None = None


class NewInteraction(Input, frozen=True):
    """What a user has done with an image. `time` is as for a rating."""

    user: Id
    image: Id
    type: Interaction
    time: Time | None = None


Item = TypeVar("Item", bound=NewRating | NewInteraction | NewLabels)
Accepted = TypeVar("Accepted")


class Done(Protocol):
    """Something that a user has done with an image, as a caller sends it."""

    @property
    def user(self) -> Id: ...
    @property
    def image(self) -> Id: ...


def accept_ratings(ratings: Sequence[NewRating], scale: Scale, imported: Time | None = None) -> list[Rated]:
    """The events for a batch of ratings. If they are a table's rows, `imported` is when it was first imported."""

    def accept(given: NewRating, time: int, now: int) -> Rated:
        event = accept_rated(given, scale, time, now)
        return event if imported is None or given.time is not None else event.replace(imported=(event.rating,))

    return _accept_batch("ratings", ratings, accept, imported)


def accept_interactions(
    interactions: Sequence[NewInteraction], scale: Scale, imported: Time | None = None
) -> list[Interacted]:
    """The events for a batch of interactions. `imported` is as for ratings."""

    def accept(given: NewInteraction, time: int, now: int) -> Interacted:
        event = accept_interacted(given, given.type, time, now)
        is_row = imported is not None and given.time is None
        return event.replace(imported=(_table_value(given.type, scale),)) if is_row else event

    return _accept_batch("interactions", interactions, accept, imported)


def accept_rated(given: NewRating, scale: Scale, time: int, arrived: int) -> Rated:
    user, image = accept_id(given.user, "user"), accept_id(given.image, "image")
    rating = accept_rating(given.rating, scale, "rating")
    return Rated(user=user, image=image, rating=rating, time=time, arrived=arrived)


def accept_interacted(given: Done, interaction: Interaction, time: int, arrived: int) -> Interacted:
    user, image = accept_id(given.user, "user"), accept_id(given.image, "image")
    return Interacted(user=user, image=image, interaction=interaction, time=time, arrived=arrived)


def _accept_batch(
    name: str, items: Sequence[Item], accept: Callable[[Item, int, int], Accepted], imported: Time | None
) -> list[Accepted]:
    """The event that `accept` makes of each item, its time and that of arrival. An error names the item's place."""
    now = clock.stamp()
    unstated = now if imported is None else _first_import(imported)
    events = []
    try:
        for item in items:
            events.append(accept(item, unstated if item.time is None else accept_time(item.time, now, "time"), now))
    except InvalidInputError as error:
        raise InvalidInputError(f"{name}[{len(events)}].{error}") from error
    return events


def _table_value(interaction: Interaction, scale: Scale) -> float:
    """The number by which a table's row is known again: the rating that it is, or else one that no rating can be.

    >>> [_table_value(each, Scale.parse("likes")) for each in ("shown", "like", "click", "save")]
    [0.0, 1.0, 3.0, 5.0]
    """
    if scale.likes and interaction in ("shown", "like"):
        return float(interaction == "like")
    return scale.high + 1.0 + INTERACTIONS.index(interaction)


def _first_import(imported: Time) -> int:
    """The time of a first import. It is the service's own, which a wrong clock may have put far ahead."""
    return accept_time(imported, clock.LAST - clock.SKEW, "imported")


def accept_id(given: Id, place: str) -> str:
    """An id as text. A JSON integer is the same id as its digits, and has the same limit."""
    if len(id_ := str(given)) > LONGEST_ID:
        raise InvalidInputError(f"{place}: an id has {len(id_):,} digits; keep it to {LONGEST_ID:,}")
    return id_


def accept_marks(selected: Sequence[Id], rejected: Sequence[Id]) -> tuple[list[str], list[str]]:
    picks = [accept_id(each, "selected") for each in selected]
    rejections = [accept_id(each, "rejected") for each in rejected]
    if both := set(picks) & set(rejections):
        raise InvalidInputError(f"rejected: {both.pop()!r} is also selected; name it in one list")
    return picks, rejections


def accept_withdrawals(withdrawn: Sequence[Id], marked: Sequence[str]) -> list[str]:
    withdrawals = [accept_id(each, "withdrawn") for each in withdrawn]
    if both := set(withdrawals) & set(marked):
        raise InvalidInputError(f"withdrawn: {both.pop()!r} is also selected or rejected; name it in one list")
    return withdrawals


def accept_rating(rating: float, scale: Scale, place: str) -> float:
    if rating not in scale:
        remedy = "send 1 for a like, or 0 for shown and not liked" if scale.likes else "convert it to that scale"
        raise InvalidInputError(f"{place}: {rating:g} is outside the library's scale {scale}; {remedy}")
    return rating


def accept_images(
    images: Sequence[NewLabels], width: int | None, imported: Time | None = None
) -> list[ImageAdded | ImageLabelled]:
    """The events for a batch of images or labels.

    In a library that has no width yet, the first vector sets it. `imported` is as for ratings.
    """

    def accept(given: NewLabels, time: int, now: int) -> ImageAdded | ImageLabelled:
        nonlocal width
        event = accept_image(given, width, Times(time=time, arrived=now))
        event = event.replace(is_table_row=imported is not None and given.time is None)
        if isinstance(event, ImageLabelled):
            return event
        width = len(unpack_vector(event.vector))
        return event if imported is None else event.replace(imported=zlib.crc32(event.vector))

    events = _accept_batch("images", images, accept, imported)
    return [event for event in events if isinstance(event, ImageAdded) or event.has_labels]


def accept_image(given: NewLabels, width: int | None, times: Times) -> ImageAdded | ImageLabelled:
    id_, labels = accept_id(given.id, "id"), accept_labels(given)
    if isinstance(given, NewImage):
        return ImageAdded(id=id_, vector=accept_vector(given.vector, width, "vector"), **labels, **times)
    return ImageLabelled(id=id_, **labels, **times)


def accept_labels(given: LabelInput, prefix: str = "") -> LabelChanges:
    """The changes that a caller asks for. `prefix` begins the place that an error names."""
    if given.remove_tags and (both := {*map(composed, given.add_tags)} & {*map(composed, given.remove_tags)}):
        raise InvalidInputError(f"{prefix}remove_tags: {min(both)!r} is also added; name it in one list")
    for name, value in (given.fields or {}).items():
        if name in DERIVED:
            remedy = "send them as `tags`, beside `fields`" if name == "tags" else f"call yours own_{name}"
            raise InvalidInputError(f"{prefix}fields.{name}: a built-in field has this name; {remedy}")
        if name.startswith("$"):
            raise InvalidInputError(f"{prefix}fields.{name}: `where` would take it for an operator; drop the $")
        if isinstance(value, int) and abs(value) > LARGEST_INTEGER:
            raise InvalidInputError(f"{prefix}fields.{name}: an integer over 2^53 is not compared exactly; send a text")
    return LabelChanges(
        tags=given.tags,
        hidden=given.hidden,
        add_tags=tuple(given.add_tags),
        remove_tags=tuple(given.remove_tags),
        fields=given.fields,
    )


def accept_merge(user: Id, into: Id, times: Times) -> UserMerged:
    if composed(str(user)) == composed(str(into)):
        raise InvalidInputError("into: it is the same user; name the account that they have signed in to")
    return UserMerged(user=accept_id(user, "user"), into=accept_id(into, "into"), **times)


def accept_encoder(named: str | None, own: str, place: str) -> None:
    """Refuses another encoder's vectors, which may have the same width and would spoil a library in silence."""
    if named not in (None, own) and own != "none":
        raise InvalidInputError(
            f"{place}: the vectors are from {named}, and the library's from {own}; use --encoder {own}"
        )


def accept_vector(given: Vector, width: int | None, place: str) -> bytes:
    if isinstance(given, bytes) and len(given) % 4:
        raise InvalidInputError(f"{place}: {len(given)} bytes are not whole numbers; send little-endian float32")
    with np.errstate(over="ignore"):
        packed = given if isinstance(given, bytes) else pack_vector(np.array(given))
    vector = unpack_vector(packed)
    if width is not None and len(vector) != width:
        fault = f"it has {len(vector)} numbers and the library's have {width}; use the library's encoder"
    elif not 0 < len(vector) <= WIDEST_VECTOR:
        fault = f"it has {len(vector)} numbers; send from 1 to {WIDEST_VECTOR}"
    elif not np.isfinite(vector).all():
        fault = "it holds NaN, or a number too large for float32; send finite numbers"
    elif not vector.any():
        fault = "it is all zeros and points nowhere; check what the encoder was given"
    else:
        return packed
    raise InvalidInputError(f"{place}: {fault}")


def accept_times(given: Time | None) -> Times:
    """The times of one write that arrives now."""
    now = clock.stamp()
    return Times(time=now if given is None else accept_time(given, now, "time"), arrived=now)


def accept_time(given: Time, now: int, place: str) -> int:
    time = clock.from_datetime(given) if isinstance(given, datetime) else given * clock.SECOND
    if time < 0:
        raise InvalidInputError(f"{place}: {given} is before 1970; leave it out to use the time of arrival")
    if not time <= now + clock.SKEW:
        raise InvalidInputError(
            f"{place}: {given} is more than a day ahead; send RFC 3339 or Unix seconds, not milliseconds"
        )
    return round(time)
