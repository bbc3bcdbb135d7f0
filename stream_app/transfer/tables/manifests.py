"""Tables that list images: a manifest of their files, and their class labels or queries."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, Unpack

from stream_app.transfer.tables.reading import IMAGE, UNNAMED, BadRow, Heading, Options, read_table

_ID = Heading("id", aliases=("image", "image id", "photo id", "item id", "key"))
_PATH = Heading(
    "path", aliases=("file", "file name", "file path", "image path", "location"), optional=True, sparse=True
)
_URL = Heading("url", aliases=("image url", "uri", "link", "src"), optional=True, sparse=True)
MANIFEST_COLUMNS = (_ID, _PATH, _URL)


class Listed(NamedTuple):
    """An image in a manifest. `place` is its path or its URL."""

    id: str
    place: str

    @property
    def is_url(self) -> bool:
        return self.place.lower().startswith(("http://", "https://"))


def read_manifest(
    path: Path, columns: Mapping[str, str] = UNNAMED, **options: Unpack[Options]
) -> Iterator[Listed | BadRow]:
    """The manifest's images, each once. A relative path starts from the manifest's folder."""
    places: dict[str, str] = {}
    for row in read_table(path, MANIFEST_COLUMNS, columns, **options):
        if isinstance(row, BadRow):
            yield row
            continue
        id_, file, url = row.values
        listed = Listed(id_, file or url or "")
        if not listed.place:
            yield BadRow(row.line, "it has no path and no url; fill one in, or name its column with --columns")
        elif not listed.is_url and "://" in listed.place:
            yield BadRow(row.line, "only http and https are fetched; give such a URL, or a path")
        elif id_ not in places:
            places[id_] = listed.place
            yield listed if listed.is_url else Listed(id_, str(path.resolve().parent / Path(listed.place).expanduser()))
        elif places[id_] != listed.place:
            yield BadRow(row.line, f"the id {id_!r} is also another image's; give each its own")


_COLUMNS = (
    IMAGE._replace(aliases=(*IMAGE.aliases, "id")),
    Heading("label", aliases=("class", "class name", "category", "tag"), optional=True, sparse=True),
    Heading("query", aliases=("caption", "description", "text", "words"), optional=True, sparse=True),
)


class LabelRow(NamedTuple):
    """An image with its class or, if the table has none, with a query that it is right for."""

    line: int
    image: str
    label: str
    is_query: bool = False


def read_labels(
    path: Path, columns: Mapping[str, str] = UNNAMED, **options: Unpack[Options]
) -> Iterator[LabelRow | BadRow]:
    for row in read_table(path, _COLUMNS, columns, **options):
        if isinstance(row, BadRow):
            yield row
            continue
        image, label, query = row.values
        if label or query:
            yield LabelRow(row.line, image, label or query, is_query=not label)
        else:
            yield BadRow(row.line, "it has no label and no query; fill one in, or name its column with --columns")
