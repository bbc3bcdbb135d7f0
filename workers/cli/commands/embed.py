"""The `eyeful embed` command."""

import hashlib
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
import httpx
import msgspec

from stream_app.core.arrays import Floats
from stream_app.core.errors import InvalidInputError
from stream_app.images.decoding import decode
from stream_app.photos.folders import photos_in
from stream_app.transfer.tables.image_fields import LABEL_COLUMNS, FieldTable
from stream_app.transfer.tables.manifests import MANIFEST_COLUMNS, Listed, read_manifest
from stream_app.transfer.tables.reading import PARQUET, checked
from workers.cli.options import (
    OutputOptions,
    TableOptions,
    encoder_option,
    json_option,
    leave_out_option,
    spelling_options,
    table_options,
)
from workers.cli.output import check_left_out, column_lines, counted, tell
from workers.cli.reporting import reporting
from workers.cli.table_options import field_options, refuse_other_options
from workers.runtime.console import printable, progress_bar, start_logging
from workers.runtime.encoders import encoder_for

IMAGES_PER_PART = 64
LARGEST_DOWNLOAD = 256 * 2**20
ATTEMPTS = 3

logger = logging.getLogger(__name__)


@click.command()
@click.argument("source", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@encoder_option(default="siglip", help="The library's encoder.")
@click.option("--threads", type=click.IntRange(1, 64), default=4, help="How many images are fetched at once.")
@json_option
@leave_out_option
@table_options
@spelling_options
@reporting
def embed(
    source: Path,
    file: Path,
    encoder: str,
    threads: int,
    leave_out: tuple[str, ...],
    table: TableOptions,
    output: OutputOptions,
) -> None:
    """Encode images on this machine into a Parquet FILE for `import`.

    SOURCE is a folder, or a table of ids with paths or URLs, whose other columns are tags and fields.
    Run it again to go on, or to add what is new.
    """
    from stream_app.transfer.vectors.embeddings import Embeddings

    start_logging()
    if file.suffix.lower() not in PARQUET:
        raise InvalidInputError(f"{file}: the vectors are written as Parquet; end its name in .parquet")
    refuse_other_options(() if source.is_dir() else field_options(source), source)
    skipped: dict[str, str] = {}

    def skip(name: object, cause: str) -> None:
        skipped[str(name)] = cause
        logger.warning("Skipped %r: %s", str(name), cause)

    labels: dict[str, str] = {}
    types: dict[str, str] = {}
    passed_over: dict[str, str] = {}
    if source.is_dir():
        images = [Listed(photo.id, str(photo.path)) for photo in photos_in(source, {source: ""}, skip)]
    else:
        columns = {name: theirs for name, theirs in table.columns.items() if name not in LABEL_COLUMNS}
        images = list(checked(read_manifest(source, columns, **table.reading()), source))
        fields = FieldTable(source, MANIFEST_COLUMNS, table.columns, leave_out=leave_out, **table.reading())
        labels = {image.id: "" for image in images}
        for row in checked(fields.rows(), source):
            labels[row.image] = msgspec.json.encode(row.labels).decode()
            for misfit in row.misfits:
                click.echo(printable(f"Left out of {row.image!r}: {misfit}"), err=True)
        types = fields.types
        passed_over = fields.passed_over
    check_left_out(leave_out, passed_over)
    if not images:
        raise InvalidInputError(f"{source}: it holds no images")

    model = encoder_for(encoder)
    if not model:
        raise InvalidInputError("--encoder none encodes nothing; name the library's encoder")
    embeddings = Embeddings(file, model.name, model.width)
    stamps = {each.id: _stamp(each) for each in images}
    done = embeddings.done()
    remaining = [each for each in images if (each.id, stamps[each.id]) not in done]
    http = httpx.Client(timeout=30, follow_redirects=True)

    def encode(image: Listed) -> tuple[str, str, Floats] | None:
        try:
            content = _download(http, image.place) if image.is_url else Path(image.place).read_bytes()
            pixels = decode(content, side=model.side, name=image.place.partition("?")[0])
        except (OSError, InvalidInputError) as error:
            skip(image.id, getattr(error, "strerror", None) or str(error))
            return None
        return image.id, stamps[image.id], model.encode_image(pixels)

    with http, progress_bar("Encoding", len(remaining)) as bar, ThreadPoolExecutor(threads) as pool:
        for start in range(0, len(remaining), IMAGES_PER_PART):
            some = remaining[start : start + IMAGES_PER_PART]
            embeddings.add(list(filter(None, pool.map(encode, some))))
            bar.advance(len(some))
    count = embeddings.finish(stamps, labels)
    summary = f"{file} has {counted(count, 'vector')}{column_lines(types, passed_over)}"
    tell({"vectors": count, "skipped": skipped, "fields": types, "passed_over": passed_over}, summary, output)
    if skipped:
        raise click.ClickException(f"{counted(len(skipped), 'image')} could not be read; run it again to retry them")


def _stamp(image: Listed) -> str:
    """A text that changes when the image does. It omits a URL's query, which in a signed URL varies and is secret."""
    if image.is_url:
        return hashlib.sha256(image.place.partition("?")[0].encode()).hexdigest()[:16]
    try:
        status = Path(image.place).stat()
    except (OSError, ValueError):
        return ""
    return f"{status.st_size}:{status.st_mtime_ns}"


def _download(http: httpx.Client, url: str) -> bytes:
    """The content at a URL, in up to `ATTEMPTS` tries. Its errors do not quote the URL."""
    for attempt in range(ATTEMPTS):
        time.sleep(attempt**2 / 2)
        try:
            with http.stream("GET", url) as answer:
                if answer.is_success:
                    return _bounded(answer)
                cause = f"the server answered {answer.status_code}"
                if not (answer.is_server_error or answer.status_code == httpx.codes.TOO_MANY_REQUESTS):
                    break
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = f"it cannot be fetched ({type(error).__name__})"
    raise InvalidInputError(cause)


def _bounded(answer: httpx.Response) -> bytes:
    content = bytearray()
    for piece in answer.iter_bytes():
        content += piece
        if len(content) > LARGEST_DOWNLOAD:
            raise InvalidInputError(f"it is larger than {LARGEST_DOWNLOAD // 2**20} MB")
    return bytes(content)
