"""The event of an import."""

from stream_app.core.records import Record


class FileImported(Record, frozen=True, kw_only=True, tag="import"):
    """An import of the file with this digest. Its rows without a time take that of the first import."""

    digest: str
    time: int
