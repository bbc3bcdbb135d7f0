"""The threads of a process: each runs one loop, which starts afresh whenever it fails."""

import logging
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Self

from stream_app.core.errors import EyefulError, FencedError, SetupError

RETRY = 1.0  # seconds before a failed loop starts again

logger = logging.getLogger(__name__)


class StopToken(threading.Event):
    """The signal that tells a loop to end, and the loop's health.

    `failure` holds the last error until the loop has completed a round again.
    """

    failure: str | None = None
    rounds = 0

    def running(self) -> bool:
        """Whether the loop should go on. A loop asks before each round, which is how rounds are counted."""
        if self.rounds:
            self.failure = None
        self.rounds += 1
        return not self.is_set()


Loop = Callable[[StopToken], None]


class Supervisor:
    """The owner of a process's loops. It runs each on a thread, and restarts one that fails.

    A `SetupError` needs an operator, so it ends the process: it is raised again when the `with` block ends.
    """

    def __init__(self) -> None:
        self.on_fatal: Callable[[], None] = lambda: None
        self.fatal: SetupError | None = None
        self._running: dict[str, tuple[StopToken, threading.Thread]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._running:  # A loop may start others until it has ended itself.
            self.stop(list(self._running))
        if self.fatal:
            raise self.fatal

    def start(self, loops: Mapping[str, Loop]) -> None:
        """Starts each loop, unless one of its name is running."""
        for name, loop in loops.items():
            if name not in self._running:
                stop = StopToken()
                thread = threading.Thread(
                    target=self._run_with_restarts, args=(name, loop, stop), name=name, daemon=True
                )
                thread.start()
                self._running[name] = stop, thread

    def stop(self, names: Iterable[str]) -> None:
        """Stops the named loops, and waits for them to end."""
        removed = [self._running.pop(name, None) for name in names]
        ending = [each for each in removed if each]
        for stop, _ in ending:
            stop.set()
        for _, thread in ending:
            thread.join()

    def failures(self) -> dict[str, str]:
        """The error of each loop that is failing, by the loop's name."""
        return {name: stop.failure for name, (stop, _) in list(self._running.items()) if stop.failure}

    def _run_with_restarts(self, name: str, loop: Loop, stop: StopToken) -> None:
        while not stop.is_set():
            try:
                loop(stop)
                return
            except SetupError as error:
                self.fatal = self.fatal or error
                stop.failure = str(error)
                self.on_fatal()
                return
            except Exception as error:
                if str(error) != stop.failure:
                    level = logging.WARNING if isinstance(error, FencedError) else logging.ERROR
                    unexpected = not isinstance(error, EyefulError)
                    logger.log(level, "The %s failed, and starts again: %s", name, error, exc_info=unexpected)
                stop.failure = str(error) or type(error).__name__
                stop.rounds = 0
                stop.wait(RETRY)
