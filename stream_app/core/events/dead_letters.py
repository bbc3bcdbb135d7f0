"""The events of dead letters, which are the events that were refused."""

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
