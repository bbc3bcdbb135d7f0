"""The embedded setting: the log and the store in a data folder that one process holds."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from stream_app.errors import SetupError
from stream_app.storage.log import Log
from stream_app.storage.sqlite_log import SqliteLog
from stream_app.storage.sqlite_store import SqliteStore
from stream_app.storage.store import Store


@contextmanager
def embedded(data: Path) -> Iterator[tuple[Log, Store]]:
    with ExitStack() as stack:
        try:
            data.mkdir(mode=0o700, parents=True, exist_ok=True)
            stack.enter_context(FileLock(data / "lock", timeout=0))
        except Timeout:
            raise SetupError(
                f"the library in {data} is open in another process; stop that one, or start another with --data"
            ) from None
        except OSError as error:
            raise SetupError(f"{data} cannot hold a library: {error.strerror}; choose another --data") from error
        yield stack.enter_context(closing(SqliteLog(data))), stack.enter_context(closing(SqliteStore(data)))
