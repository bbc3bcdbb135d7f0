"""The index by which an erasure finds a user's dead letters without reading the others.

A letter's terms are its author, and the users that it names or, if it cannot be read, its words.
"""

import hashlib
import json
import re
from contextlib import suppress

from stream_app.core.events import DeadLetter
from stream_app.library.tables import LETTERS_BY_TERM, TERM_COUNTS
from stream_app.library.transaction import Transaction

TERM_BYTES = 64  # about what a term's rows take in the store

# Any other character is a word by itself, so that every id has a word.
_WORD = re.compile(rb"[\w.]+|[\xc0-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf7][\x80-\xbf]{3}|.", re.DOTALL)


class LetterIndex:
    """The index as one transaction has it. It holds keyed hashes, and may offer a letter that does not match."""

    def __init__(self, transaction: Transaction, secret: bytes) -> None:
        self._letters = transaction[LETTERS_BY_TERM]
        self._counts = transaction[TERM_COUNTS]
        self._secret = secret

    def add(self, letter: DeadLetter) -> None:
        self._put(letter, present=True)

    def remove(self, letter: DeadLetter) -> None:
        self._put(letter, present=False)

    def by_author(self, author: str) -> set[str]:
        return self._ids(self._group(b"author " + author.encode()))

    def by_user(self, user: str) -> set[str]:
        """The ids of the letters that may name a user. One that spells out the id has even its rarest word."""
        ids = self._ids(self._group(_user_term(user)))
        for spelling in _spellings(user):
            groups = [self._group(term) for term in _word_terms(spelling)]
            self._counts.prefetch(groups)
            ids |= self._ids(min(groups, key=lambda group: self._counts[group] or 0, default=0))
        return ids

    def _put(self, letter: DeadLetter, *, present: bool) -> None:
        groups = {self._group(term) for term in terms(letter.content)}
        self._counts.prefetch(groups)
        for group in groups:
            self._letters[group, letter.id] = present or None
            self._counts[group] = (self._counts[group] or 0) + (1 if present else -1) or None

    def _ids(self, group: int) -> set[str]:
        return {id_ for _, id_ in self._letters.rows(group)} if self._counts[group] else set()

    def _group(self, term: bytes) -> int:
        return int.from_bytes(hashlib.blake2b(term, key=self._secret, digest_size=8).digest()) >> 2


def terms(content: bytes) -> set[bytes]:
    users = users_in(content)
    found = _word_terms(content) if users is None else {_user_term(user) for user in users}
    if author := author_in(content):
        found.add(b"author " + author.encode())
    return found


def author_in(content: bytes) -> str | None:
    """The author of a selection, which may have been cut short."""
    found = re.search(rb'"author": ?"([0-9a-f]{32})"', content)
    return found[1].decode() if found else None


def names(content: bytes, user: str) -> bool:
    """Whether the event is the user's or, if it cannot be read, whether their id is a word in it.

    >>> [names(each, "7") for each in (b'{"user": 7}', b'{"image": 7}', b'{"user": "7", "ima', b'{"user": 17, "')]
    [True, False, True, False]
    """
    if (users := users_in(content)) is not None:
        return user in users
    spellings = b"|".join(map(re.escape, _spellings(user)))
    return bool(re.search(rb"(?<![\w.])(?:%b)(?![\w.])" % spellings, content))


def users_in(content: bytes) -> list[str] | None:
    """The users that an event names, or `None` if it cannot be read."""
    with suppress(ValueError, RecursionError):
        if isinstance(event := json.loads(content), dict):
            return [str(event[field]) for field in ("user", "into") if field in event]
    return None


def _spellings(user: str) -> set[bytes]:
    return {user.encode(), json.dumps(user)[1:-1].encode()}


def _user_term(user: str) -> bytes:
    return b"user " + user.encode(errors="surrogatepass")


def _word_terms(text: bytes) -> set[bytes]:
    return {b"word " + word for word in set(_WORD.findall(text))}
