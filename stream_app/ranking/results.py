"""An image in an answer."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from stream_app.catalog.catalog import Catalog
from stream_app.core.fields import Value
from stream_app.core.records import Record


class Result(Record, frozen=True, kw_only=True, omit_defaults=True):
    """An image in an answer. `aspect` is width over height, for an image whose pixels the library has.

    A search's result has a `relevance` from 0 to 1, and the ids of the near `copies` that are folded into it.
    `fields` are those that the request asked to `include`.
    """

    image: str
    aspect: float | None = None
    relevance: float | None = None
    copies: list[str] = []
    fields: dict[str, Value] | None = None


def named(catalog: Catalog, keys: Sequence[int]) -> Iterator[tuple[str, float | None]]:
    """Each image's id and aspect."""
    aspects = catalog.aspects(np.array(keys, np.int64)).tolist()
    return ((catalog.ids[key], aspect or None) for key, aspect in zip(keys, aspects, strict=True))


def results(catalog: Catalog, ids: Iterable[str]) -> list[Result]:
    return [Result(image=id_, aspect=catalog.aspect(id_)) for id_ in ids]
