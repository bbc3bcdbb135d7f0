"""Google Takeout's JSON files, which say when a photo was taken, and whether it is a favourite or in the bin."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Annotated

import msgspec

from stream_app.core.errors import InvalidInputError
from stream_app.photos.files import File

_LONGEST_STEM = 46  # Google cuts a longer name short, and only then adds the number of a repeated one.
_PARTS = re.compile(r"(.*?)(?:-edited)?(\(\d+\))?(\.[^.]*)?", re.DOTALL)


class Time(msgspec.Struct):
    timestamp: Annotated[float, msgspec.Meta(ge=-62_135_596_800, le=253_402_300_799)]


class Description(msgspec.Struct):
    favorited: bool = False
    trashed: bool = False
    taken: Time | None = msgspec.field(default=None, name="photoTakenTime")


def takeout_names(picture: str) -> list[str]:
    """The names that a picture's JSON file may have, the likeliest first.

    >>> takeout_names("a(1).jpg")[2:]
    ['a.jpg.supplemental-metadata(1).json', 'a.jpg(1).json']
    """
    parts = _PARTS.fullmatch(picture)
    assert parts
    stem, number, suffix = parts.groups("")
    return [
        f"{(name + ending)[:_LONGEST_STEM]}{repeat}.json"
        for name, repeat in dict.fromkeys([(picture, ""), (stem + suffix, number)])
        for ending in (".supplemental-metadata", "")
    ]


@lru_cache(2**18)  # Every scan asks.
def description(file: File) -> Description:
    content = file.path.read_bytes()
    if not re.search(b'"(favorited|trashed|photoTakenTime)"', content):  # Other programs leave JSON beside photos too.
        return Description()
    try:
        return msgspec.json.decode(content.decode("utf-8-sig", "replace"), type=Description, strict=False)
    except msgspec.DecodeError as error:
        raise InvalidInputError(f"its JSON is damaged ({error}); unpack it from the export again") from error


def is_in_the_bin(file: File) -> bool:
    with suppress(OSError, InvalidInputError):  # Reading the stars names a damaged file.
        return description(file).trashed
    return False
