"""The routes about taste: scores, recommendations, explanations, questions and topics."""

from typing import Annotated

from litestar import get, post
from litestar.concurrency import sync_to_thread
from litestar.params import JSONBody, QueryParameter
from msgspec import Meta, structs

from stream_app.core.errors import InvalidInputError
from stream_app.core.records import Record
from stream_app.feed.explanation import Explanation, explanation
from stream_app.feed.recommendations import Recommendation, Recommendations, recommendations
from stream_app.library.validation import Id, Input, Tags
from stream_app.ranking.filters import Filter
from stream_app.ranking.results import Result, results
from stream_app.taste.audiences import TopicUserPage, of_topic
from stream_app.taste.descriptions import Portrait, Topic, portrait, topics
from stream_app.taste.scores import Score
from workers.query.auth import FOR_ALL_READERS, FOR_THE_READ_KEY, READ_FOR_TOKENS
from workers.query.ranking_params import (
    MOST_EXCLUDED,
    Boosts,
    BoostText,
    Caps,
    CapText,
    Include,
    Liked,
    RankingParams,
    ResultParams,
    TasteParams,
    UrlFilter,
    Where,
)
from workers.query.requests import PAGE, AnyRequest, Batch, Count, Cursor, Name, PageSize, converted
from workers.query.visibility import Visibility
from workers.query.worker import QueryWorker, Worker

MOST_FEEDS = 100
MOST_FEED_RESULTS = 2400

Few = Annotated[int, QueryParameter(ge=1, le=100, description="How many images to give")]


class ScoreRequest(TasteParams, frozen=True, kw_only=True):
    """The images to score, and for whom. `before_swaps` leaves out what the user's swaps among them have taught."""

    images: Batch[Id]
    before_swaps: bool = False


class RecommendationRequest(RankingParams, frozen=True, kw_only=True):
    """A request for a page of recommendations."""

    variety: Annotated[float, Meta(ge=0, le=100)] = 1.0
    n: Count = PAGE
    cursor: str | None = None


class QuestionRequest(ResultParams, frozen=True, kw_only=True):
    """A request for the images to ask a user about."""

    n: Annotated[int, Meta(ge=1, le=100)] = 10


class FeedsRequest(Input, frozen=True, kw_only=True):
    """A request for the first page of several users' recommendations. `users` times `n` is at most 2,400."""

    users: Annotated[list[Id], Meta(max_length=MOST_FEEDS)]
    tags: Tags = []
    folder: Annotated[str, Meta(min_length=1)] | None = None
    exclude: Annotated[list[Id], Meta(max_length=MOST_EXCLUDED)] = []
    where: Where | None = None
    cap: Caps = {}
    boost: Boosts = []
    include: Include = []
    variety: Annotated[float, Meta(ge=0, le=100)] = 1.0
    n: Count = PAGE


class UserFeed(Record, frozen=True):
    """One user's page. Its `next` is a cursor for `/v1/recommendations`."""

    user: str
    results: list[Recommendation]
    next: str | None


class Feeds(Record, frozen=True):
    """The users' pages, in the order asked."""

    feeds: list[UserFeed]


class Scores(Record, frozen=True):
    """The scores, in the order asked."""

    scores: list[Score]


class Questions(Record, frozen=True):
    """The images to ask a user about.

    `known` is the share of the doubt about this user's taste that their `ratings` have removed.
    """

    results: list[Result]
    known: float
    ratings: int


class TopicList(Record, frozen=True):
    """The topics of the taste model."""

    topics: list[Topic]


@post("/scores", opt=FOR_ALL_READERS, status_code=200, sync_to_thread=True)
def score_images(request: AnyRequest, data: JSONBody[ScoreRequest], worker: Worker) -> Scores:
    """The ratings that a user would give, in the order asked. An unknown user gets the shared taste."""
    return Scores(_scores(worker, worker.visibility(request), data))


@get("/recommendations", opt=FOR_ALL_READERS, sync_to_thread=True)
def list_recommendations(
    request: AnyRequest,
    worker: Worker,
    which: UrlFilter,
    liked: Liked = None,
    variety: Annotated[float, QueryParameter(ge=0, le=100, description="0 orders by score alone")] = 1.0,
    cap: CapText = None,
    boost: BoostText = None,
    n: PageSize = PAGE,
    cursor: Cursor = None,
) -> Recommendations:
    """The best images that a user has not rated, without near copies of each other."""
    page = {"variety": variety, "cap": cap, "boost": boost, "n": n, "cursor": cursor}
    return _recommend(
        worker, worker.visibility(request), converted({"liked": liked, **which, **page}, RecommendationRequest)
    )


@post("/recommendations", opt=FOR_ALL_READERS, status_code=200, sync_to_thread=True)
def recommend(request: AnyRequest, data: JSONBody[RecommendationRequest], worker: Worker) -> Recommendations:
    """The best unrated images, as `GET /v1/recommendations` gives, for lists too long for a URL."""
    return _recommend(worker, worker.visibility(request), data)


@post("/feeds", opt=FOR_THE_READ_KEY, status_code=200)
async def recommend_to_many(request: AnyRequest, data: JSONBody[FeedsRequest], worker: Worker) -> Feeds:
    """Several users' recommendations, as for an email run. Each gets what their own call would give."""
    if len(data.users) * data.n > MOST_FEED_RESULTS:
        raise InvalidInputError(
            f"users: {len(data.users)} pages of {data.n} are over {MOST_FEED_RESULTS:,} results; "
            f"send {MOST_FEED_RESULTS // data.n} users at a time"
        )
    shared = {name: value for name, value in structs.asdict(data).items() if name != "users"}
    feeds = []
    for user in map(str, data.users):
        own = RecommendationRequest(user=user, **shared)
        page = await sync_to_thread(_recommend, worker, worker.visibility(request), own)
        feeds.append(UserFeed(user, page.results, page.next))
    return Feeds(feeds)


@get("/explanation", opt=READ_FOR_TOKENS, sync_to_thread=True)
def explain(request: AnyRequest, worker: Worker, user: Name, image: Name) -> Explanation:
    """A score split into its three layers, and the image's place in the feed, with what the user did to cause both."""
    visibility = worker.visibility(request)
    visibility.check([image])
    return explanation(worker.scorer, user, image, visibility.asker)


@get("/questions", opt=FOR_ALL_READERS, sync_to_thread=True)
def ask(request: AnyRequest, worker: Worker, which: UrlFilter, n: Few = 10) -> Questions:
    """The images whose ratings would teach most about a `user`, the most telling first."""
    return _questions(worker, worker.visibility(request), converted({**which, "n": n}, QuestionRequest))


@post("/questions", opt=FOR_ALL_READERS, status_code=200, sync_to_thread=True)
def ask_with_body(request: AnyRequest, data: JSONBody[QuestionRequest], worker: Worker) -> Questions:
    """The images whose ratings would teach most, as `GET /v1/questions` gives, for lists too long for a URL."""
    return _questions(worker, worker.visibility(request), data)


@get("/taste", opt=READ_FOR_TOKENS, sync_to_thread=True)
def describe_taste(request: AnyRequest, worker: Worker, user: Name, n: Few = 10) -> Portrait:
    """What a user likes more and less than is usual, in images and words, and the topics that describe them."""
    return portrait(worker.scorer, user, n, Filter(asker=worker.visibility(request).asker))


@get("/topics", opt=READ_FOR_TOKENS, sync_to_thread=True)
def list_topics(request: AnyRequest, worker: Worker, n: Few = 10) -> TopicList:
    """Each topic's name and size, and the subjects and images that it rates most above and below the shared taste."""
    return TopicList(topics(worker.replica, n, Filter(asker=worker.visibility(request).asker)))


@get("/topics/users", sync_to_thread=True)
def list_topic_users(worker: Worker, topic: int, n: PageSize = 100, cursor: Cursor = None) -> TopicUserPage:
    """The people whose likeliest topic this is, as an audience to address."""
    return of_topic(worker.replica, topic, cursor, n)


def _scores(worker: QueryWorker, visibility: Visibility, asked: ScoreRequest) -> list[Score]:
    person = visibility.person(asked)
    scores = worker.scorer.scores(person, list(map(str, asked.images)), before_swaps=asked.before_swaps)
    withheld = visibility.withheld(asked.images)
    return [Score(each.image) if each.image in withheld else each for each in scores]


def _questions(worker: QueryWorker, visibility: Visibility, asked: QuestionRequest) -> Questions:
    if asked.user is None:
        raise InvalidInputError("user: it is missing; name whom the questions are for")
    user = str(asked.user)
    images = worker.scorer.questions(user, asked.n, wanted=visibility.filter(asked))
    page = Questions(results(worker.replica.catalog, images), *worker.scorer.acquaintance(user))
    return visibility.including(page, asked.include)


def _recommend(worker: QueryWorker, visibility: Visibility, asked: RecommendationRequest) -> Recommendations:
    person = visibility.person(asked)
    page = recommendations(worker.scorer, person, asked.n, asked.variety, visibility.filter(asked), asked.cursor)
    return visibility.including(page, asked.include)


ROUTES = [
    score_images,
    list_recommendations,
    recommend,
    recommend_to_many,
    explain,
    ask,
    ask_with_body,
    describe_taste,
    list_topics,
    list_topic_users,
]
