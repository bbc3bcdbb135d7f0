"""Finding the images that a user names by id or by file, and the files of the images in an answer."""

import hashlib
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import click

from eyeful import Client, Image, NotFoundError, Page, Result
from stream_app.core.spelling import composed
from stream_app.photos.files import digest_at
from workers.cli.options import OutputOptions
from workers.cli.output import counted, show


class FileIndex:
    """The library's images by their files' paths and, as the service may be on another machine, by content."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def id_of(self, file: Path) -> str | None:
        """The id of the image that this file holds, if the library has it."""
        id_ = self.id_at(file)
        if id_:
            return id_
        with file.open("rb") as content:
            return self._ids.get(hashlib.file_digest(content, "sha256").hexdigest())

    def id_at(self, file: Path) -> str | None:
        """The id of the image that was read from this path, however its accents are spelled."""
        path = str(file.parent.resolve() / file.name)
        return self._ids.get(path) or self._ids.get(composed(path))

    @cached_property
    def _ids(self) -> dict[str | None, str]:
        ids = {name: image.id for image in self._client.images() for name in (image.digest, image.path)}
        return {name and composed(name): id_ for name, id_ in ids.items()} | ids


def ids_of(client: Client, names: Sequence[str]) -> list[str]:
    """The id of each image. A file that exists comes first, since two folders may both hold its name."""
    files = FileIndex(client)
    ids = []
    for name, image in zip(names, client.look_up(names), strict=True):
        id_ = files.id_of(Path(name)) if os.path.isfile(name) else None  # noqa: PTH113
        if id_ and id_ == files.id_at(Path(name)) and has_changed(client.look_up([id_])[0]):
            raise click.ClickException(f"{name} has changed, and may be another photo now; `eyeful add` it again")
        if not id_ and image:
            id_ = image.id
        if not id_ and not name.isascii():
            id_ = files.id_at(Path(name))
        if not id_:
            raise NotFoundError(f"{name} is not in the library; give an id, or a file that `eyeful add` has read")
        ids.append(id_)
    return ids


def has_changed(image: Image | None) -> bool:
    """Whether an image's file is there with other bytes than were indexed. On a card it may be another photo now."""
    return bool(image and image.path and Path(image.path).exists() and digest_at(Path(image.path)) != image.digest)


def check_unchanged(client: Client, page: Page) -> None:
    """Refuses a page whose files are about to be marked, copied or cleared out, if one has changed."""
    changed = [image.path for image in client.look_up(page.images) if image and has_changed(image)]
    if changed:
        raise click.ClickException(
            f"{counted(len(changed), 'file')} changed after being indexed, such as {changed[0]}; "
            "`eyeful add` the folder again"
        )


def show_page(client: Client, page: Page, output: OutputOptions, *, local: bool, also: Sequence[str] = ()) -> None:
    """Prints a page of results with their files, and `also` these of their fields.

    For a `local` library, it warns of files that are gone.
    """
    paths = [image.path if image else None for image in client.look_up(page.images)]
    gone = [path for path in paths if local and path and not Path(path).exists()]
    if gone:
        click.echo(f"{counted(len(gone), 'file')} here moved or went; `eyeful add` their folder again", err=True)
    rows = [_row(each, path, also) for each, path in zip(page, paths, strict=True)]
    show(rows, (path or id_ for id_, path in zip(page.images, paths, strict=True)), output)


def _row(result: Result, path: str | None, also: Sequence[str]) -> dict[str, object]:
    searched = {} if result.relevance is None else {"relevance": result.relevance, "copies": list(result.copies)}
    asked = {name: getattr(result, name) for name in also}
    return {"image": result.image, "score": result.score, **searched, **asked, "path": path}
