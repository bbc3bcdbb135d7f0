"""The threads of a process: each runs one loop, which starts afresh whenever it fails."""

import logging
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Self

from stream_app.core.errors import EyefulError, FencedError, SetupError

RETRY = 1.0

logger = logging.getLogger(__name__)


class Shift(threading.Event):
    """It is set when its loop must end. `failure` stands from an error until the loop has done a round again."""

    failure: str | None = None
    rounds = 0

    def goes_on(self) -> bool:
        """A loop asks this before each round."""
        if self.rounds:
            self.failure = None
        self.rounds += 1
        return not self.is_set()


Loop = Callable[[Shift], None]


class Crew:
    """A `SetupError` needs an operator, so it ends the process: it is raised again when the crew is left."""

    def __init__(self) -> None:
        self.on_fatal: Callable[[], None] = lambda: None
        self.fatal: SetupError | None = None
        self._shifts: dict[str, tuple[Shift, threading.Thread]] = {}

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
                shift = Shift()
                thread = threading.Thread(target=self._persist, args=(name, loop, shift), name=name, daemon=True)
                thread.start()
                self._shifts[name] = shift, thread

    def stop(self, names: Iterable[str]) -> None:
        ending = [each for name in names if (each := self._shifts.pop(name, None))]
        for shift, _ in ending:
            shift.set()
        for _, thread in ending:
            thread.join()

    def failures(self) -> dict[str, str]:
        return {name: shift.failure for name, (shift, _) in list(self._shifts.items()) if shift.failure}

    def _persist(self, name: str, loop: Loop, shift: Shift) -> None:
        while not shift.is_set():
            try:
                loop(shift)
                return
            except SetupError as error:
                self.fatal, shift.failure = self.fatal or error, str(error)
                self.on_fatal()
                return
            except Exception as error:
                if str(error) != shift.failure:
                    level = logging.WARNING if isinstance(error, FencedError) else logging.ERROR
                    unexpected = not isinstance(error, EyefulError)
                    logger.log(level, "The %s failed, and starts again: %s", name, error, exc_info=unexpected)
                shift.failure, shift.rounds = str(error) or type(error).__name__, 0
                shift.wait(RETRY)
