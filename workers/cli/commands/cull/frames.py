"""What is known of a shoot's frames: from the library, from their files and from their pixels."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from PIL import Image

from stream_app.core.arrays import Floats, blocks
from stream_app.core.errors import UnreadableImageError
from stream_app.core.scale import Scale
from stream_app.images.decoding import decode
from stream_app.images.metadata import REJECTED, capture, taken
from stream_app.models.craft import junk
from stream_app.models.craft.measures import Craft, measure
from stream_app.models.craft.parameters import CRAFT
from stream_app.models.culling import grouping, sets
from stream_app.models.culling.choice import Frames
from stream_app.photos.folders import Photo
from stream_app.photos.stars import read_stars
from workers.cli.connection import Connection
from workers.runtime.console import progress_bar
from workers.runtime.encoders import siglip_reader

# Vectors arrive as lists of Python's floats, which take eight times the memory of an array.
LOOKUP_SIZE = 500

logger = logging.getLogger(__name__)


class Known(NamedTuple):
    """What the library knows of the frames. `scores` and the user's `ratings`, or NaN, are on its `scale`."""

    vectors: Floats
    scores: Floats
    ratings: Floats
    scale: Scale
    reads_text: bool


class _Pixels(NamedTuple):
    craft: Craft
    layout: Floats
    is_readable: bool


def look_up(connection: Connection, photos: Sequence[Photo], user: str) -> Known:
    """The frames' vectors, scores and ratings."""
    client = connection.client
    ids = [photo.id for photo in photos]
    status = client.status()
    given = {each.image: each.rating for each in client.ratings(user)}
    if not given:
        logger.warning("%r has no ratings yet, so this goes by scenes, craft and general taste", user)
    vectors = []
    for rows in blocks(np.arange(len(ids)), LOOKUP_SIZE):
        images = client.look_up([ids[row] for row in rows], vectors=True)
        vectors.append(np.array([image and image.vector for image in images], np.float32))
    return Known(
        vectors=np.concatenate(vectors),
        scores=np.array([each.score for each in client.scores(user, ids)]),
        ratings=np.array([given.get(id_, np.nan) for id_ in ids]),
        scale=Scale.parse(status.scale),
        # The margins of junk are SigLIP's, and a client of a service elsewhere should not have to download it.
        reads_text=status.encoder == "siglip" and connection.data is not None,
    )


def frames_of(photos: Sequence[Photo], known: Known) -> Frames:
    """All that the choice goes by."""
    times = np.array([taken(photo.pictures) for photo in photos], np.float64)
    captures = [capture(photo.pictures) for photo in photos]
    pixels = _measured(photos)
    margins = junk.margins(known.vectors, siglip_reader()) if known.reads_text else [junk.Margins()] * len(photos)
    kinds = [
        junk.junk_kind(seen.craft, margin, photo.path.name, settings.has_camera) if seen.is_readable else "unreadable"
        for photo, seen, margin, settings in zip(photos, pixels, margins, captures, strict=True)
    ]
    exposures = sets.Exposures(*np.array([(each.seconds, each.bias, each.light) for each in captures]).T)

    # Indexing has already named the files whose stars cannot be read.
    stars = np.array([read_stars(photo, lambda path, cause: None) or 0 for photo in photos])
    own = known.scale.standardise(known.ratings)
    predicted = known.scale.standardise(known.scores)
    # darktable can give every photo one star as it imports it, which then says nothing.
    usual = 1 if np.mean(stars == 1) > 0.5 else 0
    rejected = stars == REJECTED
    looks = grouping.Looks(known.vectors)
    return Frames(
        looks=looks,
        times=times,
        bursts=grouping.bursts(looks, times),
        sets=sets.find_sets(times, exposures, [each.layout for each in pixels]),
        scores=np.where(np.isnan(own), predicted, (own + predicted) / 2),
        crafts=[each.craft for each in pixels],
        junk=kinds,
        starred=(stars > usual) | ((own > 0) & ~rejected),
        rejected=rejected,
    )


def _measured(photos: Sequence[Photo]) -> list[_Pixels]:
    measured = []
    with progress_bar("Measuring craft", len(photos)) as bar, ThreadPoolExecutor(2) as pool:
        for each in pool.map(_pixels, photos):
            measured.append(each)
            bar.advance()
    return measured


def _pixels(photo: Photo) -> _Pixels:
    for path in photo.pictures:
        try:
            image = decode(path.read_bytes(), side=CRAFT.side // 2, name=path.name)
        except (OSError, UnreadableImageError):
            continue
        return _Pixels(measure(image), sets.layout(image), is_readable=True)
    blank = Image.new("RGB", (1, 1))
    return _Pixels(measure(blank), sets.layout(blank), is_readable=False)
