"""The file that `eyeful export` writes: a zip of a header, the facts as JSON Lines, and the uploads."""

import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import msgspec

from stream_app.core.errors import InvalidInputError, NotFoundError
from stream_app.core.records import Record
from stream_app.images.uploads import digest
from stream_app.migration.events import upgraded_facts
from stream_app.storage.store import FORMAT

HEADER, FACTS, UPLOADS = "library.json", "facts.jsonl", "uploads/"
END = b'{"type":"end"}'  # The service sends it after the last fact.


class Header(Record, frozen=True):
    format: int
    encoder: str
    scale: str
    facts: int


class _Image(Record, frozen=True):
    """What is read of any fact, to find the uploaded files."""

    id: str = ""
    upload: str | None = None


_image_of = msgspec.json.Decoder(_Image).decode


def write_archive(
    file: BinaryIO, encoder: str, scale: str, facts: Iterable[bytes], upload: Callable[[str], bytes | None]
) -> Header:
    """Writes an archive of these facts and of the uploads that they name.

    `upload` gives the file with a digest, or `None` if it is missing, which is an error.
    """
    uploads = {}
    count = 0
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(FACTS, "w", force_zip64=True) as lines:
            for line in facts:
                lines.write(line + b"\n")
                count += 1
                if (image := _image_of(line)).upload:
                    uploads[image.upload] = image.id
        missing = []
        for name, id_ in uploads.items():
            if (content := upload(name)) is not None and digest(content) == name:
                archive.writestr(UPLOADS + name, content, zipfile.ZIP_STORED)
            else:
                missing.append(id_)
        if missing:
            raise NotFoundError(
                f"no archive was written, since {len(missing):,} of {len(uploads):,} uploaded files are missing or "
                f"damaged, such as that of {missing[0]!r}; export with the --data folder that holds them, "
                "or upload or delete those images"
            )
        header = Header(FORMAT, encoder, scale, count)
        archive.writestr(HEADER, msgspec.json.encode(header))
    return header


class Archive:
    """An open archive.

    `lacking` has the ids of the images whose uploads it does not hold, as one of format 1 may not.
    """

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.header = msgspec.json.decode(archive.read(HEADER), type=Header)
        self._uploads = {name.removeprefix(UPLOADS) for name in archive.namelist() if name.startswith(UPLOADS)} - {""}
        self.lacking: list[str] = []

    def check(self) -> bool:
        """Reads every byte, and tells whether it is whole."""
        count = 0
        for image in map(_image_of, self._lines()):
            count += 1
            if image.upload and image.upload not in self._uploads:
                self.lacking.append(image.id)
        are_sound = all(digest(self._archive.read(UPLOADS + name)) == name for name in self._uploads)
        return are_sound and count == self.header.facts and (self.header.format == 1 or not self.lacking)

    def facts(self) -> Iterator[bytes]:
        """The facts, one line of JSON each. An image whose upload is lacking comes as its vector alone."""
        for line in self._lines() if self.header.format == FORMAT else upgraded_facts(self._lines()):
            if self.lacking and (upload := _image_of(line).upload) and upload not in self._uploads:
                line = msgspec.json.encode(msgspec.json.decode(line) | {"upload": None})
            yield line

    def uploads(self) -> Iterator[bytes]:
        return (self._archive.read(UPLOADS + name) for name in self._uploads)

    def _lines(self) -> Iterator[bytes]:
        with self._archive.open(FACTS) as lines:
            yield from lines


def is_archive(path: Path) -> bool:
    """Whether a file is an archive, by its name or, as a backup may be called anything, by its content."""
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
            if not archive.check():
                raise zipfile.BadZipFile
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, msgspec.DecodeError) as error:
        raise InvalidInputError(f"{path}: it is damaged, cut short, or not from `eyeful export`") from error
