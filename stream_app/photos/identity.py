"""Which of the library's images a file with new bytes is: one that was edited or moved, or a copy of a hidden one."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stream_app.catalog.tables import SPACES, vectors_in
from stream_app.core.arrays import Floats, unit
from stream_app.core.events import ImageDeleted, ImageLabelled, PhotoFound, PhotoLost, Source, unpack_vector
from stream_app.core.photos import Shot
from stream_app.core.versions import just_now
from stream_app.images.raw import is_raw
from stream_app.library.library import Library
from stream_app.models.copies import COPIES, copy_cosine
from stream_app.models.craft.fingerprints import crop_correlation
from stream_app.photos.files import cached_digest, file_at
from stream_app.photos.folders import Photo
from stream_app.photos.indexed_files import IndexedFiles
from stream_app.photos.likeness import EDITED_BITS, TWIN_SECONDS, Fingerprint, seconds_apart
from stream_app.photos.scope import shot_name
from stream_app.storage.store import Store


def concealment(
    indexed: IndexedFiles, id_: str, key: int | None, twins: Iterable[int]
) -> list[ImageLabelled | ImageDeleted]:
    """The events that hide or delete a file that has appeared, if the image that it was copied from is so.

    `twins` are the images with its pixels, and `key` is the image that it was taken for, if any. Its original is
    among those that the library had last, and has its name if any does. So hiding or deleting one of two copies
    does not take the other away when that is moved.
    """
    twins = set(twins)
    # An image that returns keeps its own state, but for what was done to a copy after it had left.
    since = -1 if key is None or key not in twins else indexed.left_at(key) or math.inf
    ranks = {
        each: (indexed.left_at(each), Path(indexed.images[each].id).name == Path(id_).name) for each in twins - {key}
    }
    best = max(ranks.values(), default=None)
    originals = [indexed.images[each] for each, rank in ranks.items() if rank == best]
    if originals and all(each.deleted and each.time > since for each in originals):
        return [ImageDeleted(id=id_, **just_now())]
    if any(each.labels.hidden and each.labels.hidden_time > since for each in originals):
        return [ImageLabelled(id=id_, hidden=True, **just_now())]
    return []


# The unit vectors of the same pixels are this near.
IDENTICAL = 1e-4
# The least centred cosine between a photo and itself saved again, and between it and an edit of it.
RESAVED = 0.9
EDITED = 0.6
# OASIS: the least correlation of a crop's miniature with a part of the whole's, by itself and with an edit's cosine.
CROPPED = 0.8
CROPPED_AND_ALIKE = 0.6
# A crop that is enlarged to the old size moves an outline by at most so many bits, and hardly moves the vector.
REFRAMED_BITS = 24
# A copy with less than this share of the pixels has been reduced. A JPEG has a little fewer than its RAW.
REDUCED = 0.9
DAY = 86_400


class Reading(NamedTuple):
    """A photo that has been decoded and encoded."""

    photo: Photo
    source: Source
    vector: Floats
    shot: Shot
    fingerprint: Fingerprint
    aspect: float


class Identifier:
    """The judge of the files that one reading of the folders encodes."""

    def __init__(self, library: Library, indexed: IndexedFiles) -> None:
        self._store = library.store
        self._space = library.settings.space
        self._indexed = indexed

    def place(
        self, new: Reading, ids: Sequence[str]
    ) -> tuple[list[PhotoFound | PhotoLost], list[ImageLabelled | ImageDeleted]]:
        """The events that give a file's id to the image that it is, or else free it, and those of its `concealment`.

        `ids` are those of its shot.
        """
        indexed = self._indexed
        holder = indexed.by_id.get(new.photo.id)
        namesakes = [key for id_ in ids if (key := indexed.by_id.get(id_)) is not None and key in indexed.sources]
        key = next((key for key in namesakes if indexed.sources[key].digest == new.source.digest), None)
        if key is None and holder is None:
            key = next((key for key in namesakes if self._is_its_twin(key, new)), None)
        vectors = unit_vectors(self._store, self._space, [*namesakes, *self._copies(new)])
        own = unit(new.vector.astype(float))
        identical = [key for key, vector in vectors.items() if np.linalg.norm(vector - own) < IDENTICAL]
        if key is None:
            key = self._best(vectors, identical, namesakes, new)
        twins = [*identical, *indexed.with_digest(new.source.digest), *self._concealed_pairs(new)]
        concealing = concealment(indexed, new.photo.id, key, twins)
        events: list[PhotoFound | PhotoLost] = []
        if key is not None:
            events.append(PhotoFound(key=key, id=new.photo.id, source=new.source))
        elif holder is not None:
            events.append(PhotoLost(key=holder, replaced=True))
        for event in events:
            indexed.note(event)
        return events, concealing

    def _concealed_pairs(self, new: Reading) -> list[int]:
        """The hidden or deleted photos that have this file beside them, as a JPEG has its RAW."""
        beside = {
            key: file_at(Path(self._indexed.paths[key]).with_name(new.photo.path.name))
            for key in self._concealed.get(shot_name(new.photo.path.name), ())
            if is_raw(self._indexed.paths[key]) != is_raw(new.photo.id)
        }
        copied = {key: file for key, file in beside.items() if file and file.path != new.photo.path}
        return [key for key, file in copied.items() if cached_digest(file) == new.source.digest]

    def _is_its_twin(self, key: int, new: Reading) -> bool:
        """Whether an image whose own file is broken now was this shot. Only the times can say that it was not."""
        old = self._indexed.images[key].shot
        return (seconds_apart(old.taken if old else None, new.shot.taken) or 0) <= TWIN_SECONDS

    def _copies(self, new: Reading) -> list[int]:
        """The images that may have this picture."""
        keys, vectors = self._unmeasured
        by_vector = [keys[int((vectors @ unit(new.vector)).argmax())]] if keys else []
        return [*self._indexed.with_outline(new.shot.outline, COPIES.outline_bits), *by_vector]

    def _best(
        self, vectors: Mapping[int, Floats], identical: Sequence[int], namesakes: Sequence[int], new: Reading
    ) -> int | None:
        """The same pixels come first, then an edit under the same name, then the picture saved again elsewhere."""
        own = unit(new.vector.astype(float))
        space = SPACES.get(self._store, self._space) if vectors else None
        centre = space.centre if space else 0
        cosines = {key: float(unit(vector - centre) @ unit(own - centre)) for key, vector in vectors.items()}
        unchanged = [key for key in namesakes if key in identical]
        for key in *unchanged, *self._indexed.likeliest_first(identical, new.photo.path):
            if key in namesakes or not self._indexed.is_in_place(key):
                return key
        for key in namesakes:
            if self._is_edit(key, new, cosines.get(key)):
                return key
        # Only the nearest counts, or a copy of one frame of a burst could pass for another that was deleted.
        nearest = max(cosines, key=cosines.__getitem__, default=None)
        if nearest is None or identical or cosines[nearest] < RESAVED or self._indexed.is_in_place(nearest):
            return None
        shot = self._indexed.images[nearest].shot
        if not (shot and new.fingerprint.is_copy_of(shot)):
            return None
        is_reduced = new.shot.pixels < REDUCED * shot.pixels
        return None if is_reduced and self._indexed.may_return(nearest) else nearest

    def _is_edit(self, key: int, new: Reading, cosine: float | None) -> bool:
        """Whether a file that has an image's name is that image, edited. A stale image has no `cosine`."""
        old = self._indexed.images[key].shot
        if old is None:
            # A day's margin, as a camera's clock knows no time zone.
            is_later = (new.shot.taken or 0) > self._indexed.sources[key].modified / 1e9 + DAY
            return not is_later and (cosine is None or cosine >= EDITED)
        apart = seconds_apart(old.taken, new.shot.taken)
        if apart is not None:
            return not apart and (old.camera == new.shot.camera or not (old.camera and new.shot.camera))
        bits = new.fingerprint.distance(old)
        if bits <= EDITED_BITS:
            return True
        # A crop changes the outline and the size. The next photo from the same source has the same size.
        if old.pixels != new.shot.pixels and not (new.shot.camera and not old.camera):
            return self._is_crop(key, new, is_alike=cosine is None or cosine >= EDITED)
        return bits <= REFRAMED_BITS and (cosine or 0) >= copy_cosine(len(new.vector))

    def _is_crop(self, key: int, new: Reading, is_alike: bool) -> bool:
        """Whether a file shows a part of an image, or the reverse. Vectors are alike for strangers too."""
        old = self._indexed.images[key]
        if not (old.shot and old.shot.miniature and old.aspect and new.shot.miniature):
            return is_alike
        correlation = crop_correlation(old.shot.miniature, old.aspect, new.shot.miniature, new.aspect)
        return correlation >= (CROPPED_AND_ALIKE if is_alike else CROPPED)

    @cached_property
    def _concealed(self) -> dict[str, list[int]]:
        """The hidden and deleted photos, by the names of their shots."""
        keys = defaultdict(list)
        for key, path in self._indexed.paths.items():
            if path and self._indexed.is_concealed(key):
                keys[shot_name(Path(path).name)].append(key)
        return keys

    @cached_property
    def _unmeasured(self) -> tuple[list[int], Floats]:
        """The images that have left their files before they were measured, and their vectors."""
        indexed = self._indexed
        keys = [key for key in indexed.sources if not indexed.images[key].shot and not indexed.is_in_place(key)]
        vectors = unit_vectors(self._store, self._space, keys)
        return list(vectors), np.array(list(vectors.values()), np.float32)


def unit_vectors(store: Store, space: str, keys: Sequence[int]) -> dict[int, Floats]:
    """The vectors of those images that have one."""
    packed = vectors_in(space).read(store, set(keys)) if keys else {}
    return {key: unit(unpack_vector(packed[key]).astype(float)) for key in keys if packed.get(key)}
