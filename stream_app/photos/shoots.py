"""Shoots as the service sees them: folders of the library, named by the prefix of their ids."""

import os
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.catalog.tables import IMAGES, SOURCES, vectors_in
from stream_app.core.arrays import Keys
from stream_app.core.errors import InvalidInputError, NotFoundError, UnavailableError
from stream_app.core.events import unpack_vector
from stream_app.core.records import Record
from stream_app.images.uploads import upload_path
from stream_app.models.culling.choice import Drop, Pick, choose
from stream_app.photos.bursts import photo_table
from stream_app.photos.culling import LARGEST_SHOOT, FrameData, check_size, frames_of
from stream_app.photos.folders import Photo, photos_of
from stream_app.photos.marking import given_ratings, mark_pick, stars_for, unmark_pick
from stream_app.photos.stars import StarRules, owners_rules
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


class Shoots(Record, frozen=True):
    """The folders that can be culled, by name."""

    shoots: list[ListedShoot]


class Frame(Result, frozen=True, kw_only=True):
    """A frame of a shoot, with the reason that it is `kept` or not.

    It is `starred` if it is kept for its stars, and `swapped` if the user has swapped it in. One that is rated or
    rejected is not `swappable`. `place` is its place among the picks, or among the rest. A pick has its `scene` and
    its `alternates`, the best first, and any other frame the pick that stands `instead`, if its burst has one.
    """

    kept: bool
    reason: str
    score: float
    rating: float | None
    starred: bool
    swapped: bool
    swappable: bool
    place: int
    set: str | None = None
    scene: int | None = None
    alternates: list[str] = []
    instead: str | None = None


class Burst(Record, frozen=True):
    """The frames of a burst, in the order of their times."""

    frames: list[Frame]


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


def shoots(replica: Replica) -> Shoots:
    counts = Counter[str]()
    for folder, count in Counter(replica.catalog.ids[key].rpartition("/")[0] for key in _keys(replica, None)).items():
        parts = folder.split("/")
        counts.update({"/".join(parts[:depth]): count for depth in range(len(parts) + 1)})
    return Shoots([ListedShoot(folder, count) for folder, count in sorted(counts.items()) if count <= LARGEST_SHOOT])


def shoot_in(replica: Replica, folder: str | None, uploads: Path) -> Shoot:
    """The photos below a folder, or all the library's."""
    keys = sorted(_keys(replica, folder).tolist(), key=replica.catalog.ids.__getitem__)
    if not keys:
        raise NotFoundError("folder: the library has no photo there; choose another")
    check_size("folder: it", len(keys))
    return _shoot(replica, keys, uploads)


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
    paths |= {key: upload_path(uploads, image.upload) for key, image in images.items() if image.upload}
    photos = [in_folders.get(key) or Photo(ids[key], paths.get(key, Path()), 0, 0) for key in keys]
    return Shoot(np.array(keys), photos, list(in_folders.values()))


def cull(scorer: Scorer, shoot: Shoot, user: str, keep: int, stars: Mapping[str, int]) -> Cull:
    """The picks and the rest. The caller gives the `stars` of files that only it can read, by id."""
    known = _known(scorer, shoot, user)
    frames = frames_of(shoot.photos, known, stars)
    picks, drops = choose(frames, keep)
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
            swappable=rating is None and not frames.rejected[frame],
            place=place,
            set=frames.sets.kinds[frame] or None,
        )
        if isinstance(verdict, Pick):
            listed = listed.replace(scene=verdict.scene, alternates=[ids[each] for each in verdict.alternates])
        elif verdict.kept is not None:
            listed = listed.replace(instead=ids[verdict.kept])
        bursts[frames.bursts[frame]].frames.append(listed)
    return Cull(bursts)


def mark(scorer: Scorer, shoot: Shoot, user: str, picks: Collection[str]) -> Marked:
    """Marks the picks in their sidecars, and takes earlier marks off the rest. One photo's failure stops no other."""
    replica = scorer.replica
    if strangers := set(picks) - {photo.id for photo in shoot.photos}:
        raise InvalidInputError(f"picks: {min(strangers)!r} is not in this shoot; cull it again")
    _check_owner(replica, shoot, user)
    scale = replica.library.settings.scale
    scores = {each.image: each.score for each in scorer.scores(user, [p.id for p in shoot.photos], before_swaps=True)}
    ratings = given_ratings(
        user_listings.ratings(replica, user, None, EVERY_ROW).ratings,
        user_listings.interactions(replica, user, None, EVERY_ROW).interactions,
    )
    fileless = set(picks) - {photo.id for photo in shoot.in_folders}
    failures = [f"{id_}: it is an upload, or its file has gone; download it instead" for id_ in sorted(fileless)]
    marked = 0
    for photo in shoot.in_folders:
        stars = stars_for(ratings.get(photo.id, scores[photo.id] or scale.low), scale)
        try:
            if photo.id in picks:
                mark_pick(photo, stars, predicted=photo.id not in ratings)
                marked += 1
            else:
                unmark_pick(photo)
        except (InvalidInputError, OSError) as error:
            failures.append(os.fsencode(str(error)).decode(errors="replace"))
    return Marked(marked, failures)


def _keys(replica: Replica, folder: str | None) -> Keys:
    below = passing(replica, Filter(folder=folder))
    keys = photo_table(replica).keys
    if below is not None:
        keys = np.intersect1d(keys, np.flatnonzero(below))
    return keys[replica.catalog.shown(keys)]


def _known(scorer: Scorer, shoot: Shoot, user: str) -> FrameData:
    library = scorer.replica.library
    keys = shoot.keys.tolist()
    vectors = vectors_in(library.settings.space).read(library.store, keys)
    images = IMAGES.read(library.store, keys)
    scores = scorer.scores(user, [photo.id for photo in shoot.photos], before_swaps=True)
    activity = scorer.user_model(user).activity
    return FrameData(
        vectors=np.array([unpack_vector(vectors[key]) for key in keys], np.float32),
        scores=np.array([library.settings.scale.low if each.score is None else each.score for each in scores]),
        ratings=activity.ratings_of(shoot.keys),
        swapped=np.isin(shoot.keys, activity.images[activity.where("keep")]),
        scale=library.settings.scale,
        shots=[shot for key in keys if (shot := images[key].shot)],
    )


def _check_owner(replica: Replica, shoot: Shoot, user: str) -> None:
    """Refuses to put one person's stars beside photos for which another has been named."""
    named = {Path(path): StarRules(owner) for path, owner in listings.folders(replica).owners.items()}
    for owner in {owners_rules(folder, named, None).user for folder in {each.path.parent for each in shoot.in_folders}}:
        # Until it has a rating, the default owner is a placeholder, for whoever runs the service under any name.
        is_placeholder = owner == StarRules().user and not user_listings.ratings(replica, owner, None, 1).ratings
        if not is_placeholder and identity(replica.library, owner) != identity(replica.library, user):
            raise InvalidInputError(f"these photos belong to {owner!r}, and only their owner marks them; use that name")
