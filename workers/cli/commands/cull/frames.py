"""What the library knows of a shoot's frames, as a client gets it."""

import logging
from collections.abc import Sequence

import msgspec
import numpy as np

from eyeful import Client
from stream_app.core.arrays import blocks
from stream_app.core.errors import UnavailableError
from stream_app.core.scale import Scale
from stream_app.core.shots import Shot
from stream_app.photos.culling import Known
from stream_app.photos.folders import Photo

# Vectors arrive as lists of Python's floats, which take eight times the memory of an array.
LOOKUP_SIZE = 500

logger = logging.getLogger(__name__)


def look_up(client: Client, photos: Sequence[Photo], user: str) -> Known:
    """The frames' vectors, shots, scores, ratings and swaps."""
    ids = [photo.id for photo in photos]
    status = client.status()
    given = {each.image: each.rating for each in client.ratings(user)}
    swapped = {each.image for each in client.interactions(user) if each.type == "keep"}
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
    scores = client.request("POST", "scores", {"user": user, "images": ids, "before_swaps": True})["scores"]
    return Known(
        vectors=np.array(vectors),
        scores=np.array([each["score"] for each in scores]),
        ratings=np.array([given.get(id_, np.nan) for id_ in ids]),
        swapped=np.array([id_ in swapped for id_ in ids]),
        scale=Scale.parse(status.scale),
        shots=shots,
    )
