"""The passing of a photo's being hidden or deleted to a copy of it that appears, as when a sync tool moves it."""

import math
from collections.abc import Iterable
from pathlib import Path

from stream_app.core.events import ImageDeleted, ImageLabelled
from stream_app.core.versions import just_now
from stream_app.photos.indexed_files import IndexedFiles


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
