"""The model partition's tables, which the M step writes. All are learned."""

from stream_app.core.arrays import Floats
from stream_app.core.records import Record
from stream_app.models.taste.model import Model
from stream_app.storage.table import Table


class Coverage(Record, frozen=True, kw_only=True):
    """By partition, the last commit that the model has seen, and the last that STATISTICS includes."""

    fitted: dict[int, int] = {}
    saved: dict[int, int] = {}


class Errors(Record, frozen=True, kw_only=True):
    """The newest errors of predictions that were made before their ratings were learned, on the standard scale."""

    recent: list[float] = []
    rmse: float | None = None
    tested: int = 0
    drifts: int = 0
    drifted: int | None = None


ERRORS: Table[int, Errors] = Table("errors", Errors)
MODELS: Table[int, Model] = Table("models", Model)
STATISTICS: Table[int, Floats] = Table("statistics", Floats)  # blocks of the images' moments
COVERAGE: Table[int, Coverage] = Table("coverage", Coverage)
