"""The routes for ratings, interactions and users."""

from collections.abc import Sequence
from typing import Annotated

from litestar import delete, get, post
from litestar.concurrency import sync_to_thread
from litestar.params import JSONBody, QueryParameter

from stream_app.core.errors import InvalidInputError
from stream_app.core.events import Interacted, Rated, RatingDeleted, UserErased
from stream_app.core.interactions import Interaction
from stream_app.core.versions import Stamp, Write
from stream_app.library.validation import (
    Id,
    Input,
    NewInteraction,
    NewRating,
    Time,
    accept_interactions,
    accept_merge,
    accept_ratings,
    accept_times,
)
from stream_app.taste import audiences
from stream_app.transfer.personal_data import PersonalData, personal_data
from stream_app.users import user_listings
from stream_app.users.people import AT_PRESENT, People, without_erased_rows
from workers.query.auth import READ_FOR_TOKENS, WRITE_FOR_TOKENS, check_operator, check_user
from workers.query.requests import Accepted, AnyRequest, Batch, Cursor, EventTime, Name, PageSize, Wait
from workers.query.worker import QueryWorker, Worker


class NewRatings(Input, frozen=True):
    """Ratings to add.

    `imported` says that they are rows of a file, and when it was first imported; see `POST /v1/imports`.
    """

    ratings: Batch[NewRating]
    imported: Time | None = None


class NewInteractions(Input, frozen=True):
    """Interactions to add. `imported` is as for ratings."""

    interactions: Batch[NewInteraction]
    imported: Time | None = None


class Merge(Input, frozen=True):
    """A user, and the account to merge them into."""

    user: Id
    into: Id
    time: Time | None = None


@post("/ratings", opt=WRITE_FOR_TOKENS, status_code=200)
async def add_ratings(request: AnyRequest, data: JSONBody[NewRatings], worker: Worker, wait: Wait = False) -> Accepted:
    """Adds or replaces ratings. One for an image that has not arrived is kept until it does."""
    events = accept_ratings(data.ratings, worker.library.settings.scale, data.imported)
    return await _add(request, worker, events, data.imported, wait)


@get("/ratings", opt=READ_FOR_TOKENS, sync_to_thread=True)
def list_ratings(worker: Worker, user: Name, cursor: Cursor = None, n: PageSize = 1000) -> user_listings.RatingPage:
    """A user's ratings, pending ones too, in the order of their images' ids. Some interactions imply one."""
    return user_listings.ratings(worker.replica, user, cursor, n)


@post("/interactions", opt=WRITE_FOR_TOKENS, status_code=200)
async def add_interactions(
    request: AnyRequest, data: JSONBody[NewInteractions], worker: Worker, wait: Wait = False
) -> Accepted:
    """Adds interactions. Of a user's interactions with one image, a weaker never replaces a stronger."""
    events = accept_interactions(data.interactions, worker.library.settings.scale, data.imported)
    return await _add(request, worker, events, data.imported, wait)


@get("/interactions", opt=READ_FOR_TOKENS, sync_to_thread=True)
def list_interactions(
    worker: Worker, user: Name, cursor: Cursor = None, n: PageSize = 1000
) -> user_listings.InteractionPage:
    """The interaction that stands for each image that a user has met, in the order of the images' ids."""
    return user_listings.interactions(worker.replica, user, cursor, n)


@delete("/ratings", opt=WRITE_FOR_TOKENS)
async def delete_rating(
    request: AnyRequest, worker: Worker, user: Name, image: Name, time: EventTime = None, wait: Wait = False
) -> None:
    """Deletes a user's rating of an image and all their interactions with it, and takes back what they taught."""
    await worker.publish_feedback(request, [RatingDeleted(user=user, image=image, **accept_times(time))], wait)


@delete("/interactions", opt=WRITE_FOR_TOKENS)
async def delete_interaction(
    request: AnyRequest,
    worker: Worker,
    user: Name,
    image: Name,
    type: Annotated[Interaction, QueryParameter()],
    time: EventTime = None,
    wait: Wait = False,
) -> None:
    """Takes back one kind of interaction, as when a like is undone. The user's others with the image stay."""
    events = [RatingDeleted(user=user, image=image, interaction=type, **accept_times(time))]
    await worker.publish_feedback(request, events, wait)


@get("/raters", sync_to_thread=True)
def list_raters(worker: Worker, image: Name, cursor: Cursor = None, n: PageSize = 100) -> user_listings.RaterPage:
    """The users who have rated an image or done more than see it, the latest first."""
    return user_listings.of_image(worker.replica, image, cursor, n)


@get("/users/active", sync_to_thread=True)
def list_active_users(worker: Worker, n: PageSize = 100) -> user_listings.ActiveUsers:
    """The users who have a rating or an interaction for the most images."""
    return user_listings.most_active(worker.library, n)


@get("/users", opt=READ_FOR_TOKENS, sync_to_thread=True)
def get_user(request: AnyRequest, worker: Worker, id: Name) -> audiences.UserSummary:
    """How many ratings a user has given, and the probability that they belong to each topic."""
    check_user(request, id)
    return audiences.user_summary(worker.replica, id)


@get("/users/export", sync_to_thread=True)
def export_user(worker: Worker, id: Name) -> PersonalData:
    """All that is held on one person."""
    return personal_data(worker.replica, id)


@delete("/users")
async def erase_user(worker: Worker, id: Name, time: EventTime = None, wait: Wait = False) -> None:
    """Erases a user's id and ratings, and takes back what they taught. No older rating is accepted again."""
    event = UserErased(user=id, **accept_times(time))
    if await sync_to_thread(_account, worker, id, event) not in (None, worker.library.user_hash(id)):
        raise InvalidInputError("id: it has merged into an account, which now holds its ratings; erase that account")
    await worker.publish([event], wait)


@post("/users/merges", status_code=204)
async def merge_users(data: JSONBody[Merge], worker: Worker, wait: Wait = False) -> None:
    """Moves a user's ratings into another's. The old id then stands for the account, in reads and in writes."""
    event = accept_merge(data.user, data.into, accept_times(data.time))
    if await sync_to_thread(_account, worker, event.into, event) == worker.library.user_hash(event.user):
        raise InvalidInputError("into: that user has merged into this one; they are one already")
    await worker.publish([event], wait)


async def _add(
    request: AnyRequest, worker: QueryWorker, events: Sequence[Rated | Interacted], imported: Time | None, wait: bool
) -> Accepted:
    if imported is not None:
        check_operator(request, "imported: it")
        events = await sync_to_thread(without_erased_rows, worker.library, events)
    await worker.publish_feedback(request, events, wait)
    return Accepted(len(events))


def _account(worker: QueryWorker, id_: str, write: Write) -> str | None:
    """The hash of the user whom an id stands for at the time of a write."""
    people = People(worker.library)
    stamp = AT_PRESENT if write.is_current else Stamp(write.time, -1)
    return next(iter(people.holders(people.named(id_), stamp)), None)


ROUTES = [
    merge_users,
    add_ratings,
    list_ratings,
    add_interactions,
    list_interactions,
    delete_rating,
    delete_interaction,
    list_raters,
    list_active_users,
    get_user,
    export_user,
    erase_user,
]
