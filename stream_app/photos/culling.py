"""What the choice of a shoot's picks goes by, from the library and from the files."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from stream_app.core.arrays import Floats, Mask
from stream_app.core.disk import read_local
from stream_app.core.errors import InvalidInputError, UnreadableImageError
from stream_app.core.photos import REJECTED, UNRATED, Shot
from stream_app.core.scale import Scale
from stream_app.images.decoding import decode
from stream_app.models.culling import grouping, sets
from stream_app.models.culling.choice import Frames
from stream_app.models.culling.parameters import CULLING
from stream_app.photos.folders import Photo
from stream_app.photos.stars import rating_for
from stream_app.photos.statements import read_stars

LARGEST_SHOOT = 20_000


class FrameData(NamedTuple):
    """What the library knows of the frames. `scores` and the user's `ratings`, or NaN, are on its `scale`.

    The user has `swapped` some frames in and `dropped` others. Not every rating was `given`: some are assumed. The
    scores leave out what the swaps taught, so none moves another pick.
    """

    vectors: Floats
    scores: Floats
    ratings: Floats
    given: Mask
    swapped: Mask
    dropped: Mask
    scale: Scale
    shots: list[Shot]


def check_size(shoot: object, count: int) -> None:
    """Refuses a shoot of too many photos."""
    if count > LARGEST_SHOOT:
        raise InvalidInputError(f"{shoot} has over {LARGEST_SHOOT:,} photos; cull one shoot at a time")


def frames_of(photos: Sequence[Photo], known: FrameData, stars_by_id: Mapping[str, int]) -> Frames:
    """All that the choice goes by. The stars of a photo that is not in `stars_by_id` are read from its files."""
    times = np.array([shot.taken for shot in known.shots], np.float64)
    stars = np.array([stars_by_id[photo.id] if photo.id in stars_by_id else stars_of(photo) for photo in photos])
    own = known.scale.standardise(known.ratings)
    predicted = known.scale.standardise(known.scores)
    # An editor can give every photo one star as it imports it, which then says nothing.
    usual = 1 if np.mean(stars == 1) > 0.5 else 0
    rejected = stars == REJECTED
    looks = grouping.Looks(known.vectors, outlines=np.array([shot.outline for shot in known.shots]))
    bursts = grouping.bursts(looks, times)
    faceless = bursts[[shot.craft.face is None for shot in known.shots]]
    crafts = [
        shot.craft.replace(subject=shot.craft.face) if has_faces else shot.craft
        for shot, has_faces in zip(known.shots, ~np.isin(bursts, faceless), strict=True)
    ]
    # Many give one star to whatever they want to keep, so few stars count against a frame only if they are Eyeful's.
    is_from_file = known.ratings == [rating_for(each, known.scale) if each > 0 else np.nan for each in stars]
    disliked = known.given & (own < 0) & ~is_from_file & ~rejected
    return Frames(
        looks=looks,
        times=times,
        bursts=bursts,
        sets=_sets(tuple(photos), tuple(known.shots)),
        scores=np.where(np.isnan(own), predicted, (own + predicted) / 2),
        crafts=crafts,
        junk=[shot.junk for shot in known.shots],
        starred=((stars > usual) | (own > 0)) & ~(rejected | disliked | known.dropped),
        rejected=rejected,
        swapped=known.swapped,
        dropped=known.dropped,
        disliked=disliked,
    )


# The page culls again after each swap. A photo holds its files' sizes and times, so a changed file is read again.
@lru_cache(LARGEST_SHOOT)
def stars_of(photo: Photo) -> int:
    with suppress(OSError):
        # Indexing has already named the files whose stars cannot be read.
        return read_stars(photo, lambda path, cause: None)
    return UNRATED


@lru_cache(2)
def _sets(photos: tuple[Photo, ...], shots: tuple[Shot, ...]) -> sets.Sets:
    times = np.array([shot.taken for shot in shots], np.float64)
    exposures = sets.Exposures(*np.array([(shot.seconds, shot.bias, shot.light) for shot in shots], np.float64).T)
    cameras = np.unique([f"{shot.camera} {shot.body}" for shot in shots], return_inverse=True)[1]
    outlines = np.array([shot.outline for shot in shots])
    return sets.find_sets(times, exposures, cache(lambda frame: _layout(photos[frame])), cameras, outlines)


def _layout(photo: Photo) -> Floats:
    for path in photo.pictures:
        with suppress(OSError, UnreadableImageError):
            return sets.layout(decode(read_local(path), side=CULLING.layout_side, name=path.name))
    return np.zeros((CULLING.layout_side,) * 2)
