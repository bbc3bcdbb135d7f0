"""What the processes print: log lines and progress bars, on standard error."""

import json
import logging
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

REPORT_EVERY = 10

Item = TypeVar("Item")

request_id = ContextVar[str | None]("request_id", default=None)

_console = Console(stderr=True)
_drawing = threading.Lock()
_logger = logging.getLogger(__name__)


class _AboveTheBar(logging.Handler):
    """A log handler that prints above the progress bars, and takes nothing in a message as markup."""

    def emit(self, record: logging.LogRecord) -> None:
        line = self.format(record) + (f" (request {request_id.get()})" if request_id.get() else "")
        with suppress(OSError):  # A log on a full disk must not end the thread that reports it.
            _console.out(printable(line, keep="\n"), highlight=False)


class _AsJson(logging.Formatter):
    """A log formatter that writes one JSON object to a line, with the record's `fields` added."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            "request": request_id.get(),
            "traceback": self.formatException(record.exc_info) if record.exc_info else None,
        }
        return json.dumps({name: value for name, value in line.items() if value} | getattr(record, "fields", {}))


def printable(text: str, keep: str = "") -> str:
    r"""The text with its control characters escaped, but for those in `keep`.

    >>> print(printable("é\x1b[2J\n"))
    é\x1b[2J\n
    """
    return "".join(each if each.isprintable() or each in keep else repr(each)[1:-1] for each in text)


def start_logging(structured: bool = False) -> None:
    """Sets up logging to standard error. A `structured` log is JSON, and has a line for each request."""
    handler = logging.StreamHandler() if structured else _AboveTheBar()
    handler.setFormatter(_AsJson() if structured else logging.Formatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("eyeful.requests").setLevel(logging.INFO if structured else logging.WARNING)
    for package in ("stream_app", "workers"):
        logging.getLogger(package).setLevel(logging.INFO)
    # These repeat a lost connection many times a second. The loops that use them report it once.
    for package in ("aiokafka", "faust", "mode"):
        logging.getLogger(package).setLevel(logging.CRITICAL)


class Bar:
    """A progress bar. Where there is no terminal, it logs a line now and then."""

    def __init__(self, progress: Progress, title: str, total: int | None) -> None:
        self._progress = progress
        self._title = title
        self._total = total
        self._done = 0
        self._task = progress.add_task(title, total=total)
        self._reported = time.monotonic()

    def advance(self, steps: int = 1) -> None:
        """Counts so many steps as done."""
        self._done += steps
        self._progress.update(self._task, completed=self._done, total=self._total)
        if not _console.is_terminal and time.monotonic() - self._reported > REPORT_EVERY:
            self._reported = time.monotonic()
            _logger.info("%s: %d%s", self._title, self._done, f" of {self._total}" if self._total else "")

    def counting(self, items: Iterable[Item]) -> Iterator[Item]:
        """Passes the items on, and advances by them."""
        for count, item in enumerate(items, 1):
            yield item
            if count % 1000 == 0:
                self.advance(1000)

    def set_remaining(self, steps: int) -> None:
        """Sets how many steps are left, for work whose total is not known."""
        self._total = max(self._total or 0, self._done + steps)
        self.advance(self._total - steps - self._done)


@contextmanager
def progress_bar(title: str, total: int | None = None) -> Iterator[Bar]:
    """A bar that lasts as long as the block. Only one is drawn at a time, so a command's hides the indexer's."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    drawn = _console.is_terminal and _drawing.acquire(blocking=False)
    try:
        with Progress(*columns, console=_console, transient=True, disable=not drawn, redirect_stdout=False) as progress:
            yield Bar(progress, title, total)
    finally:
        if drawn:
            _drawing.release()
