"""The route that issues users' tokens."""

from typing import Annotated

from litestar import post
from litestar.params import JSONBody
from msgspec import Meta

from stream_app.core.errors import InvalidInputError
from stream_app.library.validation import FieldName, Id, Input, accept_id
from workers.query.requests import AnyRequest
from workers.query.tokens import Token, Tokens

LONGEST_LIFE = 90 * 86400


class NewToken(Input, frozen=True):
    """The user whom a token is for, how long it lasts, and the images' own `fields` that it may read and use."""

    user: Id
    seconds: Annotated[int, Meta(ge=1)] = 3600
    fields: list[FieldName] = []


@post("/tokens", status_code=200, sync_to_thread=True)
def issue_token(request: AnyRequest, data: JSONBody[NewToken]) -> Token:
    """A key that reads and writes one user's ratings, scores and sessions, for up to 90 days."""
    tokens: Tokens | None = request.app.state.tokens
    if not tokens:
        raise InvalidInputError("this service has no key, so it has no tokens; start it with EYEFUL_API_KEY set")
    if data.seconds > LONGEST_LIFE:
        raise InvalidInputError(f"a token lasts {LONGEST_LIFE // 86400} days at most; ask for a shorter time")
    return tokens.issue(accept_id(data.user, "user"), data.seconds, data.fields)


ROUTES = [issue_token]
