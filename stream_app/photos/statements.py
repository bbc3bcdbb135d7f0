"""What each of a photo's files says of its stars, and which of them a person said last."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from stream_app.core.errors import InvalidInputError
from stream_app.core.photos import FAVOURITE, REJECTED, UNRATED, FileStars
from stream_app.images import xmp
from stream_app.images.metadata import metadata_of
from stream_app.images.raw import is_raw
from stream_app.photos.files import File, file_at
from stream_app.photos.folders import Photo, Skip
from stream_app.photos.takeout import description

SAME_SAVE = 2_000_000_000  # nanoseconds; a picture that is no newer than its sidecar by this was saved along with it

Said = Mapping[File, FileStars]


class Statement(NamedTuple):
    """The stars that a person gave in a file."""

    stars: int
    file: File


def stars_of(file: Path) -> FileStars | None:
    """What a sidecar or a picture says, or `None` if it is blank or broken, as a file is while it is being saved."""
    if file.suffix.lower() == ".json":
        return FileStars(flag=FAVOURITE if description(file_at(file) or File(file, 0, 0)).favorited else 0)
    if is_xmp(file):
        packet = file.read_bytes()
        return None if xmp.is_blank(packet) else xmp.stars_in(xmp.parse_leniently(packet))
    metadata = metadata_of(file)
    if metadata is None:
        return None
    said = FileStars() if xmp.is_blank(metadata.packet) else xmp.stars_in(xmp.parse_leniently(metadata.packet))
    return said.replace(rating=metadata.exif_stars) if said.rating is None else said


def read_files(photo: Photo, skip: Skip) -> dict[File, FileStars]:
    """What the photo's files say, but for those that are damaged."""
    said = {}
    for file in photo.files:
        try:
            stars = stars_of(file.path)
        except InvalidInputError as error:
            skip(file.path, str(error))
            continue
        if stars is not None:
            said[file] = stars
    # darktable starts its own sidecar with the stars in `a.xmp`, but not with the note that they were predicted.
    predictions = {each.rating for each in said.values() if each.is_prediction}
    for file, each in said.items():
        if each.from_darktable and each.written is None and each.rating in predictions:
            said[file] = each.replace(written=each.rating, predicted=True)
    return said


def newest_statement(photo: Photo, said: Said, *, trusts_darktable: bool = False) -> Statement | None:
    """The stars that stand, going by the files' times alone.

    Cameras write 0 into every picture, so only a sidecar's 0 takes stars away, and only from its own picture. A
    rating that Eyeful wrote is no statement, but it has overruled any older stars that differ from it.
    """
    copied = None
    cleared: set[Path] = set()
    clearing = None
    for file in sorted(said, key=_time, reverse=True):
        stated = said[file]
        if stated.is_as_written and not stated.predicted:
            copied = copied or stated.rating
        if stated.rating is None or stated.is_as_written or (stated.may_be_default and not trusts_darktable):
            continue
        pictures = _described(photo, file.path)
        if stated.rating == UNRATED:
            if is_xmp(file.path):
                cleared |= pictures
                clearing = clearing or Statement(UNRATED, file)
        elif not pictures <= cleared and copied in (None, stated.rating):
            return Statement(stated.rating, file)
    return clearing


def newest_change(before: Said, after: Said, given: int) -> Statement | None:
    """The last change that a person has made to the stars in any file. `given` are those that stood before."""
    for file in sorted(before.keys() & after.keys(), key=_time, reverse=True):
        stars = _change(before[file], after[file])
        # To take away stars that had been overruled already says nothing of those that overruled them.
        is_void = stars == UNRATED and before[file].rating != given and not before[file].is_as_written
        if stars is not None and not is_void:
            return Statement(stars, file)
    return None


def flagged_stars(files: Iterable[FileStars]) -> int:
    return max((each.flag for each in files), default=UNRATED)


def read_stars(photo: Photo, skip: Skip) -> int:
    """A person's stars in a photo's files, for a caller that keeps no record of what they said before."""
    return standing_stars(photo, read_files(photo, skip))


def standing_stars(photo: Photo, said: Said) -> int:
    """The stars of the newest statement, or else those that a flag stands for."""
    statement = newest_statement(photo, said)
    return (statement.stars if statement else UNRATED) or flagged_stars(said.values())


def is_xmp(file: Path) -> bool:
    return file.suffix.lower() == ".xmp"


def holds_its_xmp(picture: Path) -> bool:
    """Whether editors keep a picture's XMP inside it. For a camera's own RAW format they use a sidecar."""
    return not is_raw(picture.name) or picture.suffix.lower() == ".dng"


def _change(before: FileStars, after: FileStars) -> int | None:
    """The stars that a person has given in a file between two readings."""
    if (before.rating or UNRATED) == (after.rating or UNRATED):
        return None
    if after.is_as_written and (after.written, after.predicted) != (before.written, before.predicted):
        return None
    if before.rating == REJECTED and (after.is_prediction or after.may_be_default):
        return UNRATED  # Taking a rejection back uncovers the stars that were there.
    if before.is_prediction and not after.rating:
        return None
    if after.may_be_default and not before.from_darktable and (before.is_as_written or not before.rating):
        return None
    return after.rating or UNRATED


def _time(file: File) -> int:
    if is_xmp(file.path):
        return file.modified + SAME_SAVE
    # The stars in a RAW file are the camera's, so they came first, whenever the file was copied.
    return file.modified if holds_its_xmp(file.path) else 0


def _described(photo: Photo, file: Path) -> set[Path]:
    """The pictures that a file speaks of. Beside a RAW and its JPEG, `a.xmp` is the RAW's."""
    if not is_xmp(file):
        return {file}
    named = {each for each in photo.pictures if each.name.lower() == file.stem.lower()}
    return named or {each for each in photo.pictures if is_raw(each.name)} or set(photo.pictures)
