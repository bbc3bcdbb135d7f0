"""The library partition's other events: dead letters, imports, the holdout's share, and the first token."""

from stream_app.core.records import Record


class DeadLetter(Record, frozen=True, kw_only=True, tag="refused", omit_defaults=True):
    """A dead letter. `id` says where it came from. An `acknowledged` one is kept however many there are."""

    id: str
    content: bytes
    cause: str
    time: int
    acknowledged: bool = False


class DeadLetterDropped(Record, frozen=True, kw_only=True, tag="letter_dropped"):
    id: str


DeadLetterEvent = DeadLetter | DeadLetterDropped


class FileImported(Record, frozen=True, kw_only=True, tag="import"):
    """An import of the file with this digest. Its rows without a time take that of the first import."""

    digest: str
    time: int


class HoldoutSet(Record, frozen=True, kw_only=True, tag="holdout"):
    """A new share of users to hold out. 0 stops the comparison, and the share that is running changes nothing."""

    share: float


class TokensInUse(Record, frozen=True, kw_only=True, tag="tokens_in_use"):
    """The first sign of a user's token. From then on, what all share moves in the steps of `core.privacy`."""
