"""What is known of a shoot's frames: from the library and from their files."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import msgspec
import numpy as np

from stream_app.core.arrays import Floats, blocks
from stream_app.core.errors import UnavailableError, UnreadableImageError
from stream_app.core.scale import Scale
from stream_app.core.shots import Shot
from stream_app.core.stars import REJECTED
from stream_app.images.decoding import decode
from stream_app.models.culling import grouping, sets
from stream_app.models.culling.choice import Frames
from stream_app.models.culling.parameters import CULLING
from stream_app.photos.folders import Photo
from stream_app.photos.statements import read_stars
from workers.cli.connection import Connection

# Vectors arrive as lists of Python's floats, which take eight times the memory of an array.
LOOKUP_SIZE = 500

logger = logging.getLogger(__name__)


class Known(NamedTuple):
    """What the library knows of the frames. `scores` and the user's `ratings`, or NaN, are on its `scale`."""

    vectors: Floats
    scores: Floats
    ratings: Floats
    scale: Scale
    shots: list[Shot]


def look_up(connection: Connection, photos: Sequence[Photo], user: str) -> Known:
    """The frames' vectors, shots, scores and ratings."""
    client = connection.client
    ids = [photo.id for photo in photos]
    status = client.status()
    given = {each.image: each.rating for each in client.ratings(user)}
    if not given:
        logger.warning("%r has no ratings yet, so this goes by scenes, craft and general taste", user)
    vectors = []
    shots = []
    for rows in blocks(np.arange(len(ids)), LOOKUP_SIZE):
        images = client.look_up([ids[row] for row in rows], vectors=True, shots=True)
        for row, image in zip(rows, images, strict=True):
            if not (image and image.shot):
                raise UnavailableError(f"the service has not yet measured {photos[row].path}; try again in a while")
            vectors.append(np.array(image.vector, np.float32))
            shots.append(msgspec.convert(image.shot, Shot))
    return Known(
        vectors=np.array(vectors),
        scores=np.array([each.score for each in client.scores(user, ids)]),
        ratings=np.array([given.get(id_, np.nan) for id_ in ids]),
        scale=Scale.parse(status.scale),
        shots=shots,
    )


def frames_of(photos: Sequence[Photo], known: Known) -> Frames:
    """All that the choice goes by."""
    times = np.array([shot.taken for shot in known.shots], np.float64)
    exposures = sets.Exposures(*np.array([(shot.seconds, shot.bias, shot.light) for shot in known.shots], np.float64).T)

    # Indexing has already named the files whose stars cannot be read.
    stars = np.array([read_stars(photo, lambda path, cause: None) for photo in photos])
    own = known.scale.standardise(known.ratings)
    predicted = known.scale.standardise(known.scores)
    # An editor can give every photo one star as it imports it, which then says nothing.
    usual = 1 if np.mean(stars == 1) > 0.5 else 0
    rejected = stars == REJECTED
    looks = grouping.Looks(known.vectors, outlines=np.array([shot.outline for shot in known.shots]))
    return Frames(
        looks=looks,
        times=times,
        bursts=grouping.bursts(looks, times),
        sets=sets.find_sets(times, exposures, cache(lambda frame: _layout(photos[frame]))),
        scores=np.where(np.isnan(own), predicted, (own + predicted) / 2),
        crafts=[shot.craft for shot in known.shots],
        junk=[shot.junk for shot in known.shots],
        starred=(stars > usual) | ((own > 0) & ~rejected),
        rejected=rejected,
    )


def _layout(photo: Photo) -> Floats:
    for path in photo.pictures:
        with suppress(UnreadableImageError):
            return sets.layout(decode(path.read_bytes(), side=CULLING.layout_side, name=path.name))
    return np.zeros((CULLING.layout_side,) * 2)
