"""Google Takeout's JSON files, which say whether a photo is a favourite."""

import re
from pathlib import Path

import msgspec

from stream_app.core.errors import InvalidInputError

_LONGEST_STEM = 46  # Google cuts a longer name short, and only then adds the number of a repeated one.
_PARTS = re.compile(r"(.*?)(?:-edited)?(\(\d+\))?(\.[^.]*)?", re.DOTALL)


class _Description(msgspec.Struct):
    favorited: bool = False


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


def is_favourite(file: Path) -> bool:
    content = file.read_bytes()
    if b'"favorited"' not in content:  # Other programs leave JSON beside photos too.
        return False
    try:
        return msgspec.json.decode(content.decode("utf-8-sig", "replace"), type=_Description).favorited
    except msgspec.DecodeError as error:
        raise InvalidInputError(f"its JSON is damaged ({error}); unpack it from the export again") from error
