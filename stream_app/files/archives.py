"""The file that `eyeful export` writes: a zip of a header, the facts as JSON Lines, and the uploads."""

import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import msgspec

from stream_app.errors import InvalidInputError
from stream_app.records import Record

FORMAT = 1
HEADER, FACTS, UPLOADS = "library.json", "facts.jsonl", "uploads/"
END = b'{"type":"end"}'  # The service sends it after the last fact.


class Header(Record, frozen=True):
    format: int
    encoder: str
    scale: str
    facts: int


class _Upload(Record, frozen=True):
    upload: str | None = None


def write_archive(
    file: BinaryIO, encoder: str, scale: str, facts: Iterable[bytes], upload: Callable[[str], bytes | None]
) -> Header:
    uploads, count, upload_of = {}, 0, msgspec.json.Decoder(_Upload).decode
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(FACTS, "w", force_zip64=True) as lines:
            for line in facts:
                lines.write(line + b"\n")
                uploads[upload_of(line).upload], count = True, count + 1
        for digest in filter(None, uploads):
            if content := upload(digest):
                archive.writestr(UPLOADS + digest, content, zipfile.ZIP_STORED)
        header = Header(FORMAT, encoder, scale, count)
        archive.writestr(HEADER, msgspec.json.encode(header))
    return header


class Archive:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.header = msgspec.json.decode(archive.read(HEADER), type=Header)

    def facts(self) -> Iterator[bytes]:
        with self._archive.open(FACTS) as lines:
            yield from lines

    def uploads(self) -> Iterator[bytes]:
        return (self._archive.read(each) for each in self._archive.infolist() if _is_upload(each))


def is_archive(path: Path) -> bool:
    """By its name or, as a backup may be called anything, by its content."""
    if path.suffix.lower() in (".zip", ".eyeful"):
        return True
    try:
        with zipfile.ZipFile(path) as archive:
            return HEADER in archive.namelist()
    except (zipfile.BadZipFile, OSError):
        return False


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    """Checks every byte first, so that a damaged archive restores nothing."""
    try:
        with zipfile.ZipFile(path) as file:
            archive = Archive(file)
            if archive.header.format > FORMAT:
                raise InvalidInputError(f"{path}: it has format {archive.header.format}; upgrade Eyeful")
            if file.testzip() or sum(1 for _ in archive.facts()) != archive.header.facts:
                raise zipfile.BadZipFile
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, msgspec.DecodeError) as error:
        raise InvalidInputError(f"{path}: it is damaged, cut short, or not from `eyeful export`") from error


def _is_upload(entry: zipfile.ZipInfo) -> bool:
    return entry.filename.startswith(UPLOADS) and not entry.is_dir()
