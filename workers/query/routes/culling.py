"""The routes that cull a shoot. They read and write the owner's files, so all are the operator's alone."""

from typing import Annotated

from litestar import get, post
from litestar.concurrency import sync_to_thread
from msgspec import Meta

from stream_app.core.errors import InvalidInputError
from stream_app.core.events import Event, Interacted, RatingDeleted
from stream_app.core.versions import just_now
from stream_app.library.validation import Id, Input
from stream_app.photos import shoots
from stream_app.photos.culling import LARGEST_SHOOT
from stream_app.users.people import identity, profile_of
from stream_app.users.tables import RATINGS
from workers.query.openapi import described
from workers.query.requests import AnyRequest, json_body
from workers.query.worker import QueryWorker, Worker

Frames = Annotated[list[Id], Meta(max_length=LARGEST_SHOOT)]


class ShootRequest(Input, frozen=True, kw_only=True):
    """A user and a shoot: the photos whose ids lie below the `folder`, or else all."""

    user: Id
    folder: Annotated[str, Meta(min_length=1)] | None = None


class CullRequest(ShootRequest, frozen=True, kw_only=True):
    """A request for so many picks from a shoot."""

    keep: Annotated[int, Meta(ge=1, le=LARGEST_SHOOT)]


class NewMarks(ShootRequest, frozen=True, kw_only=True):
    """The picks of a shoot, to mark for an editor."""

    picks: Frames


class NewSwap(Input, frozen=True, kw_only=True):
    """The frames that a user swaps in, and those whose earlier swap is withdrawn."""

    user: Id
    kept: Frames = []
    withdrawn: Frames = []


@get("/shoots", operation_class=described(), sync_to_thread=True)
def list_shoots(worker: Worker) -> shoots.Shoots:
    """The folders that can be culled."""
    return shoots.shoots(worker.replica)


@post("/culls", status_code=200, operation_class=described(CullRequest))
async def cull_shoot(request: AnyRequest, worker: Worker) -> shoots.Cull:
    """A shoot's bursts, with the picks of `eyeful cull` and the reasons. It changes nothing."""
    asked = await json_body(request, CullRequest)
    shoot = await sync_to_thread(shoots.shoot_in, worker.replica, asked.folder, worker.uploads.folder)
    return await sync_to_thread(shoots.cull, worker.scorer, shoot, str(asked.user), asked.keep)


@post("/culls/swaps", status_code=204, operation_class=described(NewSwap))
async def swap_frames(request: AnyRequest, worker: Worker) -> None:
    """Swaps frames in, as `keep` interactions, or withdraws that. It changes no rating, and always waits."""
    asked = await json_body(request, NewSwap)
    await worker.publish(await sync_to_thread(_swap_events, worker, asked), wait=True)


@post("/culls/marks", status_code=200, operation_class=described(NewMarks))
async def mark_picks(request: AnyRequest, worker: Worker) -> shoots.Marked:
    """Writes the picks into XMP sidecars, as `eyeful cull --write-xmp` does. The user must be the photos' owner."""
    asked = await json_body(request, NewMarks)
    shoot = await sync_to_thread(shoots.shoot_in, worker.replica, asked.folder, worker.uploads.folder)
    return await sync_to_thread(shoots.mark, worker.scorer, shoot, str(asked.user), set(map(str, asked.picks)))


def _swap_events(worker: QueryWorker, asked: NewSwap) -> list[Event]:
    user = str(asked.user)
    kept = set(map(str, asked.kept))
    account, _ = profile_of(worker.replica, identity(worker.library, user))
    worker.replica.refresh()
    events: list[Event] = []
    for image in sorted(kept.union(map(str, asked.withdrawn))):
        [key] = worker.replica.catalog.required(image, live=image in kept).tolist()
        row = None if account is None else RATINGS.get(worker.library.store, (account, key))
        if image in kept and row and row.value is not None:
            raise InvalidInputError(f"kept: {image!r} has your rating, which no swap changes; rate it higher instead")
        if image in kept:
            events.append(Interacted(user=user, image=image, interaction="keep", **just_now()))
        else:
            events.append(RatingDeleted(user=user, image=image, interaction="keep", **just_now()))
    return events


ROUTES = [list_shoots, cull_shoot, swap_frames, mark_picks]
