"""The routes that start and stop the comparison with a stranger's feed. The status has its figures."""

from typing import Annotated

from litestar import delete, post
from litestar.params import JSONBody
from msgspec import Meta

from stream_app.core.events.library import HoldoutSet
from stream_app.library.validation import Input
from workers.query.requests import Wait
from workers.query.worker import Worker


class NewHoldout(Input, frozen=True):
    """The share of users who get a stranger's feed in place of their own feed, such as 0.1 for a tenth."""

    share: Annotated[float, Meta(ge=0.001, le=0.9)]


@post("/holdout", status_code=204)
async def start_holdout(data: JSONBody[NewHoldout], worker: Worker, wait: Wait = False) -> None:
    """Draws the groups and starts a fresh comparison, unless one with this share is running."""
    await worker.publish([HoldoutSet(share=data.share)], wait)


@delete("/holdout")
async def stop_holdout(worker: Worker, wait: Wait = False) -> None:
    """Gives everyone their own feed again. The figures stay in the status until the next start."""
    await worker.publish([HoldoutSet(share=0)], wait)


ROUTES = [start_holdout, stop_holdout]
