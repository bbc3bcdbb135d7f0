"""What an answer does with its images' fields: counts their values, sorts by one, or brings some along."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import TypeVar

import msgspec
import numpy as np

from stream_app.catalog.field_index import own_fields
from stream_app.catalog.replica import Replica
from stream_app.catalog.tables import IMAGES, Image
from stream_app.core import clock
from stream_app.core.arrays import Floats, Keys
from stream_app.core.fields import Value
from stream_app.core.spelling import composed
from stream_app.ranking.results import Result

MOST_VALUES = 100  # of one facet

AnyResult = TypeVar("AnyResult", bound=Result)


def facet(replica: Replica, name: str, images: Keys) -> dict[str, int]:
    """How many of the images have each of a field's commonest values. Dates count by the day."""
    with replica.lock.read_lock():
        if name == "folder":
            sizes = replica.catalog.fields.folder_sizes(images)
            return dict(Counter({each[:-1]: size for each, size in sizes.items() if each}).most_common(MOST_VALUES))
        listed, single = replica.catalog.fields.counts(name, images, MOST_VALUES)
    counts = Counter(listed)
    # The replica holds a text as a digest, so one image that has it is read.
    rows = IMAGES.read(replica.library.store, [example for _, example, _ in single])
    for kind, example, count in single:
        if kind == "date":
            day = replica.catalog.fields.dates(name, np.array([example]))[0].astype("int64").astype("datetime64[us]")
            counts[str(day.astype("datetime64[D]"))] += count
        elif (value := _values(rows[example]).get(composed(name))) is not None:
            text = composed(value) if isinstance(value, str) else msgspec.json.encode(value).decode().removesuffix(".0")
            counts[text] += count
    return dict(counts.most_common(MOST_VALUES))


def sort_scores(replica: Replica, sort: str, images: Keys) -> Floats:
    """Scores that put images in the order of "price" or "-price". Those without the field come last either way."""
    with replica.lock.read_lock():
        values = replica.catalog.fields.sortable(sort.removeprefix("-"), images)
    return np.nan_to_num(values if sort.startswith("-") else -values, nan=-np.inf)


def with_fields(replica: Replica, results: Sequence[AnyResult], names: Collection[str]) -> list[AnyResult]:
    """The results, each with those of the named fields that its image has."""
    keys = [replica.catalog.keys.get(each.image, -1) for each in results]
    rows = IMAGES.read(replica.library.store, {*keys} - {-1})
    held = (_values(rows[key]) if key in rows else {} for key in keys)
    return [
        result.replace(fields={name: own[composed(name)] for name in names if composed(name) in own})
        for result, own in zip(results, held, strict=True)
    ]


def _values(image: Image) -> dict[str, Value]:
    """An image's own fields, and the built-in ones that its row holds."""
    values: dict[str, Value] = {"tags": list(image.labels.tags), "added": clock.to_datetime(image.added).isoformat()}
    if folder := image.id.rpartition("/")[0]:
        values["folder"] = folder
    if image.shot and image.shot.camera:
        values["camera"] = image.shot.camera
    if image.shot and image.shot.taken is not None:
        values["taken"] = clock.to_datetime(round(image.shot.taken * clock.SECOND)).replace(tzinfo=None).isoformat()
    return values | own_fields(image.labels)
