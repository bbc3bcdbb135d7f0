"""The route that issues users' tokens."""

from typing import Annotated

from litestar import post
from litestar.concurrency import sync_to_thread
from litestar.params import JSONBody
from msgspec import Meta

from stream_app.core.errors import InvalidInputError
from stream_app.library.validation import FieldName, Id, Input, accept_id
from stream_app.ranking.filters import Filter, passing
from workers.query.ranking_params import Where
from workers.query.requests import AnyRequest
from workers.query.tokens import Grant, Token, Tokens
from workers.query.worker import Worker

LONGEST_LIFE = 90 * 86400


class NewToken(Input, frozen=True):
    """The user whom a token is for, how long it lasts, and the images' own `fields` that it may read and use.

    A `read_only` one sends no feedback. With `where`, it sees only the images that meet that, in all its calls.
    """

    user: Id
    seconds: Annotated[int, Meta(ge=1)] = 3600
    fields: list[FieldName] = []
    read_only: bool = False
    where: Where | None = None


@post("/tokens", status_code=200)
async def issue_token(request: AnyRequest, data: JSONBody[NewToken], worker: Worker) -> Token:
    """A key that reads and writes one user's ratings, scores and sessions, for up to 90 days."""
    tokens: Tokens | None = request.app.state.tokens
    if not tokens:
        raise InvalidInputError("this service has no key, so it has no tokens; start it with EYEFUL_API_KEY set")
    if data.seconds > LONGEST_LIFE:
        raise InvalidInputError(f"a token lasts {LONGEST_LIFE // 86400} days at most; ask for a shorter time")
    # This refuses a misspelt field, and a test of `rating`, which the user could change.
    await sync_to_thread(passing, worker.replica, Filter(where=data.where))
    grant = Grant(accept_id(data.user, "user"), frozenset(data.fields), data.read_only, data.where)
    token = await sync_to_thread(tokens.issue, grant, data.seconds)
    await worker.note_tokens()
    return token


ROUTES = [issue_token]
