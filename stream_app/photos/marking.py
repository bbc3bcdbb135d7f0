"""The writing of picks and ratings as XMP, where Lightroom, darktable and digiKam look for it."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from lxml import etree

import eyeful
from stream_app.core import clock
from stream_app.core.disk import open_atomically, unique_draft
from stream_app.core.errors import InvalidInputError
from stream_app.core.photos import FileStars
from stream_app.core.scale import Scale
from stream_app.images import xmp
from stream_app.images.metadata import metadata_of
from stream_app.images.xmp import PICK_KEYWORD
from stream_app.images.xmp_editing import Packet, embedded
from stream_app.photos.folders import Photo
from stream_app.photos.stars import FIRST_REAL, rating_for
from stream_app.photos.statements import Said, holds_its_xmp, is_xmp, read_files, standing_stars
from stream_app.users.user_listings import ListedInteraction, ListedRating

FEWEST_PREDICTED = 3  # Editors' filters take fewer stars for a verdict against a photo.

Edit = Callable[[Packet], None]


def stars_for(rating: float, scale: Scale) -> int:
    """The whole stars nearest to a rating or a score.

    >>> stars_for(3.5, Scale(1, 5)), stars_for(73, Scale(0, 100))
    (4, 4)
    """
    return int(Scale(1, 5).converted(rating, scale) + 0.5)


def given_ratings(
    ratings: Iterable[ListedRating | eyeful.Rating], interactions: Iterable[ListedInteraction | eyeful.Interaction]
) -> dict[str, float]:
    """A user's ratings and likes, by image, without those that were assumed or that a showing implies."""
    implied = {each.image for each in interactions if each.type not in ("like", "dislike")}
    return {
        str(each.image): each.rating
        for each in ratings
        if each.image not in implied and isinstance(each.time, datetime) and each.time >= clock.to_datetime(FIRST_REAL)
    }


def mark_pick(photo: Photo, stars: int, *, predicted: bool = True, is_copy: bool = False) -> None:
    """Gives a photo the keyword of a pick, and these stars unless a person has judged it in any of its files.

    Only sidecars are written, unless the photo `is_copy`: then the marks also go inside its pictures.
    """
    said = _read(photo)
    # A copy of the owner's rating follows that rating, and is no business of a prediction.
    is_judged = any(
        _is_a_persons(each) and (predicted or each.flag or not each.is_as_written) for each in said.values()
    )
    shown = _shown_stars(photo, said)

    def edit(packet: Packet) -> None:
        packet.add_keywords([PICK_KEYWORD])
        if not is_judged and predicted:
            _set_prediction(packet, max(stars, FEWEST_PREDICTED))
        elif not is_judged:
            _set_copy(packet, stars)
        elif xmp.stars_in(packet.root).is_prediction:
            _set_prediction(packet, None)
        # An editor that reads only this file would show no stars otherwise.
        if is_judged and shown and xmp.stars_in(packet.root) == FileStars():
            _set_copy(packet, shown)

    _edit_sidecars(photo, edit)
    for picture in photo.pictures if is_copy else ():
        _edit_picture(picture, edit)


def unmark_pick(photo: Photo) -> None:
    """Takes the keyword of a pick out of a photo's sidecars, with predicted stars that nobody has changed."""
    for sidecar in _sidecars(photo):
        with _naming(sidecar):
            content = sidecar.read_bytes()
            if PICK_KEYWORD.encode() in content:
                packet = Packet(content)
                packet.remove_keywords([PICK_KEYWORD])
                if xmp.stars_in(packet.root).is_prediction:
                    _set_prediction(packet, None)
                _replace(sidecar, packet.content())


def write_rating(photo: Photo, rating: float, scale: Scale) -> bool:
    """Writes the owner's rating into a photo's sidecars, unless its files say the same. Returns whether it wrote.

    The caller has read the photo's stars into the library, so the rating is the later statement.
    """
    shown = _shown_stars(photo, _read(photo))
    if shown and rating_for(shown, scale) == rating:
        return False
    stars = stars_for(rating, scale)

    def edit(packet: Packet) -> None:
        present = xmp.stars_in(packet.root)
        if present.rating != stars or present.is_prediction:
            _set_copy(packet, stars)

    return _edit_sidecars(photo, edit)


def _read(photo: Photo) -> Said:
    def refuse(file: Path, cause: str) -> None:
        raise InvalidInputError(f"{file}: {cause}")

    return read_files(photo, refuse)


def _is_a_persons(said: FileStars) -> bool:
    """Whether a file has stars or a flag from a person, or has had a prediction which they took out."""
    return bool(said.flag or ((said.rating or said.written) and not said.is_prediction))


def _shown_stars(photo: Photo, said: Said) -> int:
    """The stars that the files give as a person's, whether they or Eyeful put them there."""
    as_persons = {file: each if each.predicted else each.replace(written=None) for file, each in said.items()}
    return standing_stars(photo, as_persons)


def _set_prediction(packet: Packet, stars: int | None) -> None:
    keywords = [f"Eyeful predicted {stars} stars"] if stars else []
    packet.remove_keywords(set(filter(xmp.PREDICTION_KEYWORD.fullmatch, packet.keywords)) - set(keywords))
    packet.add_keywords(keywords)
    packet.set("xmp:Rating", stars)
    packet.set("eyeful:PredictedRating", stars)


def _set_copy(packet: Packet, stars: int) -> None:
    packet.remove_keywords(filter(xmp.PREDICTION_KEYWORD.fullmatch, packet.keywords))
    packet.set("xmp:Rating", stars)
    packet.set("eyeful:PredictedRating", None)
    packet.set("eyeful:CopiedRating", stars)


def _sidecars(photo: Photo) -> list[Path]:
    """The sidecars that a photo's marks may go into."""
    sidecars = [file.path for file in photo.sidecars if is_xmp(file.path)]
    return [each for each in sidecars if not (photo.borrows_xmp and each.stem.lower() == photo.path.stem.lower())]


def _missing_sidecars(photo: Photo) -> dict[Path, Path]:
    """The sidecars to create, each with its picture: `a.cr3.xmp` for darktable and digiKam, `a.xmp` for Lightroom."""
    present = {sidecar.stem.lower() for sidecar in _sidecars(photo)}
    missing = {}
    for picture in photo.pictures:
        # darktable takes over the edits in Lightroom's sidecar only while the picture has none under its own name.
        if picture.stem.lower() in present:
            continue
        if picture.name.lower() not in present:
            missing[picture.with_name(f"{picture.name}.xmp")] = picture
        if not (holds_its_xmp(picture) or photo.borrows_xmp):
            missing[picture.with_suffix(".xmp")] = picture
    return missing


def _edit_sidecars(photo: Photo, edit: Edit) -> bool:
    """Edits the photo's sidecars, and returns whether any has changed. If one is damaged, none is written."""
    missing = _missing_sidecars(photo)
    packets = {}
    for sidecar in *_sidecars(photo), *missing:
        with _naming(sidecar):
            packets[sidecar] = Packet(sidecar.read_bytes()) if sidecar.exists() else _new_packet(missing.get(sidecar))
            edit(packets[sidecar])
    changed = {sidecar: packet for sidecar, packet in packets.items() if packet.is_changed}
    for sidecar, packet in changed.items():
        with _naming(sidecar):
            _replace(sidecar, packet.content())
    return bool(changed)


def _new_packet(picture: Path | None) -> Packet:
    """A packet for a new sidecar. It hides the picture's own from an editor, so it starts with all but its stars."""
    metadata = metadata_of(picture) if picture else None
    if metadata is None:
        return Packet()
    packet = Packet(b"" if xmp.is_blank(metadata.packet) else etree.tostring(xmp.parse_leniently(metadata.packet)))
    for name in xmp.JUDGMENTS:
        packet.set(name, None)
    for name, texts in metadata.iptc.items():
        packet.fill_in(name, texts)
    return packet


def _edit_picture(copy: Path, edit: Edit) -> None:
    metadata = metadata_of(copy) if holds_its_xmp(copy) else None
    if metadata is None:
        return
    with _naming(copy):
        packet = Packet(metadata.packet)
        edit(packet)
        content = embedded(copy.read_bytes(), packet.content())
        if content:
            _replace(copy, content)


def _replace(file: Path, content: bytes) -> None:
    """Replaces a file at once. A link stays a link, and the file keeps its permissions."""
    target = file.resolve()
    mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
    if mode is not None and not (mode & 0o222 and os.access(target, os.W_OK)):
        raise InvalidInputError("it is read-only; make it writable")
    draft = unique_draft(target.parent)
    with open_atomically(target, draft=draft) as new:
        new.write(content)
        if mode is not None:
            draft.chmod(mode)


@contextmanager
def _naming(file: Path) -> Iterator[None]:
    """Puts the file's name in an error."""
    try:
        yield
    except OSError as error:
        raise InvalidInputError(f"{file}: {error.strerror or error}") from error
    except InvalidInputError as error:
        raise InvalidInputError(f"{file}: {error}") from error
