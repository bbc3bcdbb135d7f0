"""The structures that hold one field of many images. Each answers with a mask of the first `size` keys."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pyroaring import BitMap

from stream_app.core.arrays import Floats, Keys, Mask, grown
from stream_app.core.records import Record

# Up to so many values are each compared with a whole column.
FEW_VALUES = 4


class Column:
    """Numbers by image key, in the order of the keys. Only an image that has had one takes room, and NaN is none."""

    class Contents(Record, frozen=True):
        """A column as a snapshot holds it."""

        keys: Keys
        values: Floats

    def __init__(self, keys: Keys | None = None, values: Floats | None = None) -> None:
        self._keys = np.zeros(0, np.int64) if keys is None else keys
        self._values = np.zeros(0) if values is None else values
        self._rows = len(self._keys)
        self.count = int(np.isfinite(self._values).sum())

    def get(self, keys: Keys) -> Floats:
        places, known = self._places(keys)
        values = np.full(len(keys), np.nan)
        values[known] = self._values[places[known]]
        return values

    def put(self, keys: Keys, values: Floats) -> None:
        """Sets the values of these keys, which are in order."""
        places, known = self._places(keys)
        self.count += int(np.isfinite(values).sum() - np.isfinite(self._values[places[known]]).sum())
        self._values[places[known]] = values[known]
        new = ~known & np.isfinite(values)
        if not new.any():
            return
        # Only the rows after the first new one move, and for new images there are none.
        start = places[new][0]
        end = self._rows + int(new.sum())
        moved_keys = np.insert(self._keys[start : self._rows], places[new] - start, keys[new])
        moved_values = np.insert(self._values[start : self._rows], places[new] - start, values[new])
        self._keys = grown(self._keys, end)
        self._values = grown(self._values, end)
        self._keys[start:end] = moved_keys
        self._values[start:end] = moved_values
        self._rows = end

    def present(self, size: int) -> Mask:
        return self._by_key(np.isfinite(self._values[: self._rows]), size)

    def among(self, wanted: Sequence[float], size: int) -> Mask:
        values = self._values[: self._rows]
        if len(wanted) <= FEW_VALUES:
            return self._by_key(np.isin(values, wanted), size)
        # `np.isin` would sort the whole column. A table of hashes leaves it few rows to look at.
        table = np.zeros(2**16, bool)
        table[_hashes(np.array(wanted))] = True
        found = table.take(_hashes(values))
        rows = np.flatnonzero(found)
        ordered = np.sort(wanted)
        found[rows] = ordered.take(np.searchsorted(ordered, values[rows]), mode="clip") == values[rows]
        return self._by_key(found, size)

    def within(self, ranges: Floats, size: int) -> Mask:
        """Which images have a value in any of the `ranges`, which are (n, 2) and without their upper ends."""
        values = self._values[: self._rows]
        lows, highs = np.sort(ranges.reshape(-1, 2), axis=0).T
        if len(ranges) == 1:
            return self._by_key((values >= lows[0]) & (values < highs[0]), size)
        return self._by_key(np.searchsorted(lows, values, "right") > np.searchsorted(highs, values, "right"), size)

    def contents(self) -> Contents:
        return self.Contents(self._keys[: self._rows].copy(), self._values[: self._rows].copy())

    def _places(self, keys: Keys) -> tuple[Keys, Mask]:
        """The row that each key has or would have, and whether it has one."""
        places = np.searchsorted(self._keys[: self._rows], keys)
        known = places < self._rows
        known[known] = self._keys[places[known]] == keys[known]
        return places, known

    def _by_key(self, found: Mask, size: int) -> Mask:
        rows = np.searchsorted(self._keys[: self._rows], size)
        if rows == size:
            return found[:size]
        mask = np.zeros(size, bool)
        mask[self._keys[:rows]] = found[:rows]
        return mask


class Postings:
    """An inverted index of lists of texts: a bitmap of images for each text."""

    def __init__(self) -> None:
        self._images: dict[str, BitMap] = defaultdict(BitMap)

    def add(self, key: int, texts: Iterable[str]) -> None:
        for text in texts:
            self._images[text].add(key)

    def remove(self, keys: Keys) -> None:
        """Takes these images out. It visits every text, which saves remembering each image's."""
        gone = BitMap(keys.tolist())
        for text in [text for text, images in self._images.items() if images.intersect(gone)]:
            self._images[text] -= gone
            if not self._images[text]:
                del self._images[text]

    def texts_of(self, keys: Keys) -> dict[int, list[str]]:
        """The texts of those of the images that have any. It visits every text, as `remove` does."""
        wanted = BitMap(keys[keys >= 0].tolist())
        found = defaultdict(list)
        for text in [text for text, images in self._images.items() if images.intersect(wanted)]:
            for key in self._images[text] & wanted:
                found[key].append(text)
        return found

    def counts(self, keys: Keys) -> dict[str, int]:
        """How many of the images have each text that any of them has."""
        wanted = BitMap(keys.tolist(), optimize=False)
        return {text: n for text, images in self._images.items() if (n := images.intersection_cardinality(wanted))}

    def holding(self, texts: Iterable[str], size: int) -> Mask:
        images = BitMap.union(BitMap(), *(self._images[text] for text in texts if text in self._images))
        keys = np.frombuffer(images.to_array(), np.uint32)
        mask = np.zeros(size, bool)
        mask[keys[: images.range_cardinality(0, size)]] = True
        return mask

    def contents(self) -> dict[str, bytes]:
        return {text: images.serialize() for text, images in self._images.items()}

    @classmethod
    def restore(cls, contents: Mapping[str, bytes]) -> Self:
        postings = cls()
        postings._images.update((text, BitMap.deserialize(packed)) for text, packed in contents.items())
        return postings


def _hashes(values: Floats) -> NDArray[np.int64]:
    """Sixteen bits for each value. Adding 0 makes -0 and 0 the same."""
    bits = (values + 0.0).view(np.uint64)
    bits *= np.uint64(0x9E3779B97F4A7C15)
    bits >>= np.uint64(48)
    return bits.view(np.int64)
