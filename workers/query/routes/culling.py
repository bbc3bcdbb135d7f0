"""The routes that cull a shoot. They read and write the owner's files, so all are the operator's alone."""

from typing import Annotated

from litestar import get, post
from litestar.concurrency import sync_to_thread
from litestar.params import JSONBody
from msgspec import Meta

from stream_app.core.errors import InvalidInputError
from stream_app.core.events import Event, Interacted, RatingDeleted
from stream_app.core.versions import just_now
from stream_app.library.validation import Id, Input
from stream_app.photos import shoots
from stream_app.photos.culling import LARGEST_SHOOT
from stream_app.users.people import identity, profile_of
from stream_app.users.tables import RATINGS
from workers.query.worker import QueryWorker, Worker

Frames = Annotated[list[Id], Meta(max_length=LARGEST_SHOOT)]


class ShootRequest(Input, frozen=True, kw_only=True):
    """A user and a shoot: the photos whose ids lie below the `folder`, or else all."""

    user: Id
    folder: Annotated[str, Meta(min_length=1)] | None = None


class NamedFrame(Input, frozen=True):
    """A photo of a shoot, with the stars in the caller's own files of it. A rejection is -1."""

    image: Id
    stars: Annotated[int, Meta(ge=-1, le=5)]


class CullRequest(ShootRequest, frozen=True, kw_only=True):
    """A request for so many picks from a folder, or else from these `frames`."""

    keep: Annotated[int, Meta(ge=1, le=LARGEST_SHOOT)]
    frames: Annotated[list[NamedFrame], Meta(max_length=LARGEST_SHOOT)] = []


class NewMarks(ShootRequest, frozen=True, kw_only=True):
    """The picks of a shoot, to mark for an editor."""

    picks: Frames


class NewSwap(Input, frozen=True, kw_only=True):
    """The frames that a user swaps in, and those whose earlier swap is withdrawn."""

    user: Id
    kept: Frames = []
    withdrawn: Frames = []


@get("/shoots", sync_to_thread=True)
def list_shoots(worker: Worker) -> shoots.Shoots:
    """The folders that can be culled."""
    return shoots.shoots(worker.replica)


@post("/culls", status_code=200, sync_to_thread=True)
def cull_shoot(data: JSONBody[CullRequest], worker: Worker) -> shoots.Cull:
    """A shoot's bursts, with the picks of `eyeful cull` and the reasons. It changes nothing."""
    stars = {str(frame.image): frame.stars for frame in data.frames}
    if stars and data.folder:
        raise InvalidInputError("frames: they stand in for a folder; give one or the other")
    replica, uploads = worker.replica, worker.uploads.folder
    shoot = shoots.shoot_of(replica, [*stars], uploads) if stars else shoots.shoot_in(replica, data.folder, uploads)
    return shoots.cull(worker.scorer, shoot, str(data.user), data.keep, stars)


@post("/culls/swaps", status_code=204)
async def swap_frames(data: JSONBody[NewSwap], worker: Worker) -> None:
    """Swaps frames in, as `keep` interactions, or withdraws that. It changes no rating, and always waits."""
    await worker.publish(await sync_to_thread(_swap_events, worker, data), wait=True)


@post("/culls/marks", status_code=200, sync_to_thread=True)
def mark_picks(data: JSONBody[NewMarks], worker: Worker) -> shoots.Marked:
    """Writes the picks into XMP sidecars, as `eyeful cull --write-xmp` does. The user must be the photos' owner."""
    shoot = shoots.shoot_in(worker.replica, data.folder, worker.uploads.folder)
    return shoots.mark(worker.scorer, shoot, str(data.user), set(map(str, data.picks)))


def _swap_events(worker: QueryWorker, asked: NewSwap) -> list[Event]:
    user = str(asked.user)
    kept = set(map(str, asked.kept))
    account, _ = profile_of(worker.replica, identity(worker.library, user))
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
