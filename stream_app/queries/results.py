"""An image in an answer."""

from collections.abc import Iterable

from stream_app.core.records import Record
from stream_app.replica.catalog import Catalog


class Result(Record, frozen=True, kw_only=True, omit_defaults=True):
    """An image in an answer. `aspect` is width over height, for an image whose pixels the library has."""

    image: str
    aspect: float | None = None


def results(catalog: Catalog, ids: Iterable[str]) -> list[Result]:
    return [Result(image=id_, aspect=catalog.aspect(id_)) for id_ in ids]
