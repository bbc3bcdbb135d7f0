"""Handing picks over to an editor, for `cull` and `best`: marks in XMP, and copies in a new folder."""

import logging
import os
import shutil
import stat
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from eyeful import Client
from stream_app.core.errors import InvalidInputError
from stream_app.core.scale import Scale
from stream_app.images.metadata import metadata_of
from stream_app.images.xmp import PICK_KEYWORD
from stream_app.photos.folders import Photo, photos_of
from stream_app.photos.marking import given_ratings, mark_pick, stars_for, unmark_pick
from stream_app.photos.stars import StarRules, owners_rules
from stream_app.photos.statements import holds_its_xmp
from workers.cli.lookup import FileIndex
from workers.cli.output import counted
from workers.runtime.console import printable, progress_bar

CLIPS = (".mov", ".mp4")  # A Live Photo's lies beside it, under its name.

logger = logging.getLogger(__name__)


class PickedFile(NamedTuple):
    """One of a picked photo's pictures, with its predicted `score` and the owner's `rating`, on the library's scale."""

    file: Path
    score: float
    rating: float | None = None


def check_copy_folder(folder: Path | None) -> None:
    """Refuses a --copy-to that holds files. A command calls it before any slow work."""
    if folder and folder.exists() and any(folder.iterdir()):
        raise InvalidInputError(f"--copy-to {folder} is not empty; name a new folder")


def check_owner(client: Client, paths: Collection[Path], user: str, *, may_claim: bool = False) -> bool:
    """Refuses to write one person's stars or picks beside another's photos, and tells if they have no owner yet.

    Such photos are the default user's, unless this user `may_claim` them.
    """
    known = {Path(path): StarRules(owner) for path, owner in client.request("GET", "folders")["owners"].items()}
    inside = [folder for folder in known if any(map(folder.is_relative_to, paths))]
    owners = {path: owners_rules(path, known, None).user for path in (*paths, *inside)}
    default = StarRules().user
    if may_claim and {*owners.values()} == {default} != {user} and not (known and client.ratings(default)):
        return True
    for path, owner in owners.items():
        if owner != user:
            raise InvalidInputError(
                f"the stars in {path} belong to {owner!r}; pass --user {owner}, "
                f"or first run `eyeful add --user {user}` on it if they are yours"
            )
    return False


def hand_over(
    picks: Sequence[PickedFile],
    scale: Scale,
    *,
    write_xmp: bool = False,
    copy_to: Path | None = None,
    root: Path | None = None,
    passed_over: Sequence[Photo] = (),
) -> None:
    """Marks the picks, copies them with their RAW files, clips and sidecars, or does both.

    Copies keep their paths below `root`, which is by default the folder that holds all the picks. The photos that are
    `passed_over` lose the marks of an earlier run. One photo's failure stops no other, and is raised at the end.
    """
    if not (write_xmp or copy_to):
        return
    check_copy_folder(copy_to)
    with collecting_failures() as attempt:
        if write_xmp:
            for photo in passed_over:
                attempt(unmark_pick, photo)
            photos = _mark(picks, scale, attempt, is_copy=False)
            if not copy_to:
                _list_for_lightroom(photos)
        if copy_to and picks:
            root = root or Path(os.path.commonpath([pick.file.parent for pick in picks]))
            copies = _copy(picks, root, copy_to, attempt)
            if write_xmp:
                _mark(copies, scale, attempt, is_copy=True)


@contextmanager
def collecting_failures() -> Iterator[Callable[..., object]]:
    """A caller of functions that names each failure and goes on. The block then ends with an error."""
    failures = 0

    def attempt(function: Callable[..., object], *arguments: object, **named: object) -> object:
        nonlocal failures
        try:
            return function(*arguments, **named)
        except (InvalidInputError, OSError) as error:
            failures += 1
            logger.warning("%s", printable(str(error)))
            return None

    yield attempt
    if failures:
        raise InvalidInputError(f"{counted(failures, 'file')} named above could not be written; the rest were")


def in_library(files: FileIndex, photos: Sequence[Photo]) -> list[Photo]:
    """Those of the photos that the library has, with their ids there."""
    known = []
    for photo in photos:
        with suppress(OSError):
            id_ = next(filter(None, map(files.id_of, photo.pictures)), None)
            if id_:
                known.append(photo._replace(id=id_))
    return known


def own_ratings(client: Client, user: str) -> dict[str, float]:
    """The ratings and likes that a user gave, by image, without those that were assumed or that a showing implies."""
    return given_ratings(client.ratings(user), client.interactions(user))


def _photo(photos: Mapping[Path, Photo], file: Path) -> Photo:
    if file not in photos:
        raise InvalidInputError(f"{file} has moved or gone; `eyeful add` its folder again")
    return photos[file]


def _mark(picks: Sequence[PickedFile], scale: Scale, attempt: Callable[..., object], *, is_copy: bool) -> list[Photo]:
    photos = photos_of([pick.file for pick in picks])
    marked = []

    def mark(pick: PickedFile) -> None:
        photo = _photo(photos, pick.file)
        stars = stars_for(pick.score if pick.rating is None else pick.rating, scale)
        mark_pick(photo, stars, predicted=pick.rating is None, is_copy=is_copy)
        marked.append(photo)

    with progress_bar("Marking", len(picks)) as bar:
        for pick in picks:
            attempt(mark, pick)
            bar.advance()
    logger.info("Gave the keyword %r to %s", PICK_KEYWORD, counted(len(marked), "copied photo" if is_copy else "photo"))
    if is_copy:
        _list_for_lightroom([photo for photo in marked if not _is_marked_inside(photo.path)])
    return marked


def _is_marked_inside(picture: Path) -> bool:
    metadata = metadata_of(picture)
    return bool(metadata and PICK_KEYWORD.encode() in metadata.packet)


def _list_for_lightroom(photos: Sequence[Photo]) -> None:
    names = [photo.path.stem for photo in photos if all(map(holds_its_xmp, photo.pictures))]
    if names:
        logger.info(
            "Lightroom reads no sidecar for %s. To find them there, paste this into the Text filter, "
            "with Filename and Contains: %s",
            counted(len(names), "pick"),
            printable(", ".join(names)),
        )


def _copy(picks: Sequence[PickedFile], root: Path, target: Path, attempt: Callable[..., object]) -> list[PickedFile]:
    """Copies the picks' files, and returns the picks as they are in `target`."""
    photos = photos_of([pick.file for pick in picks])
    copies = []
    files: set[Path] = set()

    def copy(pick: PickedFile) -> None:
        photo = _photo(photos, pick.file)
        clips = (photo.path.with_suffix(suffix) for each in CLIPS for suffix in (each, each.upper()))
        own = {each.path for each in photo.files} | {next(filter(Path.is_file, clips), photo.path)}
        for file in own - files:
            new = target / file.relative_to(root)
            new.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file, new)
            new.chmod(new.stat().st_mode | stat.S_IWUSR)  # A camera makes a protected frame read-only.
            files.add(file)
        copies.append(pick._replace(file=target / pick.file.relative_to(root)))

    with progress_bar("Copying", len(picks)) as bar:
        for pick in picks:
            attempt(copy, pick)
            bar.advance()
    logger.info("Copied %s to %s", counted(len(files), "file"), target)
    return copies
