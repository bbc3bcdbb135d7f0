"""The events that other systems publish, as JSON, and how they are checked and become the log's own."""

from collections.abc import Iterator
from typing import Annotated

import msgspec

from stream_app import clock, events
from stream_app.errors import InvalidInputError
from stream_app.intake import (
    Id,
    Input,
    Picks,
    Tags,
    Text,
    Time,
    Vector,
    accept_merge,
    accept_rating,
    accept_time,
    accept_vector,
)
from stream_app.taste.scale import Scale


class Public(Input, frozen=True, kw_only=True, omit_defaults=True):
    time: Time | None = None


class Rating(Public, frozen=True, tag="rating"):
    user: Id
    image: Id
    rating: float


class RatingDeleted(Public, frozen=True, tag="rating_deleted"):
    user: Id
    image: Id


class UserErased(Public, frozen=True, tag="user_erased"):
    user: Id


class Image(Public, frozen=True, tag="image"):
    id: Id
    vector: Vector


class ImageDeleted(Public, frozen=True, tag="image_deleted"):
    id: Id


class Labels(Public, frozen=True, tag="labels"):
    id: Id
    tags: Tags | None = None
    hidden: bool | None = None


class UserMerged(Public, frozen=True, tag="user_merged"):
    user: Id
    into: Id


class Selection(Public, frozen=True, tag="selection"):
    """A search that ran anywhere: its query, the results in the order shown, and what the searcher said."""

    session: Annotated[str, msgspec.Meta(min_length=1, max_length=200)]
    selected: Picks
    image: Id | None = None
    text: Text | None = None
    vector: Vector | None = None
    shown: Picks = []
    rejected: Picks = []


PublicEvent = Rating | RatingDeleted | UserErased | UserMerged | Image | Labels | ImageDeleted | Selection

_decode = msgspec.json.Decoder(PublicEvent).decode


def split(message: bytes) -> Iterator[bytes]:
    """Each event of a message that holds one or a list, so that a bad one spoils no other."""
    try:
        yield from map(bytes, msgspec.json.decode(message.removeprefix(b"\xef\xbb\xbf"), type=list[msgspec.Raw]))
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        yield message


def accept(content: bytes, scale: Scale, width: int | None, arrived: int) -> events.Event:
    """`arrived` is the time of an event that states none."""
    try:
        given = _decode(content.decode("utf-8-sig"))
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidInputError(f"{error}; send an event as JSON in UTF-8") from error
    time = arrived if given.time is None else accept_time(given.time, clock.stamp(), "time")
    match given:
        case Rating():
            rating = accept_rating(given.rating, scale, "rating")
            return events.Rated(user=str(given.user), image=str(given.image), rating=rating, time=time)
        case RatingDeleted():
            return events.RatingDeleted(user=str(given.user), image=str(given.image), time=time)
        case UserErased():
            return events.UserErased(user=str(given.user), time=time)
        case Image():
            return events.ImageAdded(id=str(given.id), vector=accept_vector(given.vector, width, "vector"), time=time)
        case UserMerged():
            return accept_merge(given.user, given.into, time)
        case Labels():
            return events.ImageLabelled(id=str(given.id), tags=given.tags, hidden=given.hidden, time=time)
        case ImageDeleted():
            return events.ImageDeleted(id=str(given.id), time=time)
    return _accept_selection(given, width, time)


def written(event: events.ImageAdded | events.Selected) -> bytes:
    """The JSON that `accept` would turn into this event."""
    time = clock.to_datetime(event.time)
    if isinstance(event, events.ImageAdded):
        return msgspec.json.encode(Image(event.id, event.vector, time=time))
    image, text, vector = event.query.image, event.query.text, event.query.vector
    selection = Selection(
        event.session, [*event.selected], image, text, vector, [*event.page.shown], [*event.rejected], time=time
    )
    return msgspec.json.encode(selection)


def _accept_selection(given: Selection, width: int | None, time: int) -> events.Selected:
    if (given.image is None) == (given.text is None and given.vector is None):
        raise InvalidInputError("image: a selection has one query; give an image, or a text or a vector")
    selected, rejected = list(map(str, given.selected)), list(map(str, given.rejected))
    if both := set(selected) & set(rejected):
        raise InvalidInputError(f"rejected: {both.pop()!r} is also selected; name it in one list")
    query = events.Query(
        image=None if given.image is None else str(given.image),
        text=given.text,
        vector=None if given.vector is None else accept_vector(given.vector, width, "vector"),
    )
    page = events.Page(shown=list(map(str, given.shown)))
    return events.Selected(
        session=given.session, query=query, page=page, selected=selected, rejected=rejected, time=time
    )
