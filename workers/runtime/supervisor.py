"""The threads of a process: each runs one loop, which starts afresh whenever it fails."""

import logging
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Self

from stream_app.core.errors import EyefulError, FencedError, SetupError

RETRY = 1.0

logger = logging.getLogger(__name__)


class StopToken(threading.Event):
    """It is set when its loop must end. `failure` stands from an error until the loop has done a round again."""

    failure: str | None = None
    rounds = 0

    def running(self) -> bool:
        """A loop asks this before each round."""
        if self.rounds:
            self.failure = None
        self.rounds += 1
        return not self.is_set()


Loop = Callable[[StopToken], None]


class Supervisor:
    """A `SetupError` needs an operator, so it ends the process: it is raised again when the crew is left."""

    def __init__(self) -> None:
        self.on_fatal: Callable[[], None] = lambda: None
        self.fatal: SetupError | None = None
        self._shifts: dict[str, tuple[StopToken, threading.Thread]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._shifts:  # A loop may start others until it has ended itself.
            self.stop(list(self._shifts))
        if self.fatal:
            raise self.fatal

    def start(self, loops: Mapping[str, Loop]) -> None:
        for name, loop in loops.items():
            if name not in self._shifts:
                stop = StopToken()
                thread = threading.Thread(target=self._persist, args=(name, loop, stop), name=name, daemon=True)
                thread.start()
                self._shifts[name] = stop, thread

    def stop(self, names: Iterable[str]) -> None:
        ending = [each for name in names if (each := self._shifts.pop(name, None))]
        for stop, _ in ending:
            stop.set()
        for _, thread in ending:
            thread.join()

    def failures(self) -> dict[str, str]:
        return {name: stop.failure for name, (stop, _) in list(self._shifts.items()) if stop.failure}

    def _persist(self, name: str, loop: Loop, stop: StopToken) -> None:
        while not stop.is_set():
            try:
                loop(stop)
                return
            except SetupError as error:
                self.fatal, stop.failure = self.fatal or error, str(error)
                self.on_fatal()
                return
            except Exception as error:
                if str(error) != stop.failure:
                    level = logging.WARNING if isinstance(error, FencedError) else logging.ERROR
                    unexpected = not isinstance(error, EyefulError)
                    logger.log(level, "The %s failed, and starts again: %s", name, error, exc_info=unexpected)
                stop.failure, stop.rounds = str(error) or type(error).__name__, 0
                stop.wait(RETRY)
