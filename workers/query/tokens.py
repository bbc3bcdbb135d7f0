"""Short-lived tokens that stand for one user. They are signed, so any query worker can check one and none is stored."""

import hmac
import json
import time
from datetime import UTC, datetime

import jwt
import msgspec

from stream_app.core.conditions import Where
from stream_app.core.errors import InvalidInputError, RefusedError
from stream_app.core.records import Record
from stream_app.library.library import Library
from stream_app.users.people import People

ALGORITHM = "HS256"
LONGEST_GRANT = 2000  # as JSON. A token travels in a header, and proxies refuse long ones.


class Token(Record, frozen=True):
    """A user's token, and when it stops working."""

    token: str
    expires: datetime


class Grant(Record, frozen=True, omit_defaults=True, rename={"user": "sub"}):
    """The user whom a token stands for, and the images' `fields` that it may read beside the built-in ones.

    To it, an image that does not meet `where` is not in the library.
    """

    user: str
    fields: frozenset[str] = frozenset()
    read_only: bool = False
    where: Where | None = None


class Tokens:
    """The issuer and checker of tokens. A new API key ends every token. Erasing or merging a user ends theirs."""

    def __init__(self, library: Library, api_key: str) -> None:
        self._library = library
        # With the library's secret mixed in, a token is no help in guessing the API key.
        self._key = hmac.digest(library.settings.secret, api_key.encode(), "sha256")

    def issue(self, grant: Grant, seconds: int) -> Token:
        """A token that lasts so many seconds."""
        user = grant.user
        granted = msgspec.to_builtins(grant)
        if len(json.dumps(granted | {"sub": ""})) > LONGEST_GRANT:
            raise InvalidInputError(f"fields and where: they take over {LONGEST_GRANT:,} bytes of the token; give less")
        people = People(self._library)
        hashed = people.named(user)
        if people.is_merged(hashed):
            raise InvalidInputError("user: it has merged into an account; ask for that account's token")
        expires = int(time.time()) + seconds
        claims = granted | {"exp": expires, "erased": people[hashed].erased}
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
        return msgspec.convert(claims, Grant)
