"""The requests that wait for events to be learned, and the signal that wakes them."""

import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager


class Signal:
    """Something that happens again and again.

    >>> signal = Signal()
    >>> waiting = signal.next
    >>> signal.send()
    >>> waiting.done(), signal.next.done()
    (True, False)
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.next = self._unsent()

    def send(self) -> None:
        with self._lock:
            sent, self.next = self.next, self._unsent()
        sent.set_result(None)

    @staticmethod
    def _unsent() -> Future[None]:
        future = Future[None]()
        future.set_running_or_notify_cancel()  # One waiter who gives up must not cancel it for the others.
        return future


class Waiters:
    """The offsets that requests wait for, by partition: this process's, and those of others that it is told of."""

    def __init__(self) -> None:
        self._receipts: dict[object, Mapping[int, int]] = {}
        self._elsewhere: dict[int, int] = {}
        self._arrived = threading.Condition()

    @contextmanager
    def waiting_for(self, receipt: Mapping[int, int]) -> Iterator[None]:
        mark = object()
        with self._arrived:
            self._receipts[mark] = receipt
            self._arrived.notify_all()
        try:
            yield
        finally:
            del self._receipts[mark]

    def note_elsewhere(self, partition: int, offset: int) -> None:
        with self._arrived:
            self._elsewhere[partition] = offset
            self._arrived.notify_all()

    def any_beyond(self, partition: int, offset: int) -> bool:
        receipts = self._elsewhere, *self._receipts.copy().values()
        return any(receipt.get(partition, 0) > offset for receipt in receipts)

    def sleep(self, seconds: float, partition: int | None = None, offset: int = 0) -> None:
        """Sleeps for so long, or until someone waits: for anything, or for more than this offset of a partition."""
        with self._arrived:
            self._arrived.wait_for(
                lambda: self._receipts if partition is None else self.any_beyond(partition, offset), seconds
            )
