from typing import Annotated

from litestar import get, post
from litestar.concurrency import sync_to_thread
from litestar.params import QueryParameter

from stream_app.intake import Id, Input
from stream_app.queries.recommendations import Recommendation, recommendations
from stream_app.queries.results import Result, results
from stream_app.queries.scores import Explanation, Score
from stream_app.queries.topics import Topic, topics
from stream_app.records import Record
from workers.query.openapi import described
from workers.query.requests import PAGE, Call, Name, PageSize, json_body
from workers.query.worker import Worker

Few = Annotated[int, QueryParameter(ge=1, le=100, description="How many images to give")]


class ScoreRequest(Input, frozen=True):
    user: Id
    images: list[Id]


class Scores(Record, frozen=True):
    scores: list[Score]


class Recommendations(Record, frozen=True):
    results: list[Recommendation]


class Questions(Record, frozen=True):
    """`known` is the share of the doubt about this user's taste that their `ratings` have removed."""

    results: list[Result]
    known: float
    ratings: int


class Topics(Record, frozen=True):
    topics: list[Topic]


@post("/scores", status_code=200, operation_class=described(ScoreRequest))
async def score_images(request: Call, worker: Worker) -> Scores:
    """The ratings that a user would give, in the order asked. An unknown user gets the shared taste."""
    asked = await json_body(request, ScoreRequest)
    return Scores(await sync_to_thread(worker.scorer.scores, str(asked.user), list(map(str, asked.images))))


@get("/recommendations", operation_class=described(), sync_to_thread=True)
def recommend(
    worker: Worker,
    user: Name,
    n: PageSize = PAGE,
    variety: Annotated[float, QueryParameter(ge=0, le=100, description="0 orders by score alone")] = 1.0,
) -> Recommendations:
    """The best images that a user has not rated, without near copies of each other."""
    return Recommendations(recommendations(worker.scorer, user, n, variety))


@get("/explanation", operation_class=described(), sync_to_thread=True)
def explain(worker: Worker, user: Name, image: Name) -> Explanation:
    """A score split into its three layers, with the user's own ratings that moved it most."""
    return worker.scorer.explanation(user, image)


@get("/questions", operation_class=described(), sync_to_thread=True)
def ask(worker: Worker, user: Name, n: Few = 10) -> Questions:
    """The images whose ratings would teach most about a user, the most telling first."""
    asked = results(worker.replica.catalog, worker.scorer.questions(user, n))
    return Questions(asked, *worker.scorer.acquaintance(user))


@get("/topics", operation_class=described(), sync_to_thread=True)
def list_topics(worker: Worker, n: Few = 10) -> Topics:
    """Each topic's share of users, and the images that it rates most above and below the shared taste."""
    return Topics(topics(worker.replica, n))


ROUTES = [score_images, recommend, explain, ask, list_topics]
