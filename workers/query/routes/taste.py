from typing import Annotated

from litestar import get, post
from litestar.concurrency import sync_to_thread
from litestar.params import QueryParameter
from msgspec import Meta

from stream_app.intake import Id
from stream_app.queries.recommendations import Recommendations, recommendations
from stream_app.queries.results import Result, results
from stream_app.queries.scores import Explanation, Score
from stream_app.queries.topics import Topic, topics
from stream_app.records import Record
from workers.query.audience import Exclude, Filtered, Folder, ForSomeone, Liked, Tag
from workers.query.guard import FOR_TOKENS
from workers.query.openapi import described
from workers.query.requests import (
    PAGE,
    Batch,
    Call,
    Count,
    Cursor,
    Name,
    PageSize,
    converted,
    json_body,
)
from workers.query.worker import QueryWorker, Worker

Few = Annotated[int, QueryParameter(ge=1, le=100, description="How many images to give")]


class ScoreRequest(ForSomeone, frozen=True, kw_only=True):
    images: Batch[Id]


class RecommendationRequest(Filtered, frozen=True, kw_only=True):
    variety: Annotated[float, Meta(ge=0, le=100)] = 1.0
    n: Count = PAGE
    cursor: str | None = None


class Scores(Record, frozen=True):
    scores: list[Score]


class Questions(Record, frozen=True):
    """`known` is the share of the doubt about this user's taste that their `ratings` have removed."""

    results: list[Result]
    known: float
    ratings: int


class Topics(Record, frozen=True):
    topics: list[Topic]


@post("/scores", opt=FOR_TOKENS, status_code=200, operation_class=described(ScoreRequest))
async def score_images(request: Call, worker: Worker) -> Scores:
    """The ratings that a user would give, in the order asked. An unknown user gets the shared taste."""
    asked = await json_body(request, ScoreRequest)
    return Scores(await sync_to_thread(worker.scorer.scores, asked.person(), list(map(str, asked.images))))


@get("/recommendations", opt=FOR_TOKENS, operation_class=described(), sync_to_thread=True)
def list_recommendations(
    worker: Worker,
    user: Name | None = None,
    liked: Liked = None,
    variety: Annotated[float, QueryParameter(ge=0, le=100, description="0 orders by score alone")] = 1.0,
    tag: Tag = None,
    folder: Folder = None,
    exclude: Exclude = None,
    n: PageSize = PAGE,
    cursor: Cursor = None,
) -> Recommendations:
    """The best images that a user has not rated, without near copies of each other."""
    who, where = {"user": user, "liked": liked}, {"tags": tag, "folder": folder, "exclude": exclude}
    page = {"variety": variety, "n": n, "cursor": cursor}
    return _recommend(worker, converted({**who, **where, **page}, RecommendationRequest))


@post("/recommendations", opt=FOR_TOKENS, status_code=200, operation_class=described(RecommendationRequest))
async def recommend(request: Call, worker: Worker) -> Recommendations:
    """The same, for lists that are too long for a URL."""
    return await sync_to_thread(_recommend, worker, await json_body(request, RecommendationRequest))


@get("/explanation", opt=FOR_TOKENS, operation_class=described(), sync_to_thread=True)
def explain(worker: Worker, user: Name, image: Name) -> Explanation:
    """A score split into its three layers, with the user's own ratings that moved it most."""
    return worker.scorer.explanation(user, image)


@get("/questions", opt=FOR_TOKENS, operation_class=described(), sync_to_thread=True)
def ask(worker: Worker, user: Name, n: Few = 10) -> Questions:
    """The images whose ratings would teach most about a user, the most telling first."""
    asked = results(worker.replica.catalog, worker.scorer.questions(user, n))
    return Questions(asked, *worker.scorer.acquaintance(user))


@get("/topics", opt=FOR_TOKENS, operation_class=described(), sync_to_thread=True)
def list_topics(worker: Worker, n: Few = 10) -> Topics:
    """Each topic's share of users, and the images that it rates most above and below the shared taste."""
    return Topics(topics(worker.replica, n))


def _recommend(worker: QueryWorker, asked: RecommendationRequest) -> Recommendations:
    return recommendations(worker.scorer, asked.person(), asked.n, asked.variety, asked.filter(), asked.cursor)


ROUTES = [score_images, list_recommendations, recommend, explain, ask, list_topics]
