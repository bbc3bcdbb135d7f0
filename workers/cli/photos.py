"""Getting photos into a library, and out of it."""

import hashlib
import logging
import os
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from eyeful import Client, InvalidInputError, NotFoundError
from stream_app.core.spelling import composed, spellings
from workers.cli.connection import Connection
from workers.cli.lookup import FileIndex
from workers.cli.options import StarOptions
from workers.cli.unused_options import unused
from workers.indexer.index_requests import CopyRequest, IndexRequest, RemoveRequest, Request
from workers.runtime.console import progress_bar

logger = logging.getLogger(__name__)


def add_photos(
    connection: Connection,
    paths: Sequence[Path],
    stars: StarOptions,
    excluded: Sequence[str] = (),
    sets_owner: bool = False,
) -> dict[str, str]:
    """Indexes or uploads photos and folders. Returns the files that could not be read, with the cause."""
    from stream_app.photos.folders import is_picture

    if connection.client.status().encoder == "none":
        raise InvalidInputError("this library takes vectors and reads no photos; use `eyeful import`")
    wanted: dict[Path, list[Path] | None] = dict.fromkeys(path for path in paths if path.is_dir())
    loose = defaultdict(list)
    for file in (path for path in paths if path not in wanted):
        if not is_picture(file):
            raise InvalidInputError(f"{file} is not a photo; for a table or vectors, use `eyeful import`")
        loose[file.parent].append(file)
    wanted = {**loose, **wanted}
    if connection.index_requests:
        if all(wanted.values()):
            unused(["excluded"], "on single files, as it is for folders")
        return _index(connection, wanted, stars, excluded, sets_owner)
    if not (stars.is_owner and stars.unstarred_low):
        unused(["unstarred_low"], "with --url, which here neither sends such ratings nor takes them back")
    return _upload(connection.client, wanted, stars, excluded)


def remove_photos(connection: Connection, paths: Sequence[Path]) -> None:
    """Takes photos and folders out of the library. They need not exist any more."""
    if not connection.index_requests:
        raise InvalidInputError("paths mean nothing at --url; run this where the service is, or DELETE /v1/images")
    if connection.client.status().encoder == "none":
        raise InvalidInputError("this library takes vectors and has no folders; use DELETE /v1/images")
    # A link to a file is in the library under its own name.
    whole = [path.parent.resolve() / path.name if path.is_file() else path.resolve() for path in paths]
    known = [Path(composed(image.path)) for image in connection.client.images() if image.path]
    _submit(connection, RemoveRequest([os.fsencode(each) for path in whole for each in spellings(str(path))]))
    for path in whole:
        if not any(each.is_relative_to(composed(str(path))) for each in known):
            raise NotFoundError(f"the library had no photo from {path}; give a path that `eyeful add` has read")


def announce_copies(connection: Connection, folder: Path, ids: Sequence[str]) -> None:
    """Tells the library of copies that are about to be made, so that it does not take them for new photos."""
    if connection.index_requests:
        _submit(connection, CopyRequest(os.fsencode(folder), list(ids)))


def _submit(connection: Connection, request: Request, title: str = "Waiting") -> None:
    """Returns once the indexer has done what is requested."""
    assert connection.index_requests
    file = connection.index_requests.submit(request)
    try:
        with progress_bar(title) as bar:
            while file.exists():
                time.sleep(0.1)
                bar.set_remaining(max(0, connection.client.status().indexing - 1))
    finally:
        file.unlink(missing_ok=True)


def _index(
    connection: Connection,
    wanted: dict[Path, list[Path] | None],
    stars: StarOptions,
    excluded: Sequence[str],
    sets_owner: bool,
) -> dict[str, str]:
    owner = stars.user if stars.is_owner else None
    patterns = tuple(map(os.fsencode, excluded))
    for folder, only in wanted.items():
        files = [*map(os.fsencode, only or ())]
        request = IndexRequest(os.fsencode(folder), owner, stars.unstarred_low, files, patterns, sets_owner)
        _submit(connection, request, f"Indexing {folder.name}")
    listed = {each["file"]: each["cause"] for each in connection.client.request("GET", "skipped")["files"]}
    skipped = {file: cause for file, cause in listed.items() if any(map(Path(file).is_relative_to, wanted))}
    if not connection.in_process:
        for file_, cause in skipped.items():
            logger.warning("Skipped %r: %s", file_, cause)
    return skipped


def _upload(
    client: Client, wanted: dict[Path, list[Path] | None], stars: StarOptions, excluded: Sequence[str]
) -> dict[str, str]:
    from stream_app.core.scale import Scale
    from stream_app.photos.folders import photos_in
    from stream_app.photos.scope import Exclusions, anchored
    from stream_app.photos.stars import StarRules, first_ratings

    skipped = {}
    files = FileIndex(client)
    scale = Scale.parse(client.status().scale)

    def skip(path: Path, cause: str) -> None:
        skipped[str(path)] = cause
        logger.warning("Skipped %r: %s", str(path), cause)

    for folder, only in wanted.items():
        exclusions = Exclusions(anchored(pattern, folder) for pattern in excluded)
        photos = list(photos_in(folder, {folder: f"{folder.name}/"}, skip, only=only, excluded=exclusions))
        placed = []
        with progress_bar(f"Uploading {folder.name}", len(photos)) as bar:
            for photo in photos:
                try:
                    placed.append(photo._replace(id=files.id_of(photo.path) or _uploaded(client, photo.id, photo.path)))
                except (OSError, InvalidInputError) as error:
                    skip(photo.path, str(error))
                bar.advance()
        owned = placed if stars.is_owner else []
        ratings = first_ratings(owned, StarRules(stars.user, stars.unstarred_low), scale, skip)
        client.add_ratings(((each.user, each.image, each.rating, each.time / 1e6) for each in ratings), wait=True)
    return skipped


def _uploaded(client: Client, id_: str, file: Path) -> str:
    """Uploads a file, and returns its id.

    Two cards may both hold DCIM/IMG_0001.jpg, and neither must replace the other.
    """
    content = file.read_bytes()
    if client.look_up([id_])[0]:
        folder, _, name = id_.rpartition("/")
        id_ = f"{folder}/{hashlib.sha256(content).hexdigest()[:12]}/{name}"
    client.upload(id_, content, wait=True)
    return id_
