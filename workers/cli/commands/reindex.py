"""The `eyeful reindex` command."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import click

from stream_app.catalog.replica import Replica
from stream_app.core.errors import FencedError, SetupError, UnreadableImageError
from stream_app.core.events import pack_vector
from stream_app.encoders.encoder import Encoder
from stream_app.images.decoding import decode
from stream_app.library.library import Library
from stream_app.library.publishing import unlearned
from stream_app.transfer.reindexing import Original, Reindexing
from workers.cli.options import encoder_option, location_options
from workers.cli.output import counted
from workers.cli.reporting import reporting
from workers.runtime.console import printable, progress_bar, start_logging
from workers.runtime.encoders import encoder_for, keep_copy, name_of
from workers.runtime.location import Location
from workers.runtime.supervisor import Supervisor
from workers.setting import Backends, Setting


@click.command()
@encoder_option(required=True, help="The new encoder.")
@click.option("--hide-missing", is_flag=True, help="Go on without the images whose pixels are not at hand.")
@location_options(hidden=True)
@reporting
def reindex(encoder: str, hide_missing: bool, location: Location) -> None:
    """Change the encoder, and keep every rating and selection.

    Stop the service first. If it is interrupted the library is as it was, and the next run goes on from there.
    """
    _reindex(encoder, hide_missing, location)


IMAGES_PER_COMMIT = 32


def _reindex(encoder_name: str, hide_missing: bool, location: Location) -> None:
    """Encodes every image with the `encoder_name` encoder, and then switches the library to it."""
    start_logging()
    setting = Setting.at(location)
    with setting.open(creates=False) as backends:
        library = backends.library(None, None)
        encoder = encoder_for(encoder_name, setting.data)
        name = name_of(encoder)
        if library.settings.encoder == name:
            click.echo(f"The library has the encoder {name} already")
            return
        keep_copy(encoder, setting.data)
        _drain(backends, library, setting.data)
        work = Reindexing(library, name, encoder.split if encoder else 0, setting.data / "uploads")
        try:
            if encoder:
                _encode(work, encoder)
            missing = [image.id for image in work.missing().values() if image.live]
            if missing and not hide_missing:
                raise SetupError(
                    f"the library is as it was, since {counted(len(missing), 'image')} could not be encoded, such as "
                    f"{printable(missing[0])}; if their folder has moved, `eyeful add` it; or pass --hide-missing "
                    "to hide them, with their ratings, until they are added again"
                )
            work.switch()
        except FencedError as error:
            raise SetupError("a learner is at work on this library; stop every worker, and run this again") from error
    hidden = f"; hidden: {len(missing):,}" if missing else ""
    click.echo(f"The library now has the encoder {name}{hidden}")


def _drain(backends: Backends, library: Library, scratch: Path) -> None:
    """Learns all that is still in the log, as its vectors are the old encoder's."""
    if unlearned(library):
        with Supervisor() as supervisor:
            supervisor.start(backends.learners(Replica(library, scratch), supervisor))
            while unlearned(library) and not supervisor.fatal:
                time.sleep(0.1)


def _encode(work: Reindexing, encoder: Encoder) -> None:
    originals = work.remaining()
    with progress_bar("Encoding", len(originals)) as bar, ThreadPoolExecutor(2) as pool:
        for start in range(0, len(originals), IMAGES_PER_COMMIT):
            some = originals[start : start + IMAGES_PER_COMMIT]
            vectors = zip(some, pool.map(partial(_vector, encoder), some), strict=True)
            work.put((original, vector) for original, vector in vectors if vector)
            bar.advance(len(some))


def _vector(encoder: Encoder, original: Original) -> bytes | None:
    try:
        return pack_vector(
            encoder.encode_image(decode(original.file.read_bytes(), side=encoder.side, name=original.id))
        )
    except (OSError, UnreadableImageError):
        return None
