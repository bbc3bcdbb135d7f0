"""The facts about images: their keys, ids, vectors and files."""

import secrets

import numpy as np
from msgspec.structs import astuple

from stream_app.catalog.labels import relabelled
from stream_app.catalog.tables import (
    ALIASES,
    CHANGES_KEPT,
    DISCARDED,
    EARLY_DELETIONS,
    EARLY_LABELS,
    IMAGE_CHANGES,
    IMAGES,
    SOURCES,
    SPACES,
    SUMMARY,
    UPLOADS,
    Image,
    ImageChange,
    Labels,
    Summary,
    VectorSpace,
    vectors_in,
)
from stream_app.core.arrays import Floats, unit
from stream_app.core.events import (
    ImageAdded,
    ImageDeleted,
    ImageEvent,
    ImageLabelled,
    UploadRemoved,
    unpack_vector,
)
from stream_app.core.spelling import composed
from stream_app.core.versions import Version
from stream_app.library.tables import ONLY, Tombstone
from stream_app.library.tombstones import TombstoneQueue
from stream_app.library.transaction import Transaction
from stream_app.models.retrieval.space import CENTRE_PRIOR
from stream_app.storage.partitions import LIBRARY

# The centre is renewed once the mean has moved by this share of the images' distance from it.
CENTRE_DRIFT = 0.01


class ImageLedger:
    """The changes that one transaction makes to the images."""

    def __init__(self, transaction: Transaction, space: str) -> None:
        self.vectors = transaction[vectors_in(space)]
        self._transaction = transaction
        self._space = space
        self._images = transaction[IMAGES]
        self._aliases = transaction[ALIASES]
        self._early = transaction[EARLY_LABELS]
        self._deletions = transaction[EARLY_DELETIONS]
        self._sources = transaction[SOURCES]
        self._summary = transaction[SUMMARY][ONLY] or Summary()
        self._tombstones = TombstoneQueue(transaction, LIBRARY)
        self._arrived: list[Floats] = []

    def prefetch(self, ids: list[str]) -> None:
        self._aliases.prefetch(ids)
        self._early.prefetch(map(composed, ids))
        self._deletions.prefetch(map(composed, ids))

    def fault(self, event: ImageAdded) -> str | None:
        """The first vector fixes the width, and another may have been accepted before that was known."""
        space = self._transaction[SPACES][self._space]
        vector = unpack_vector(event.vector)
        width = len(space.centre if space else self._arrived[0] if self._arrived else vector)
        return (
            None
            if len(vector) in (0, width)
            else f"vector: it has {len(vector)} numbers and the library's have {width}"
        )

    def apply(self, event: ImageEvent) -> None:
        match event:
            case ImageAdded():
                self._add(event)
            case ImageDeleted():
                self._delete(event)
            case ImageLabelled():
                self._label(event)
            case UploadRemoved():
                self._transaction[DISCARDED][event.digest] = None

    def note_tokens(self) -> None:
        self._summary = self._summary.replace(has_tokens=True)

    def close(self, events: int) -> None:
        for _, id_, time in map(astuple, self._tombstones.close()):
            if (deletion := self._deletions[id_]) and deletion.time == time:
                self._deletions[id_] = None
        if self._arrived:
            spaces = self._transaction[SPACES]
            before = spaces[self._space]
            after = spaces[self._space] = recentred(before, unit(np.array(self._arrived, float)))
            if not before or before.version != after.version:
                self._revise()
        if self._images.written:
            self._summary = self._summary.replace(edition=self._summary.edition + 1)
            changes = self._transaction[IMAGE_CHANGES]
            written = {"images": [*self._images.written], "vectors": [*self.vectors.written]}
            change = ImageChange(token=secrets.randbits(62), aliases=[*self._aliases.written], **written)
            changes[self._summary.edition] = change
            changes[self._summary.edition - CHANGES_KEPT] = None
        self._transaction[SUMMARY][ONLY] = self._summary.replace(events=self._summary.events + events)

    def _add(self, event: ImageAdded) -> None:
        from_folder = bool(event.source and event.source.path)
        key, known = self._image_with_id(event.id, exactly=from_folder or event.arrived is None)
        deletion = self._deletions[composed(event.id)]
        version = self._version_after(event, known, from_folder)
        if version is None and not (deletion and key is None):
            self._label(event)
            self._count_upload(event.upload, 0)  # Its file has been saved for nothing.
            if key is not None and known and event.done < known.added:
                self._put(key, known.replace(first_time=event.done))
            return
        if key is None:
            key = self._summary.keys
            self._images.assume_absent(key)
            self._summary = self._summary.replace(keys=key + 1)
        image = known or Image(event.id, event.time, origin=event.origin or secrets.randbits(62))
        if labels := self._early[composed(event.id)]:
            image = image.replace(labels=labels)
            self._early[composed(event.id)] = None
        if deletion:
            self._deletions[composed(event.id)] = None
        # An archive says nothing of a file in one of this library's folders, which may have been removed since.
        has_own_file = known and event.source and not from_folder and (own := self._sources[key]) and own.path
        image = image.replace(
            time=version.time if version else event.done,
            stated=version.stated if version else (),
            deleted=False,
            lost=image.lost if has_own_file else event.lost,
            stale=not event.vector,
            labels=relabelled(image.labels, event),
            first_time=min(image.added, event.done if event.first_time is None else event.first_time),
            imported=image.imported if event.imported is None else event.imported,
        )
        has_pixels = event.upload or event.source
        self._put(
            key, image.replace(upload=event.upload, aspect=event.aspect, shot=event.shot) if has_pixels else image
        )
        if event.vector and (not known or known.stale or self.vectors[key] != event.vector):
            self.vectors[key] = event.vector
            self._arrived.append(unpack_vector(event.vector))
            if known:
                self._revise()
        if event.source and (from_folder or not known):
            self._sources[key] = event.source
        elif known and not event.source and not known.live:
            self._sources[key] = None  # It is the caller's image now, and no file's absence may hide it.
        for id_ in event.former_ids:
            if self._aliases[id_] is None:
                self._aliases[id_] = key
        if deletion and not version:  # Its deletion has overtaken it.
            self._mark_deleted(key, deletion)

    def _version_at(self, event: ImageAdded | ImageDeleted) -> Version:
        """The version of the image that has or had an event's id, or else of a deletion that came before any."""
        key = self._key(event.id, exactly=event.arrived is None)
        image = None if key is None else self._images[key]
        return image.version if image else self._deletions[composed(event.id)] or Version()

    def _version_after(self, event: ImageAdded, known: Image | None, from_folder: bool) -> Version | None:
        """The image's version after an addition, or `None` if that is to be passed over.

        Neither a late duplicate nor reading its folder again brings back an image that is deleted or has moved.
        """
        if from_folder:  # A folder's photo is never sent twice, so no earlier time need be remembered.
            return None if known and known.deleted else Version(event.done)
        stands = bool(known and not known.deleted)
        is_row = event.arrived is not None and event.imported is not None
        if (is_row and known and event.imported == known.imported) or (stands and not event.vector):
            return None
        version = self._version_at(event)
        if version.stamp.stated != (event.time if event.stated is None else event.stated):
            return version.after(event, wins_a_tie=True)
        key = self._key(event.id)  # On a tie a deletion wins, and else the greater vector.
        stored = self.vectors[key] if stands and key is not None else None
        return version.after(event, wins_a_tie=event.vector >= (stored or b"")) if stands else None

    def _delete(self, event: ImageDeleted) -> None:
        key = self._key(event.id, exactly=event.arrived is None)
        version = self._version_at(event).after(event, wins_a_tie=True)
        if version and key is None:
            self._deletions[composed(event.id)] = version
            self._tombstones.add(Tombstone("image", composed(event.id), version.time))
        elif version and key is not None and not event.early:
            self._mark_deleted(key, version)

    def _mark_deleted(self, key: int, version: Version) -> None:
        if image := self._images[key]:
            deleted = image.replace(deleted=True, time=version.time, stated=version.stated, first_time=image.added)
            self._put(key, deleted.replace(upload=None, aspect=None, shot=None) if image.upload else deleted)

    def _key(self, id_: str, *, exactly: bool = False) -> int | None:
        """The key of the image that has or had an id, in either Unicode form.

        Two files, or two images of an archive, may differ in nothing but that form, so theirs are matched `exactly`.
        """
        key = self._aliases[id_]
        key = self._aliases[composed(id_)] if key is None else key
        image = self._images[key] if exactly and key is not None and not id_.isascii() else None
        return None if image and image.id != id_ and composed(image.id) == composed(id_) else key

    def _label(self, event: ImageAdded | ImageLabelled) -> None:
        if not event.has_labels:
            return
        if (key := self._key(event.id, exactly=event.arrived is None)) is None:
            self._early[composed(event.id)] = relabelled(self._early[composed(event.id)] or Labels(), event)
        elif (image := self._images[key]) and not (isinstance(event, ImageLabelled) and event.early):
            self._put(key, image.replace(labels=relabelled(image.labels, event)))

    def _image_with_id(self, id_: str, *, exactly: bool) -> tuple[int, Image] | tuple[None, None]:
        """The image whose present id this is. An id that an image has moved away from is free."""
        key = self._key(id_, exactly=exactly)
        if key is not None and (image := self._images[key]) and composed(image.id) == composed(id_):
            return key, image
        return None, None

    def _put(self, key: int, image: Image) -> None:
        if (before := self._images[key]) and before.live != image.live:
            self._revise()
        if not before or before.id != image.id:
            self._aliases[image.id] = key
            if self._image_with_id(composed(image.id), exactly=True)[0] is None:
                self._aliases[composed(image.id)] = key
            self._summary = self._summary.replace(arrived=self._transaction.number)
        if (upload := before.upload if before else None) != image.upload:
            self._count_upload(upload, -1)
            self._count_upload(image.upload, 1)
        self._images[key] = image

    def _count_upload(self, digest: str | None, change: int) -> None:
        if digest:
            count = (self._transaction[UPLOADS][digest] or 0) + change
            self._transaction[UPLOADS][digest] = count or None
            self._transaction[DISCARDED][digest] = None if count else True

    def _revise(self) -> None:
        self._summary = self._summary.replace(revised=self._transaction.number)


def recentred(space: VectorSpace | None, vectors: Floats) -> VectorSpace:
    """The space with these unit vectors added to it."""
    zero = np.zeros(vectors.shape[1])
    space = space or VectorSpace(total=zero, count=0, centre=zero, version=0)
    space = space.replace(total=space.total + vectors.sum(0), count=space.count + len(vectors))
    mean = space.total / (space.count + CENTRE_PRIOR)
    if not space.version or np.linalg.norm(mean - space.centre) > CENTRE_DRIFT * np.sqrt(1 - mean @ mean):
        space = space.replace(centre=mean.astype(np.float32), version=space.version + 1)
    return space
