"""The events that other systems publish, as JSON, and how they are checked and become the log's own."""

import codecs
from collections.abc import Iterator
from typing import Annotated, cast, get_args

import msgspec

from stream_app.core import clock, events
from stream_app.core.errors import InvalidInputError
from stream_app.core.interactions import Interaction
from stream_app.core.scale import Scale
from stream_app.core.versions import Times
from stream_app.library import faults
from stream_app.library.validation import (
    Id,
    Input,
    NewImage,
    NewLabels,
    NewRating,
    Picks,
    Text,
    Time,
    Vector,
    accept_id,
    accept_image,
    accept_interacted,
    accept_marks,
    accept_merge,
    accept_rated,
    accept_time,
    accept_vector,
    accept_withdrawals,
)


class Public(Input, frozen=True, kw_only=True, omit_defaults=True):
    time: Time | None = None


class PublicRating(NewRating, frozen=True, tag="rating", omit_defaults=True):
    """A rating, as `POST /v1/ratings` takes it."""


class PublicInteracted(Public, frozen=True):
    """An interaction, as `POST /v1/interactions` takes it. Each `type` is a class, since that field is the tag."""

    user: Id
    image: Id

    @classmethod
    def interaction(cls) -> Interaction:
        return cast("Interaction", cls.__struct_config__.tag)


class PublicShown(PublicInteracted, frozen=True, tag="shown"):
    """The image was on the user's screen."""


class PublicClick(PublicInteracted, frozen=True, tag="click"):
    """The user opened the image."""


class PublicLike(PublicInteracted, frozen=True, tag="like"):
    """The user liked the image."""


class PublicSave(PublicInteracted, frozen=True, tag="save"):
    """The user saved the image."""


class PublicDownload(PublicInteracted, frozen=True, tag="download"):
    """The user downloaded the image."""


class PublicPurchase(PublicInteracted, frozen=True, tag="purchase"):
    """The user bought the image."""


class PublicDislike(PublicInteracted, frozen=True, tag="dislike"):
    """The user wants less like the image."""


class PublicKeep(PublicInteracted, frozen=True, tag="keep"):
    """The user swapped the frame in while culling."""


class PublicRatingDeleted(Public, frozen=True, tag="rating_deleted"):
    user: Id
    image: Id


class PublicInteractionDeleted(Public, frozen=True, tag="interaction_deleted"):
    """Takes back one kind of interaction, as `DELETE /v1/interactions` does."""

    user: Id
    image: Id
    interaction: Interaction


class PublicUserErased(Public, frozen=True, tag="user_erased"):
    user: Id


class PublicImage(NewImage, frozen=True, kw_only=True, tag="image"):
    """An image's vector, as `POST /v1/images` takes it."""


class PublicImageDeleted(Public, frozen=True, tag="image_deleted"):
    id: Id


class PublicLabels(NewLabels, frozen=True, tag="labels"):
    """Changes to an image's labels, as `PATCH /v1/images` takes them."""


class PublicUserMerged(Public, frozen=True, tag="user_merged"):
    user: Id
    into: Id


class PublicSelection(Public, frozen=True, tag="selection"):
    """A search that ran anywhere: its query, the results in the order shown, and what the searcher said.

    `author` is a keyed hash, which the dead letter of a user's selection has.
    """

    session: Annotated[str, msgspec.Meta(min_length=1, max_length=200)]
    selected: Picks
    author: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{32}$")] | None = None
    image: Id | None = None
    text: Text | None = None
    vector: Vector | None = None
    shown: Picks = []
    rejected: Picks = []
    withdrawn: Picks = []


AnyInteraction = (
    PublicShown | PublicClick | PublicLike | PublicSave | PublicDownload | PublicPurchase | PublicDislike | PublicKeep
)
Deletion = PublicRatingDeleted | PublicInteractionDeleted
PublicEvent = (
    PublicRating
    | AnyInteraction
    | Deletion
    | PublicUserErased
    | PublicUserMerged
    | PublicImage
    | PublicLabels
    | PublicImageDeleted
    | PublicSelection
)

_INTERACTIONS: dict[Interaction, type[PublicInteracted]] = {
    each.interaction(): each for each in get_args(AnyInteraction)
}
_decode = msgspec.json.Decoder(PublicEvent).decode


def split(message: bytes) -> Iterator[bytes]:
    """Each event of a message that holds one or a list, so that a bad one spoils no other."""
    message = message.removeprefix(codecs.BOM_UTF8)
    try:
        yield from map(bytes, msgspec.json.decode(message, type=list[msgspec.Raw]))
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        yield message


def accept(content: bytes, scale: Scale, width: int | None, arrived: int, sent: int | None = None) -> events.Event:
    """The log's event for one public event.

    An event that states no time takes the one at which it was `sent`, if that is known, or else has `arrived`.
    """
    try:
        given = _decode(content)
    except msgspec.ValidationError as error:
        raise InvalidInputError(faults.described(error, content, PublicEvent, "event")) from error
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidInputError(f"{error}; send an event as JSON in UTF-8") from error
    unstated = arrived if sent is None else sent
    times = Times(time=unstated if given.time is None else accept_time(given.time, arrived, "time"), arrived=arrived)
    match given:
        case PublicRating():
            return accept_rated(given, scale, times["time"], arrived)
        case PublicInteracted():
            return accept_interacted(given, given.interaction(), times["time"], arrived)
        case PublicRatingDeleted() | PublicInteractionDeleted():
            kind = given.interaction if isinstance(given, PublicInteractionDeleted) else None
            user, image = accept_id(given.user, "user"), accept_id(given.image, "image")
            return events.RatingDeleted(user=user, image=image, interaction=kind, **times)
        case PublicUserErased():
            return events.UserErased(user=accept_id(given.user, "user"), **times)
        case PublicImage() | PublicLabels():
            return accept_image(given, width, times)
        case PublicUserMerged():
            return accept_merge(given.user, given.into, times)
        case PublicImageDeleted():
            return events.ImageDeleted(id=accept_id(given.id, "id"), **times)
    return _accept_selection(given, width, times)


def written(event: events.Event) -> bytes:
    """The JSON that `accept` would turn into this event or, for one that no caller can send, the event's own.

    >>> written(events.Interacted(user="ann", image="a", interaction="save", time=0))
    b'{"type":"save","user":"ann","image":"a","time":"1970-01-01T00:00:00Z"}'
    """
    public: Public | PublicRating | NewLabels
    match event:
        case events.Rated():
            public = PublicRating(event.user, event.image, event.rating)
        case events.Interacted():
            public = _INTERACTIONS[event.interaction](event.user, event.image)
        case events.RatingDeleted(interaction=kind) if kind:
            public = PublicInteractionDeleted(event.user, event.image, kind)
        case events.RatingDeleted():
            public = PublicRatingDeleted(event.user, event.image)
        case events.UserErased():
            public = PublicUserErased(event.user)
        case events.UserMerged():
            public = PublicUserMerged(event.user, event.into)
        case events.ImageAdded():
            public = _with_labels(PublicImage(id=event.id, vector=event.vector), event)
        case events.ImageLabelled():
            public = _with_labels(PublicLabels(id=event.id), event)
        case events.ImageDeleted():
            public = PublicImageDeleted(event.id)
        case events.Selected(query=query):
            public = PublicSelection(
                session=event.session,
                selected=[*event.selected],
                author=event.author,
                image=query.image,
                text=query.text,
                vector=query.vector,
                shown=[*event.page.shown],
                rejected=[*event.rejected],
                withdrawn=[*event.withdrawn],
            )
        case _:
            return msgspec.json.encode(event)
    return msgspec.json.encode(public.replace(time=clock.to_datetime(event.done)))


def _with_labels(public: NewLabels, event: events.Labelling) -> NewLabels:
    public = public.replace(tags=event.tags, hidden=event.hidden, fields=event.fields)
    return public.replace(add_tags=[*event.add_tags], remove_tags=[*event.remove_tags])


def _accept_selection(given: PublicSelection, width: int | None, times: Times) -> events.Selected:
    if (given.image is None) == (given.text is None and given.vector is None):
        raise InvalidInputError("image: a selection has one query; give an image, or a text or a vector")
    selected, rejected = accept_marks(given.selected, given.rejected)
    query = events.Query(
        image=None if given.image is None else accept_id(given.image, "image"),
        text=given.text,
        vector=None if given.vector is None else accept_vector(given.vector, width, "vector"),
    )
    page = events.Page(shown=[accept_id(each, "shown") for each in given.shown])
    event = events.Selected(
        session=given.session, query=query, page=page, selected=selected, rejected=rejected, **times
    )
    return event.replace(withdrawn=accept_withdrawals(given.withdrawn, selected + rejected), author=given.author)
