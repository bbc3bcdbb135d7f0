"""The two ways to spell an accented letter. macOS stores a file's name decomposed, and keyboards type it composed."""

import unicodedata
from collections.abc import Iterable, Mapping
from typing import TypeVar, overload

from stream_app.core.limits import LONGEST_ID

Default = TypeVar("Default")


def composed(text: str) -> str:
    """The text in NFC, unless it is too long to name anything: a run of accents takes quadratic time to compose."""
    return unicodedata.normalize("NFC", text) if len(text) <= 3 * LONGEST_ID else text


def spellings(text: str) -> list[str]:
    """The text as it is, then composed and decomposed.

    >>> [len(each) for each in spellings("é")]
    [1, 2]
    """
    return [text] if text.isascii() else [*dict.fromkeys([text, composed(text), unicodedata.normalize("NFD", text)])]


class KeysById(dict[str, int]):
    """Keys by id, where an id that is not there as it is spelled is found in any other spelling.

    >>> KeysById({"e\\u0301": 7}).get("é")
    7
    """

    def __init__(self, keys: Mapping[str, int]) -> None:
        super().__init__(keys)
        self._by_composed = {composed(id_): id_ for id_ in keys if not id_.isascii()}

    def put(self, id_: str, key: int) -> bool:
        """Returns whether the id is new in this spelling."""
        is_new = not super().__contains__(id_)
        self[id_] = key
        if not id_.isascii():
            self._by_composed[composed(id_)] = id_
        return is_new

    @overload  # type: ignore[override]
    def get(self, id_: str) -> int | None: ...
    @overload
    def get(self, id_: str, default: Default) -> int | Default: ...
    def get(self, id_: str, default: object = None) -> object:
        try:
            return self[id_]
        except KeyError:
            return default

    def among(self, ids: Iterable[str]) -> dict[str, int]:
        """The keys of those of the ids that are here."""
        find = self.get if self._by_composed else super().get  # Without an accented id, ASCII is found as it is.
        return {id_: key for id_ in ids if (key := find(id_) if id_.isascii() else self.get(id_)) is not None}

    def __missing__(self, id_: str) -> int:
        return self[self._by_composed[composed(id_)]]

    def __contains__(self, id_: object) -> bool:
        return super().__contains__(id_) or (isinstance(id_, str) and composed(id_) in self._by_composed)
