"""Shoots as the service sees them: folders of the library, named by the prefix of their ids."""

import os
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.catalog.tables import IMAGES, SOURCES, WATCHES, vectors_in
from stream_app.core.arrays import Keys
from stream_app.core.errors import InvalidInputError, NotFoundError, UnavailableError
from stream_app.core.events import Culled, FrameDecided, unpack_vector
from stream_app.core.records import Record
from stream_app.images.uploads import upload_path
from stream_app.models.culling.choice import Drop, Pick, choose
from stream_app.photos.bursts import photo_table
from stream_app.photos.culling import LARGEST_SHOOT, FrameData, check_size, frames_of
from stream_app.photos.folders import Photo, photos_of
from stream_app.photos.marking import given_ratings, mark_pick, stars_for, unmark_pick
from stream_app.photos.stars import StarRules, owners_rules
from stream_app.photos.stored_culls import culls_of
from stream_app.ranking import listings
from stream_app.ranking.filters import Filter, passing
from stream_app.ranking.results import Result
from stream_app.taste.scores import Scorer
from stream_app.users import user_listings
from stream_app.users.people import identity

EVERY_ROW = 2**31  # as the size of a listing's page


class ListedShoot(Record, frozen=True):
    """A folder that can be culled, with the number of photos below it. The whole library is the folder ""."""

    folder: str
    photos: int


class ListedCull(Record, frozen=True):
    """A stored cull of a folder, for so many picks."""

    folder: str
    keep: int


class Shoots(Record, frozen=True):
    """The folders that can be culled, by name, and the user's stored `culls` of them, the latest first."""

    shoots: list[ListedShoot]
    culls: list[ListedCull]


class Frame(Result, frozen=True, kw_only=True):
    """A frame of a shoot, with the reason that it is `kept` or not.

    It is `starred` if it is kept for its stars, and `swapped` or `dropped` by the user's own decision. Every frame is
    `swappable`. `place` is its place among the picks, or among the rest. A pick has its `scene` and
    its `alternates`, the best first, and any other frame the pick that stands `instead`, if its burst has one.
    """

    kept: bool
    reason: str
    score: float
    rating: float | None
    starred: bool
    swapped: bool
    dropped: bool
    swappable: bool
    place: int
    set: str | None = None
    scene: int | None = None
    alternates: list[str] = []
    instead: str | None = None


class Burst(Record, frozen=True):
    """The frames of a burst, in the order of their times, and its `best`: a pick, if it has one."""

    frames: list[Frame]
    best: str = ""


class Cull(Record, frozen=True):
    """A shoot's bursts, in the order of their times."""

    bursts: list[Burst]


class Marked(Record, frozen=True):
    """How many picks were marked, and what could not be written, with the causes."""

    marked: int
    failures: list[str]


class Shoot(NamedTuple):
    """A folder's measured photos, by id. Those `in_folders` have their files in a photo folder."""

    keys: Keys
    photos: list[Photo]
    in_folders: list[Photo]


def shoots(replica: Replica, user: str | None) -> Shoots:
    keys = _keys(replica, None)
    with replica.lock.read_lock():
        counts = replica.catalog.fields.folder_sizes(keys) + Counter({"": len(keys)})
    listed = [ListedShoot(folder, count) for folder, count in sorted(counts.items()) if count <= LARGEST_SHOOT]
    stored = (each for each in reversed(culls_of(replica.library, user) if user else []) if isinstance(each, Culled))
    return Shoots(listed, [ListedCull(each.folder, each.keep) for each in stored if each.folder in counts])


def shoot_in(replica: Replica, folder: str | None, uploads: Path) -> Shoot:
    """The photos below a folder, or all the library's."""
    keys = sorted(_keys(replica, folder).tolist(), key=replica.catalog.ids.__getitem__)
    if not keys:
        raise NotFoundError("folder: the library has no photo there; choose another")
    check_size("folder: it", len(keys))
    return _shoot(replica, keys, uploads)


def hidden_in(replica: Replica, folder: str | None, uploads: Path) -> Shoot:
    return _shoot(replica, _keys(replica, folder, hidden=True).tolist(), uploads)


def shoot_of(replica: Replica, ids: Sequence[str], uploads: Path) -> Shoot:
    """The photos with these ids, in this order."""
    keys = np.concatenate([replica.catalog.required(id_) for id_ in ids])
    if unmeasured := keys[~photo_table(replica).has(keys)].tolist():
        raise UnavailableError(f"frames: {replica.catalog.ids[unmeasured[0]]!r} is not yet measured; try again shortly")
    return _shoot(replica, keys.tolist(), uploads)


def _shoot(replica: Replica, keys: list[int], uploads: Path) -> Shoot:
    ids = replica.catalog.ids
    images = IMAGES.read(replica.library.store, keys)
    sources = SOURCES.read(replica.library.store, (key for key in keys if not images[key].upload))
    paths = {key: Path(os.fsdecode(source.path)) for key, source in sources.items() if source.path}
    found = photos_of(paths.values())
    in_folders = {key: found[path]._replace(id=ids[key]) for key, path in paths.items() if path in found}
    uploaded = {key: upload_path(uploads, image.upload) for key, image in images.items() if image.upload}
    photos = [in_folders.get(key) or Photo(ids[key], uploaded.get(key, Path()), 0, 0) for key in keys]
    return Shoot(np.array(keys), photos, list(in_folders.values()))


def stored_cull(replica: Replica, shoot: Shoot, user: str, keep: int) -> Culled | None:
    """The user's last cull of just this shoot's photos, if it was for so many picks."""
    for each in reversed(culls_of(replica.library, user)):
        if isinstance(each, Culled) and np.array_equal(_keys(replica, each.folder or None), np.sort(shoot.keys)):
            return each if each.keep == keep else None
    return None


def cull(
    scorer: Scorer, shoot: Shoot, user: str, keep: int, stars: Mapping[str, int], stored: Culled | None = None
) -> Cull:
    """The picks and the rest. The caller gives the `stars` of files that only it can read, by id.

    The picks of a `stored` cull stay, but for the user's decisions.
    """
    known = _known(scorer, shoot, user)
    frames = frames_of(shoot.photos, known, stars)
    earlier = np.isin(shoot.keys, scorer.replica.catalog.find_all(stored.picks)) if stored else None
    picks, drops = choose(frames, keep, earlier)
    ids = [photo.id for photo in shoot.photos]
    places = {each.frame: (place, each) for own in (picks, drops) for place, each in enumerate[Pick | Drop](own)}
    bursts = [Burst([]) for _ in range(frames.bursts.max() + 1)]
    for frame in np.argsort(frames.times, kind="stable").tolist():
        id_ = ids[frame]
        place, verdict = places[frame]
        rating = None if np.isnan(known.ratings[frame]) else float(known.ratings[frame])
        listed = Frame(
            image=id_,
            aspect=scorer.replica.catalog.aspect(id_),
            kept=isinstance(verdict, Pick),
            reason=verdict.reason,
            score=float(known.scores[frame]),
            rating=rating,
            starred=bool(frames.starred[frame]),
            swapped=bool(frames.swapped[frame]),
            dropped=bool(frames.dropped[frame]),
            swappable=True,
            place=place,
            set=frames.sets.kinds[frame] or None,
        )
        if isinstance(verdict, Pick):
            listed = listed.replace(scene=verdict.scene, alternates=[ids[each] for each in verdict.alternates])
        elif verdict.kept is not None:
            listed = listed.replace(instead=ids[verdict.kept])
        bursts[frames.bursts[frame]].frames.append(listed)
    best = {frames.bursts[each.frame]: each.best if each.kept is None else each.kept for each in drops}
    leaders = (ids[best[number]] if number in best else burst.frames[0].image for number, burst in enumerate(bursts))
    return Cull([burst.replace(best=leader) for burst, leader in zip(bursts, leaders, strict=True)])


def mark(scorer: Scorer, shoot: Shoot, user: str, picks: Collection[str], hidden: Shoot) -> Marked:
    """Marks the picks in their sidecars, and takes earlier marks off the rest and off the `hidden` photos.

    One photo's failure stops no other.
    """
    replica = scorer.replica
    if strangers := set(picks) - {photo.id for photo in shoot.photos}:
        raise InvalidInputError(f"picks: {min(strangers)!r} is not in this shoot; cull it again")
    scale = replica.library.settings.scale
    scores = {each.image: each.score for each in scorer.scores(user, [p.id for p in shoot.photos], before_swaps=True)}
    ratings = _given(replica, user)
    fileless = set(picks) - {photo.id for photo in shoot.in_folders}
    failures = [f"{id_}: it is an upload, or its file has gone; download it instead" for id_ in sorted(fileless)]
    marked = 0
    for photo in *shoot.in_folders, *hidden.in_folders:
        stars = stars_for(ratings.get(photo.id, scores.get(photo.id) or scale.low), scale)
        try:
            if photo.id in picks:
                mark_pick(photo, stars, predicted=photo.id not in ratings)
                marked += 1
            else:
                unmark_pick(photo)
        except (InvalidInputError, OSError) as error:
            failures.append(os.fsencode(str(error)).decode(errors="replace"))
    return Marked(marked, failures)


def _given(replica: Replica, user: str) -> dict[str, float]:
    return given_ratings(
        user_listings.ratings(replica, user, None, EVERY_ROW).ratings,
        user_listings.interactions(replica, user, None, EVERY_ROW).interactions,
    )


def _keys(replica: Replica, folder: str | None, *, hidden: bool = False) -> Keys:
    below = passing(replica, Filter(folder=folder))
    keys = photo_table(replica).keys
    if below is not None:
        keys = np.intersect1d(keys, np.flatnonzero(below))
    return keys[np.equal(replica.catalog.hidden(keys), hidden)]


def _known(scorer: Scorer, shoot: Shoot, user: str) -> FrameData:
    library = scorer.replica.library
    keys = shoot.keys.tolist()
    vectors = vectors_in(library.settings.space).read(library.store, keys)
    images = IMAGES.read(library.store, keys)
    scores = scorer.scores(user, [photo.id for photo in shoot.photos], before_swaps=True)
    activity = scorer.user_model(user).activity
    catalog = scorer.replica.catalog
    # A swap of format 2 is only an interaction.
    decisions: dict[int | None, bool | None] = dict.fromkeys(activity.images[activity.where("keep")].tolist(), True)
    decisions |= {
        catalog.find(each.image): each.kept for each in culls_of(library, user) if isinstance(each, FrameDecided)
    }
    return FrameData(
        vectors=np.array([unpack_vector(vectors[key]) for key in keys], np.float32),
        scores=np.array([library.settings.scale.low if each.score is None else each.score for each in scores]),
        ratings=activity.ratings_of(shoot.keys),
        given=np.isin(shoot.keys, catalog.find_all(_given(scorer.replica, user))),
        swapped=np.array([decisions.get(key) is True for key in keys]),
        dropped=np.array([decisions.get(key) is False for key in keys]),
        scale=library.settings.scale,
        shots=[shot for key in keys if (shot := images[key].shot)],
    )


def unowned(replica: Replica, shoot: Shoot, user: str) -> set[Path]:
    """The photo folders that become the user's as they mark this shoot. Another's photos are refused."""
    named = {Path(path): StarRules(owner) for path, owner in listings.folders(replica).owners.items()}
    watched = [Path(os.fsdecode(each.path)) for each in WATCHES.scan(replica.library.store).values()]
    found = set()
    for folder in {each.path.parent for each in shoot.in_folders}:
        rules = owners_rules(folder, named, None)
        if identity(replica.library, rules.user) == identity(replica.library, user):
            continue
        # Until it has a rating, the default owner is a placeholder, for whoever runs the service under any name.
        if rules.user != StarRules().user or user_listings.ratings(replica, rules.user, None, 1).ratings:
            raise InvalidInputError(
                f"these photos belong to {rules.user!r}, and only their owner marks them; "
                f"use that name, or if they are yours run `eyeful add FOLDER --user {user}`"
            )
        found.add(max(filter(folder.is_relative_to, watched), key=lambda each: len(each.parts), default=folder))
    return found
