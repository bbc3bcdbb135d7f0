"""The array types that the models share, and the few operations that all of them need."""

from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Keys = NDArray[np.int64]
Mask = NDArray[np.bool_]

Item = TypeVar("Item", bound=np.generic)


def squared_lengths(vectors: Floats) -> Floats:
    lengths: Floats = np.vecdot(vectors, vectors)
    return lengths


def distinct(keys: Keys) -> Keys:
    """The keys in order, each once. `np.unique` is several times slower on a few hundred.

    >>> distinct(np.array([3, 1, 3])).tolist()
    [1, 3]
    """
    keys = np.sort(keys)
    return np.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]])


def is_among(keys: Keys, others: Keys) -> Mask:
    """What `np.isin` gives, in a fraction of its time on a few hundred.

    >>> is_among(np.array([3, 1]), np.array([5, 3])).tolist()
    [True, False]
    """
    if not len(others):
        return np.zeros(len(keys), bool)
    others = np.sort(others)
    found: Mask = others.take(others.searchsorted(keys), mode="clip") == keys
    return found


def other_than(others: Keys, keys: Keys) -> Keys:
    """The keys that are not among the others, in order and each once."""
    return distinct(keys[~is_among(keys, others)])


def unit(vectors: Floats) -> Floats:
    """Scales the last axis to length 1, and leaves a zero vector as it is.

    >>> unit(np.array([[3.0, 4.0], [0.0, 0.0]])).tolist()
    [[0.6, 0.8], [0.0, 0.0]]
    """
    lengths = np.sqrt(squared_lengths(vectors))[..., None]
    scaled: Floats = vectors / np.where(lengths > 0, lengths, 1)
    return scaled


def grown(array: NDArray[Item], rows: int) -> NDArray[Item]:
    """`array` itself if it has `rows` rows, or else a copy padded with zeros to at least twice its length."""
    if rows <= len(array):
        return array
    larger = np.zeros((max(rows, 2 * len(array)), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


def blocks(keys: Keys, size: int = 4096) -> Iterator[Keys]:
    """Few enough keys at a time that their vectors fit in the processor's cache."""
    return (keys[start : start + size] for start in range(0, len(keys), size))
