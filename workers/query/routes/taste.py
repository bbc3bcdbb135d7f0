from litestar import get, post
from litestar.concurrency import sync_to_thread

from stream_app.intake import Id, Input
from stream_app.queries.scores import Recommendation, Score
from stream_app.records import Record
from workers.query.openapi import described
from workers.query.requests import PAGE, Call, Name, PageSize, json_body
from workers.query.worker import Worker


class ScoreRequest(Input, frozen=True):
    user: Id
    images: list[Id]


class Scores(Record, frozen=True):
    scores: list[Score]


class Recommendations(Record, frozen=True):
    results: list[Recommendation]


@post("/scores", status_code=200, operation_class=described(ScoreRequest))
async def score_images(request: Call, worker: Worker) -> Scores:
    """The ratings that a user would give, in the order asked. An unknown user gets the shared taste."""
    asked = await json_body(request, ScoreRequest)
    return Scores(await sync_to_thread(worker.scorer.scores, str(asked.user), list(map(str, asked.images))))


@get("/recommendations", operation_class=described(), sync_to_thread=True)
def recommend(worker: Worker, user: Name, n: PageSize = PAGE) -> Recommendations:
    """The best images that a user has not rated."""
    return Recommendations(worker.scorer.recommendations(user, n))


ROUTES = [score_images, recommend]
