"""The `eyeful reindex` command."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import click

from stream_app.catalog.replica import Replica
from stream_app.core.cores import decoding_threads
from stream_app.core.disk import digest_of, read_local
from stream_app.core.errors import FencedError, SetupError, UnreadableImageError
from stream_app.core.events import pack_vector
from stream_app.encoders.encoder import Encoder
from stream_app.images.decoding import decode
from stream_app.library.library import Library
from stream_app.library.publishing import unlearned
from stream_app.library.validation import accept_encoder
from stream_app.transfer.reindexing import Original, Reindexing
from stream_app.transfer.vectors.reading import encoder_of, read_vectors
from workers.cli.options import encoder_option, location_options
from workers.cli.output import counted
from workers.cli.reporting import reporting
from workers.runtime.console import printable, progress_bar, start_logging
from workers.runtime.encoders import encoder_for, keep_copy, name_of
from workers.runtime.location import Location
from workers.runtime.supervisor import Supervisor
from workers.setting import Backends, Setting

IMAGES_PER_COMMIT = 32


@click.command()
@encoder_option(help="The new encoder. With --vectors it is the one that the file names, or else none.")
@click.option(
    "--vectors",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Take every image's new vector from this npz or Parquet file.",
)
@click.option("--hide-missing", is_flag=True, help="Go on without the images that get no new vector.")
@location_options(hidden=True)
@reporting
def reindex(encoder: str | None, vectors: Path | None, hide_missing: bool, location: Location) -> None:
    """Change the encoder or the vectors, and keep every rating and selection.

    Stop the service first. If it is interrupted the library is as it was, and the next run goes on from there.
    """
    if not (encoder or vectors):
        raise click.UsageError("pass --encoder, or --vectors with a file of your own")
    start_logging()
    setting = Setting.at(location)
    with setting.open(creates=False) as backends:
        library = backends.library(None, None)
        made_by = encoder_of(vectors) if vectors else None
        model = encoder_for(encoder or made_by or "none", setting.data)
        name = name_of(model)
        accept_encoder(made_by, name, str(vectors))
        space = f"{name}-{digest_of(vectors)[:16]}" if vectors else ""
        what = f"the vectors of {vectors}, and the encoder {name}" if vectors else f"the encoder {name}"
        if library.settings.encoder == name and space in ("", library.settings.vectors):
            click.echo(f"The library has {what} already")
            return
        keep_copy(model, setting.data)
        _drain(backends, library, setting.data)
        work = Reindexing(library, name, model.split if model else 0, setting.data / "uploads", space)
        try:
            if vectors:
                _take(work, vectors, model)
            elif model:
                _encode(work, model)
            missing = [image.id for image in work.missing().values() if image.live]
            if missing and not hide_missing:
                cause = f"had no vector in {vectors}" if vectors else "could not be encoded"
                remedy = "add them to it" if vectors else "if their folder has moved, `eyeful add` it"
                raise SetupError(
                    f"the library is as it was, since {counted(len(missing), 'image')} {cause}, such as "
                    f"{printable(missing[0])}; {remedy}; or pass --hide-missing "
                    "to hide them, with their ratings, until they are added again"
                )
            work.switch()
        except FencedError as error:
            raise SetupError("a learner is at work on this library; stop every worker, and run this again") from error
    hidden = f"; hidden: {len(missing):,}" if missing else ""
    click.echo(f"The library now has {what}{hidden}")


def _take(work: Reindexing, file: Path, encoder: Encoder | None) -> None:
    unknown: list[str] = []
    with progress_bar(f"Reading {file.name}") as bar:
        for ids, block in read_vectors(file):
            if encoder and block.shape[1] != encoder.width:
                raise SetupError(
                    f"{file}: its vectors have {block.shape[1]} numbers, and {encoder.name} makes {encoder.width}"
                )
            for start in range(0, len(ids), 1024):
                unknown += work.put_by_id(ids[start : start + 1024], block[start : start + 1024])
            bar.advance(len(ids))
    if unknown:
        example = printable(unknown[0])
        click.echo(f"Not in the library: {len(unknown):,}, such as {example}; `eyeful import` adds them", err=True)


def _drain(backends: Backends, library: Library, scratch: Path) -> None:
    """Learns all that is still in the log, as its vectors are the old encoder's."""
    if unlearned(library):
        with Supervisor() as supervisor:
            supervisor.start(backends.learners(Replica(library, scratch), supervisor))
            while unlearned(library) and not supervisor.fatal:
                time.sleep(0.1)


def _encode(work: Reindexing, encoder: Encoder) -> None:
    originals = work.remaining()
    with progress_bar("Encoding", len(originals)) as bar, ThreadPoolExecutor(decoding_threads()) as pool:
        for start in range(0, len(originals), IMAGES_PER_COMMIT):
            some = originals[start : start + IMAGES_PER_COMMIT]
            vectors = zip(some, pool.map(partial(_vector, encoder), some), strict=True)
            work.put((original, vector) for original, vector in vectors if vector)
            bar.advance(len(some))


def _vector(encoder: Encoder, original: Original) -> bytes | None:
    try:
        return pack_vector(encoder.encode_image(decode(read_local(original.file), side=encoder.side, name=original.id)))
    except (OSError, UnreadableImageError):
        return None
