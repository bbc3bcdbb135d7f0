"""Culling a shoot: gathers what is known of its frames, and lists or copies the picks."""

import logging
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np

from eyeful import Client, InvalidInputError
from stream_app.core.arrays import Floats, Mask
from stream_app.core.errors import UnreadableImageError
from stream_app.core.scale import Scale
from stream_app.images.decoding import decode
from stream_app.images.metadata import REJECTED, taken
from stream_app.models.culling import grouping, sharpness
from stream_app.models.culling.choice import Frames, choose
from stream_app.models.culling.parameters import CULLING
from stream_app.photos.folders import Photo, photos_in
from stream_app.photos.stars import read_stars
from workers.cli.connection import connect
from workers.cli.lookup import FileIndex
from workers.cli.options import ClientOptions, OutputOptions, StarOptions
from workers.cli.output import counted, show
from workers.cli.photos import add_photos
from workers.runtime.console import progress_bar

LARGEST_SHOOT = 20_000

logger = logging.getLogger(__name__)


def cull(
    folder: Path, keep: int, copy_to: Path | None, stars: StarOptions, library: ClientOptions, output: OutputOptions
) -> None:
    """Adds the shoot to the library, picks `keep` of its photos, and prints them."""
    if copy_to and copy_to.is_relative_to(folder):
        raise InvalidInputError(f"--copy-to {copy_to} is inside the shoot; name a folder outside it")
    if copy_to and copy_to.exists() and any(copy_to.iterdir()):
        raise InvalidInputError(f"--copy-to {copy_to} is not empty; name a new folder")
    found = sorted(photos_in(folder, {folder: ""}, _ignore))
    if len(found) > LARGEST_SHOOT:
        raise InvalidInputError(f"{folder} has over {LARGEST_SHOOT:,} photos; cull one shoot at a time")
    with connect(library, creates=True) as connection:
        add_photos(connection, [folder], stars)
        connection.settle(patience=30)
        photos = _in_library(FileIndex(connection.client), found)
        if not photos:
            raise InvalidInputError(f"{folder} holds no photo that can be read")
        frames, scores = _frames(connection.client, photos, stars.user)
    picks = choose(frames, keep)

    among = f"{counted(len(photos), 'photo')} in {counted(len(set(frames.bursts)), 'burst')}"
    logger.info("Kept %d of %s, %d of them for their stars", len(picks), among, frames.starred.sum())
    if copy_to:
        _copy([photos[pick.frame] for pick in picks], folder, copy_to)
    names = [photo.path.relative_to(folder).as_posix() for photo in photos]
    rows = [
        {
            "scene": scene,
            "image": names[frame],
            "score": float(scores[frame]),
            "starred": bool(frames.starred[frame]),
            "alternates": [names[other] for other in alternates],
            "path": str(photos[frame].path),
        }
        for frame, scene, alternates in picks
    ]
    show(rows, (str(photos[pick.frame].path) for pick in picks), output)


def _ignore(path: Path, cause: str) -> None:
    """A callback for unreadable files that says nothing, as indexing has already named them."""


def _in_library(files: FileIndex, photos: Sequence[Photo]) -> list[Photo]:
    known = []
    for photo in photos:
        with suppress(OSError):
            id_ = next(filter(None, map(files.id_of, photo.pictures)), None)
            if id_:
                known.append(photo._replace(id=id_))
    return known


def _frames(client: Client, photos: Sequence[Photo], user: str) -> tuple[Frames, Floats]:
    """The frames, and their scores on the library's scale."""
    ids = [photo.id for photo in photos]
    scale = Scale.parse(client.status().scale)
    given = {each.image: each.rating for each in client.ratings(user)}
    if not given:
        logger.warning("%r has no ratings yet, so this goes by scenes and sharpness, and by others' taste", user)
    apart = grouping.distances(np.array([image and image.vector for image in client.look_up(ids, vectors=True)]))
    times = np.array([taken(photo.pictures) for photo in photos], np.float64)
    bursts = grouping.bursts(apart, times)
    scores = np.array([each.score for each in client.scores(user, ids)])

    stars = np.array([read_stars(photo, _ignore) or 0 for photo in photos])
    own = scale.standardise(np.array([given.get(id_, np.nan) for id_ in ids]))
    # darktable can give every photo one star as it imports it, which then says nothing.
    usual = 1 if np.mean(stars == 1) > 0.5 else 0
    rejected = stars == REJECTED
    starred = (stars > usual) | ((own > 0) & ~rejected)
    standard = np.where(np.isnan(own), scale.standardise(scores), (own + scale.standardise(scores)) / 2)
    sharp = _sharpness(photos, np.bincount(bursts)[bursts] > 1)
    return Frames(apart, times, bursts, standard, sharp, starred, rejected), scores


def _sharpness(photos: Sequence[Photo], has_rivals: Mask) -> Floats:
    def measure(row: int) -> float:
        path = photos[row].path
        try:
            return sharpness.sharpness(decode(path.read_bytes(), side=CULLING.sharpness_side // 2, name=path.name))
        except (OSError, UnreadableImageError):
            return 1e-9

    values = np.ones(len(photos))
    rows = np.flatnonzero(has_rivals).tolist()
    with progress_bar("Comparing bursts", len(rows)) as bar, ThreadPoolExecutor(2) as pool:
        for row, value in zip(rows, pool.map(measure, rows), strict=True):
            values[row] = value
            bar.advance()
    return values


def _copy(photos: Sequence[Photo], folder: Path, target: Path) -> None:
    files = list(dict.fromkeys(file.path for photo in photos for file in photo.files))
    with progress_bar("Copying", len(files)) as bar:
        for file in files:
            copy = target / file.relative_to(folder)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file, copy)
            bar.advance()
    logger.info("Copied %s to %s", counted(len(files), "file"), target)
