"""Atomic writes: a file is written as a draft and then renamed, so that no reader sees a part of it."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO


@contextmanager
def open_atomically(
    path: Path, *, draft: Path | None = None, permissions: int = 0o666, sync: bool = True
) -> Iterator[BinaryIO]:
    """A new file that replaces `path` when the block ends, or is removed if the block fails.

    The default `draft` has a fixed name, so the next write clears what a crash left. Writers that may run at the same
    time each need a `unique_draft`. `sync` makes the content durable; `disk.sync_folder` does that for the name.
    """
    draft = draft or path.with_name(f"{path.name}.partial")
    draft.unlink(missing_ok=True)
    try:
        with open(draft, "x+b", opener=partial(os.open, mode=permissions)) as file:
            yield file
            if sync:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    except BaseException:
        with suppress(OSError):  # The first error is the one to report.
            draft.unlink()
        raise


def write_atomically(path: Path, content: bytes, *, draft: Path | None = None, sync: bool = True) -> None:
    with open_atomically(path, draft=draft, sync=sync) as file:
        file.write(content)


def unique_draft(folder: Path) -> Path:
    """A name in `folder` that no other writer uses."""
    return folder / f".{uuid.uuid4().hex}.partial"
