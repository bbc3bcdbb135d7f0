"""Uploaded image files, kept in a folder under the hash of their content."""

import hashlib
from pathlib import Path

from stream_app.core import disk
from stream_app.core.disk import unique_draft, write_atomically
from stream_app.core.errors import UnavailableError


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def upload_path(folder: Path, name: str) -> Path:
    return folder / name[:2] / name


def save_upload(folder: Path, content: bytes) -> str:
    """Returns the file's digest once the file is durable, so that no event names one that a crash lost."""
    name = digest(content)
    subfolder = upload_path(folder, name).parent
    try:
        subfolder.mkdir(parents=True, exist_ok=True)
        write_atomically(subfolder / name, content, draft=unique_draft(folder))
        for each in (subfolder, folder, folder.parent):
            disk.sync_folder(each)
    except OSError as error:
        raise UnavailableError(f"an upload cannot be saved: {disk.cause_of(error)}") from error
    return name
