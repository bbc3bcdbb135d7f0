"""What a photo's files say of it beside its stars: its keywords, and a capture time that lies in a sidecar."""

from contextlib import suppress
from pathlib import Path

from stream_app.core.errors import InvalidInputError
from stream_app.core.photos import Shot
from stream_app.core.spelling import composed
from stream_app.images import xmp
from stream_app.images.metadata import metadata_of
from stream_app.photos.folders import Photo
from stream_app.photos.statements import is_xmp
from stream_app.photos.takeout import description

MOST_KEYWORDS, LONGEST_KEYWORD = 100, 200  # as for tags


def keywords_of(photo: Photo) -> tuple[str, ...]:
    """The keywords in the newest of a photo's sidecars that has any, or else in its pictures."""
    for file in *_xmp_sidecars(photo), *photo.pictures:
        with suppress(OSError, InvalidInputError):  # Reading the stars names a damaged file.
            metadata = None if is_xmp(file) else metadata_of(file)
            packet = file.read_bytes() if is_xmp(file) else metadata.packet if metadata else b""
            found = [] if xmp.is_blank(packet) else xmp.persons_keywords(xmp.parse_leniently(packet))
            if found := found or (metadata.iptc.get("dc:subject", []) if metadata else []):
                return tuple(dict.fromkeys(composed(each)[:LONGEST_KEYWORD] for each in found))[:MOST_KEYWORDS]
    return ()


def with_sidecar_time(shot: Shot, photo: Photo) -> Shot:
    """The shot with the time that an editor has corrected it to, or else with Takeout's if it has none."""
    for sidecar in _xmp_sidecars(photo):
        with suppress(OSError, InvalidInputError):
            if (taken := xmp.taken_in(sidecar.read_bytes())) is not None:
                # A sidecar often repeats the camera's time without its fraction.
                return shot if shot.taken is not None and abs(taken - shot.taken) < 1 else shot.replace(taken=taken)
    for file in photo.sidecars if shot.taken is None else ():
        with suppress(OSError, InvalidInputError):
            if not is_xmp(file.path) and (time := description(file).taken):
                return shot.replace(taken=time.timestamp)
    return shot


def _xmp_sidecars(photo: Photo) -> list[Path]:
    return [file.path for file in photo.sidecars if is_xmp(file.path)]
