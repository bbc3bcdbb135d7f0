"""Which images have a tag, or lie in a folder, in a few bytes for each."""

from array import array
from collections import defaultdict
from functools import partial

import numpy as np
from numpy.typing import NDArray

from stream_app.arrays import Mask, grown


class Shelves:
    """A tag's list only grows. It holds pairs of an image and the edition of that image's tags that it was in."""

    def __init__(self) -> None:
        self._tagged: dict[str, array[int]] = defaultdict(partial(array, "i"))
        self._editions: NDArray[np.int32] = np.zeros(0, np.int32)
        self._folders: dict[str, int] = {}
        self._folder_of: NDArray[np.int32] = np.zeros(0, np.int32)

    def put(self, key: int, id_: str, tags: tuple[str, ...]) -> None:
        self._editions, self._folder_of = grown(self._editions, key + 1), grown(self._folder_of, key + 1)
        self._folder_of[key] = self._folders.setdefault(id_[: id_.rfind("/") + 1], len(self._folders))
        self._editions[key] = edition = int(self._editions[key]) + 1
        for tag in tags:
            self._tagged[tag].extend((key, edition))

    def with_tag(self, tag: str, size: int) -> Mask:
        keys, editions = np.array(self._tagged.get(tag, ()), np.int32).reshape(-1, 2).T
        mask = np.zeros(len(self._editions), bool)
        mask[keys[editions == self._editions[keys]]] = True
        return mask[:size]

    def in_folder(self, folder: str, size: int) -> Mask:
        """In it, or in any folder below it."""
        prefix = folder.rstrip("/") + "/"
        matching = np.fromiter((each.startswith(prefix) for each in self._folders), bool, len(self._folders))
        return matching[self._folder_of[:size]]
