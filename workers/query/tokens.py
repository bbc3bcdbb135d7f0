"""Short-lived tokens that stand for one user. They are signed, so any query worker can check one and none is stored."""

import hmac
import json
import time
from collections.abc import Collection
from datetime import UTC, datetime

import jwt

from stream_app.core.errors import InvalidInputError, RefusedError
from stream_app.core.records import Record
from stream_app.library.library import Library
from stream_app.users.people import People

ALGORITHM = "HS256"
LONGEST_FIELDS = 2000  # as JSON. A token travels in a header, and proxies refuse long ones.


class Token(Record, frozen=True):
    """A user's token, and when it stops working."""

    token: str
    expires: datetime


class Grant(Record, frozen=True):
    """The user whom a token stands for, and the images' fields that it may read beside the built-in ones."""

    user: str
    fields: frozenset[str]


class Tokens:
    """The issuer and checker of tokens. A new API key ends every token. Erasing or merging a user ends theirs."""

    def __init__(self, library: Library, api_key: str) -> None:
        self._library = library
        # With the library's secret mixed in, a token is no help in guessing the API key.
        self._key = hmac.digest(library.settings.secret, api_key.encode(), "sha256")

    def issue(self, user: str, seconds: int, fields: Collection[str]) -> Token:
        """A token for the user that lasts so many seconds, and may read these fields."""
        names = sorted(set(fields))
        if len(json.dumps(names)) > LONGEST_FIELDS:
            raise InvalidInputError(f"fields: the names take over {LONGEST_FIELDS:,} bytes of the token; name fewer")
        people = People(self._library)
        hashed = people.named(user)
        if people.is_merged(hashed):
            raise InvalidInputError("user: it has merged into an account; ask for that account's token")
        expires = int(time.time()) + seconds
        claims = {"sub": user, "exp": expires, "erased": people[hashed].erased, "fields": names}
        return Token(jwt.encode(claims, self._key, ALGORITHM), datetime.fromtimestamp(expires, UTC))

    def grant_of(self, token: str) -> Grant:
        """What a token stands for. A token that is not valid is refused."""
        try:
            claims = jwt.decode(token, self._key, [ALGORITHM])
        except jwt.ExpiredSignatureError:
            raise RefusedError("the token has expired; ask for a new one") from None
        except jwt.InvalidTokenError:
            raise RefusedError("the key or token is missing or wrong; send `Authorization: Bearer KEY`") from None
        people = People(self._library)
        hashed = people.named(claims["sub"])
        if people.is_merged(hashed) or people[hashed].erased != claims["erased"]:
            raise RefusedError("the token's user has been erased or merged; ask for a new one")
        return Grant(str(claims["sub"]), frozenset(claims.get("fields", ())))
