"""The index of the images that have a tag or lie in a folder, in a few bytes for each."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from stream_app.core.arrays import Keys, Mask, grown
from stream_app.core.records import Record

Numbers = NDArray[np.int32]


class TagIndex:
    """An inverted index of tags and folders.

    A tag's list only grows. It holds pairs of an image and the edition of that image's tags that it was in.
    """

    class Contents(Record, frozen=True):
        """A tag index as a snapshot holds it."""

        tagged: dict[str, bytes]
        editions: Numbers
        folders: list[str]
        folder_of: Numbers

    def __init__(self) -> None:
        self._tagged: dict[str, array[int]] = defaultdict(partial(array, "i"))
        self._editions: Numbers = np.zeros(0, np.int32)
        self._folders: dict[str, int] = {}
        self._folder_of: Numbers = np.zeros(0, np.int32)

    def put(self, keys: Keys, images: Sequence[tuple[str, tuple[str, ...]]]) -> None:
        """Takes each image's id and tags."""
        size = int(keys.max(initial=0)) + 1
        folders = self._folders
        self._editions = grown(self._editions, size)
        self._folder_of = grown(self._folder_of, size)
        self._folder_of[keys] = [folders.setdefault(id_[: id_.rfind("/") + 1], len(folders)) for id_, _ in images]
        self._editions[keys] += 1
        for key, edition, (_, tags) in zip(keys.tolist(), self._editions[keys].tolist(), images, strict=True):
            for tag in tags:
                self._tagged[tag].extend((key, edition))

    def with_tag(self, tag: str, size: int) -> Mask:
        keys, editions = np.array(self._tagged.get(tag, ()), np.int32).reshape(-1, 2).T
        mask = np.zeros(len(self._editions), bool)
        mask[keys[editions == self._editions[keys]]] = True
        return mask[:size]

    def in_folder(self, folder: str, size: int) -> Mask:
        """Which images lie in the folder, or in any folder below it."""
        prefix = folder.rstrip("/") + "/"
        matching = np.fromiter((each.startswith(prefix) for each in self._folders), bool, len(self._folders))
        return matching[self._folder_of[:size]]

    def contents(self) -> Contents:
        tagged = {tag: pairs.tobytes() for tag, pairs in self._tagged.items()}
        return self.Contents(tagged, self._editions.copy(), list(self._folders), self._folder_of.copy())

    def restore(self, contents: Contents) -> None:
        self._tagged.update((tag, array("i", pairs)) for tag, pairs in contents.tagged.items())
        self._folders = {folder: number for number, folder in enumerate(contents.folders)}
        self._editions = contents.editions
        self._folder_of = contents.folder_of
