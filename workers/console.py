"""What the processes print: log lines and progress bars, on standard error."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

REPORT_EVERY = 10

_console = Console(stderr=True)
_logger = logging.getLogger(__name__)


class _AboveTheBar(logging.Handler):
    """Prints through the console that draws the bars, and takes nothing in a message as markup."""

    def emit(self, record: logging.LogRecord) -> None:
        _console.out(self.format(record), highlight=False)


def start_logging() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(message)s", handlers=[_AboveTheBar()])
    for package in ("stream_app", "workers"):
        logging.getLogger(package).setLevel(logging.INFO)
    # These repeat a lost connection many times a second. The loops that use them report it once.
    for package in ("aiokafka", "faust", "mode"):
        logging.getLogger(package).setLevel(logging.CRITICAL)


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yields a function that advances the bar. Where there is no terminal, it logs a line now and then."""
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=_console, transient=True, disable=not _console.is_terminal) as bar:
        task, reported = bar.add_task(title, total=total), time.monotonic()

        def advance(steps: int) -> None:
            nonlocal reported
            bar.advance(task, steps)
            if bar.disable and time.monotonic() - reported > REPORT_EVERY:
                reported = time.monotonic()
                _logger.info("%s: %d of %d", title, bar.tasks[0].completed, total)

        yield advance
