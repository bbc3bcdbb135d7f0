"""Restoring an archive. All of it is checked and staged before any of it is in the library."""

import logging
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from eyeful import Client, EyefulError, InvalidInputError
from stream_app.core.scale import Scale
from stream_app.transfer.archive_file import Archive, Header, open_archive
from workers.cli.connection import Connection, connect, is_new
from workers.cli.options import ClientOptions, OutputOptions
from workers.cli.output import counted, tell
from workers.runtime.console import progress_bar
from workers.runtime.encoders import encoder_for, name_of

FACTS_PER_PART = 5000
BYTES_PER_PART = 4 * 2**20

logger = logging.getLogger(__name__)


def restore(file: Path, library: ClientOptions, output: OutputOptions) -> None:
    """Restores an archive into the library, which is made if it is new."""
    with open_archive(file) as archive, _library_for(file, archive.header, library) as connection:
        if archive.lacking:
            lacking = counted(len(archive.lacking), "uploaded image")
            logger.warning("The archive has only the vectors of %s, such as %r", lacking, archive.lacking[0])
        try:
            _send(connection.client, archive)
        except InvalidInputError as error:
            raise InvalidInputError(f"{file}: nothing was restored: {error}") from error
        status = connection.settle("Restoring", patience=60)
    sentence = (
        f"Restored {file}; the library has {counted(status.images, 'image')} and {counted(status.ratings, 'rating')}"
    )
    tell({"facts": archive.header.facts, "images": status.images, "ratings": status.ratings}, sentence, output)


def _send(client: Client, archive: Archive) -> None:
    """Stages the archive, and seals it.

    The files go after the facts, so that an archive that is refused leaves none behind.
    """
    number = secrets.randbits(52)
    parts = 0
    try:
        with progress_bar("Checking", archive.header.facts) as bar:
            for part in _parts(bar.counting(archive.facts())):
                client.request("POST", "archive", b"[" + b",".join(part) + b"]", restore=number, part=parts)
                parts += 1
        for content in archive.uploads():
            client.request("PUT", "uploads", content, restore=number)
        client.request("POST", "restores", {"restore": number, "parts": parts})
    except BaseException:
        with suppress(EyefulError):  # The service drops it by itself after an hour.
            client.request("DELETE", "restores", restore=number)
        raise


def _parts(facts: Iterable[bytes]) -> Iterator[list[bytes]]:
    """The facts in parts of bounded size. There is at least one, which may be empty."""
    part: list[bytes] = []
    size = 0
    for fact in facts:
        if part and (len(part) == FACTS_PER_PART or size + len(fact) > BYTES_PER_PART):
            yield part
            part = []
            size = 0
        part.append(fact)
        size += len(fact)
    yield part


@contextmanager
def _library_for(file: Path, header: Header, library: ClientOptions) -> Iterator[Connection]:
    """A connection to a library with the archive's encoder and scale.

    An archive holds no encoder of the user's own, so they name its folder again.
    """
    wanted = header.encoder, header.scale
    if library.scale and str(library.scale) != header.scale:
        raise InvalidInputError(f"{file} has the scale {header.scale}, not {library.scale}; leave --scale out")
    if is_new(library):
        encoder = library.encoder or header.encoder
        library = replace(library, encoder=encoder, scale=Scale.parse(header.scale))
        given = name_of(encoder_for(encoder, library.location.data))
        if given != header.encoder:
            raise InvalidInputError(f"{file} has the encoder {header.encoder}, not {given}; give that one to --encoder")
    with connect(library, creates=True) as connection:
        connection.settle(patience=0)  # An image that is still in the log could clash unseen.
        status = connection.client.status()
        if (status.encoder, status.scale) != wanted:
            raise InvalidInputError(
                f"{file} has the encoder {wanted[0]} and the scale {wanted[1]}, and this library {status.encoder} and "
                f"{status.scale}; restore it into a new --data folder or --namespace"
            )
        yield connection
