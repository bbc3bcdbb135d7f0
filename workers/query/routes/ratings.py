from litestar import delete, get, post
from litestar.concurrency import sync_to_thread

from stream_app import clock
from stream_app.errors import InvalidInputError
from stream_app.events import RatingDeleted, UserErased
from stream_app.intake import Id, Input, NewRating, accept_merge, accept_ratings
from stream_app.queries import listings
from stream_app.queries.scores import account_of
from workers.query.guard import FOR_TOKENS, check_user, holder
from workers.query.openapi import described
from workers.query.requests import (
    Accepted,
    Batch,
    Call,
    Cursor,
    Name,
    PageSize,
    Wait,
    json_body,
)
from workers.query.worker import Worker


class NewRatings(Input, frozen=True):
    ratings: Batch[NewRating]


class Merge(Input, frozen=True):
    user: Id
    into: Id


@post("/ratings", opt=FOR_TOKENS, status_code=200, operation_class=described(NewRatings))
async def add_ratings(request: Call, worker: Worker, wait: Wait = False) -> Accepted:
    """Adds or replaces ratings. One for an image that has not arrived is kept until it does."""
    ratings = (await json_body(request, NewRatings)).ratings
    if holder(request):
        for each in ratings:
            check_user(request, each.user)
    await worker.publish(accept_ratings(ratings, worker.library.settings.scale), wait)
    return Accepted(len(ratings))


@get("/ratings", opt=FOR_TOKENS, operation_class=described(), sync_to_thread=True)
def list_ratings(worker: Worker, user: Name, cursor: Cursor = None, n: PageSize = 1000) -> listings.RatingPage:
    """A user's ratings, pending ones too, in the order of their images' ids."""
    return listings.ratings(worker.replica, user, cursor, n)


@delete("/ratings", opt=FOR_TOKENS, operation_class=described())
async def delete_rating(worker: Worker, user: Name, image: Name, wait: Wait = False) -> None:
    """Deletes a rating, and takes back what it taught."""
    await worker.publish([RatingDeleted(user=user, image=image, time=clock.stamp(), outright=True)], wait)


@get("/users", opt=FOR_TOKENS, operation_class=described(), sync_to_thread=True)
def get_user(request: Call, worker: Worker, id: Name) -> listings.UserSummary:
    """How many ratings a user has given, and their mix of topics."""
    check_user(request, id)
    return listings.user_summary(worker.replica, id)


@delete("/users", operation_class=described())
async def erase_user(worker: Worker, id: Name, wait: Wait = False) -> None:
    """Erases a user's id and ratings, and takes back what they taught. No older rating is accepted again."""
    own = worker.library.user_hash(id)
    if (await sync_to_thread(account_of, worker.replica, own))[0] != own:
        raise InvalidInputError("id: it has merged into an account, which now holds its ratings; erase that account")
    await worker.publish([UserErased(user=id, time=clock.stamp(), outright=True)], wait)


@post("/users/merges", status_code=204, operation_class=described(Merge))
async def merge_users(request: Call, worker: Worker, wait: Wait = False) -> None:
    """Moves a user's ratings into another's. The old id then stands for the account, in reads and in writes."""
    asked = await json_body(request, Merge)
    event = accept_merge(asked.user, asked.into, clock.stamp())
    own = worker.library.user_hash(event.user)
    if (await sync_to_thread(account_of, worker.replica, worker.library.user_hash(event.into)))[0] == own:
        raise InvalidInputError("into: that user has merged into this one; they are one already")
    await worker.publish([event], wait)


ROUTES = [merge_users, add_ratings, list_ratings, delete_rating, get_user, erase_user]
