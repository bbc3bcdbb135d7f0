"""The settings that a library was made with."""

from stream_app.core.records import Record
from stream_app.core.scale import Scale
from stream_app.storage.table import Table

FORMAT = 3


class Settings(Record, frozen=True, kw_only=True):
    """What a library is made with. Its vectors are in the space named after its encoder.

    If `split` is not 0, search takes so many of a vector's numbers and taste the rest, each half of one length.
    """

    format: int
    encoder: str
    scale: Scale
    partitions: int
    secret: bytes
    transport: str
    split: int = 0


SETTINGS: Table[int, Settings] = Table("settings", Settings)
SWITCHING: Table[int, str] = Table("switching", str)  # the new encoder, until the images are marked for it
