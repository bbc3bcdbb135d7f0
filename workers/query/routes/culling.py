"""The routes that cull a shoot. They read and write the owner's files, so all are the operator's alone."""

from typing import Annotated

from litestar import get, post
from litestar.concurrency import sync_to_thread
from litestar.params import JSONBody
from msgspec import Meta

from stream_app.core import clock
from stream_app.core.errors import InvalidInputError
from stream_app.core.events import Culled, Event, FrameDecided, Interacted, RatingDeleted
from stream_app.core.marks import verdicts
from stream_app.core.versions import just_now
from stream_app.library.validation import Id, Input
from stream_app.photos import shoots
from stream_app.photos.culling import LARGEST_SHOOT
from stream_app.users.people import identity, profile_of
from stream_app.users.tables import RATINGS
from workers.query.requests import Name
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
    """A request for so many picks from a folder, or else from these `frames`.

    A stored cull of the same photos for so many picks stands, unless they are picked `again`. New picks are stored if
    the request says to `store` them.
    """

    keep: Annotated[int, Meta(ge=1, le=LARGEST_SHOOT)]
    frames: Annotated[list[NamedFrame], Meta(max_length=LARGEST_SHOOT)] = []
    store: bool = False
    again: bool = False


class NewMarks(ShootRequest, frozen=True, kw_only=True):
    """The picks of a shoot, to mark for an editor."""

    picks: Frames


class NewSwap(Input, frozen=True, kw_only=True):
    """The frames that a user keeps or drops, and those whose earlier decision is withdrawn."""

    user: Id
    kept: Frames = []
    dropped: Frames = []
    withdrawn: Frames = []


@get("/shoots", sync_to_thread=True)
def list_shoots(worker: Worker, user: Name | None = None) -> shoots.Shoots:
    """The folders that can be culled, and a user's stored culls."""
    return shoots.shoots(worker.replica, user)


@post("/culls", status_code=200)
async def cull_shoot(data: JSONBody[CullRequest], worker: Worker) -> shoots.Cull:
    """A shoot's bursts, with the picks of `eyeful cull` and the reasons."""
    cull, is_new = await sync_to_thread(_cull, worker, data)
    if data.store and is_new:
        picks = [frame.image for burst in cull.bursts for frame in burst.frames if frame.kept]
        event = Culled(user=str(data.user), folder=data.folder or "", keep=data.keep, picks=picks, time=clock.stamp())
        await worker.publish([event], wait=True)
    return cull


@post("/culls/swaps", status_code=204)
async def swap_frames(data: JSONBody[NewSwap], worker: Worker) -> None:
    """Keeps or drops frames, or withdraws that. It changes no rating, and always waits."""
    await worker.publish(await sync_to_thread(_swap_events, worker, data), wait=True)


@post("/culls/marks", status_code=200, sync_to_thread=True)
def mark_picks(data: JSONBody[NewMarks], worker: Worker) -> shoots.Marked:
    """Writes the picks into XMP sidecars, as `eyeful cull --write-xmp` does. The user is, or becomes, their owner."""
    replica, uploads, user = worker.replica, worker.uploads.folder, str(data.user)
    shoot = shoots.shoot_in(replica, data.folder, uploads)
    for folder in shoots.unowned(replica, shoot, user):
        if worker.indexer:
            worker.indexer.give(folder, user)
    hidden = shoots.hidden_in(replica, data.folder, uploads)
    return shoots.mark(worker.scorer, shoot, user, set(map(str, data.picks)), hidden)


def _cull(worker: QueryWorker, asked: CullRequest) -> tuple[shoots.Cull, bool]:
    """The cull, and whether its picks are new."""
    stars = {str(frame.image): frame.stars for frame in asked.frames}
    if stars and (asked.folder or asked.store):
        raise InvalidInputError("frames: they stand in for a folder, and only a folder's cull is stored; give one")
    replica, uploads, user = worker.replica, worker.uploads.folder, str(asked.user)
    shoot = shoots.shoot_of(replica, [*stars], uploads) if stars else shoots.shoot_in(replica, asked.folder, uploads)
    stored = None if asked.again else shoots.stored_cull(replica, shoot, user, asked.keep)
    return shoots.cull(worker.scorer, shoot, user, asked.keep, stars, stored), stored is None


def _swap_events(worker: QueryWorker, asked: NewSwap) -> list[Event]:
    """Each decision, and the interaction `keep`, by which keeping a frame that has no rating teaches taste."""
    user = str(asked.user)
    if both := {*map(str, asked.kept)} & {*map(str, asked.dropped)}:
        raise InvalidInputError(f"dropped: {min(both)!r} is also kept; name it in one list")
    account, _ = profile_of(worker.replica, identity(worker.library, user))
    events: list[Event] = []
    for image, kept in verdicts(
        *(list(map(str, each)) for each in (asked.kept, asked.dropped, asked.withdrawn))
    ).items():
        [key] = worker.replica.catalog.required(image, live=kept is not None).tolist()
        row = None if account is None else RATINGS.get(worker.library.store, (account, key))
        events.append(FrameDecided(user=user, image=worker.replica.catalog.ids[key], kept=kept, time=clock.stamp()))
        if kept and not (row and row.value is not None):
            events.append(Interacted(user=user, image=image, interaction="keep", **just_now()))
        elif row and not kept:
            events.append(RatingDeleted(user=user, image=image, interaction="keep", **just_now()))
    return events


ROUTES = [list_shoots, cull_shoot, swap_frames, mark_picks]
