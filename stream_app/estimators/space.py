"""An estimator's images, as both models see them."""

import copy
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from stream_app.core.arrays import Floats, Keys, Mask, unit
from stream_app.models.retrieval.parameters import QueryKind
from stream_app.models.retrieval.space import CENTRE_PRIOR, Ranking

Images = Mapping[Any, ArrayLike] | ArrayLike
"""Vectors by id, or a matrix whose row numbers are the ids."""


class ImageSpace:
    """A `TasteSpace` and a `SearchSpace` over a fixed set of images. Every search is an exact scan."""

    def __init__(self, images: Images) -> None:
        vectors = np.array([*images.values()] if isinstance(images, Mapping) else images, np.float32)
        if vectors.ndim != 2 or not vectors.size or not np.isfinite(vectors).all():
            raise ValueError("images: give a matrix of finite numbers with a row for each image, or a dict of its rows")
        vectors = unit(vectors)
        self.ids: list[Hashable] = [*(images if isinstance(images, Mapping) else range(len(vectors)))]
        self.centre: Floats = vectors.sum(0) / (len(vectors) + CENTRE_PRIOR)
        self._keys = {id_: key for key, id_ in enumerate(self.ids)}
        self._features = unit(vectors - self.centre)
        self._live = np.ones(len(vectors), bool)

    def keys(self, ids: Iterable[Hashable]) -> list[int]:
        try:
            return [self._keys[id_] for id_ in ids]
        except KeyError as error:
            raise ValueError(f"{error} is not among the images; give its vector in `images`") from None

    def without(self, keys: Collection[int]) -> Self:
        """The space in which these images are no results."""
        narrowed = copy.copy(self)
        narrowed._live = ~np.isin(np.arange(len(self.ids)), list(keys))
        return narrowed

    def live(self, keys: Keys) -> Mask:
        return self._live[keys]

    def candidates(self, direction: Floats, count: int, kind: QueryKind = "image") -> Keys:
        keys = np.flatnonzero(self._live)
        return np.sort(Ranking(keys, (self._features @ direction.astype(np.float32))[keys]).best(count).images)

    def search_features(self, keys: Keys) -> Floats:
        return self._features[keys]

    def search_projections(self, keys: Keys, direction: Floats) -> Floats:
        return self._features[keys] @ direction

    def taste_features(self, keys: Keys, centre: Floats) -> Floats:
        return self._features[keys]

    def taste_projections(self, keys: Keys, centre: Floats, directions: Floats) -> Floats:
        return self._features[keys] @ directions
