"""The calls for the lists that are the same for everyone, for the topics, and for many users' feeds at once."""

from collections.abc import Iterable
from typing import Unpack

import msgspec

from eyeful.answers import Id, Page, Topic
from eyeful.arguments import MOST_FEED_RESULTS, MOST_FEEDS, CappedOptions, FeedOptions, for_json, in_batches
from eyeful.calls import Call, Request, listing


def feeds(
    users: Iterable[Id], *, n: int = 24, variety: float = 1, **options: Unpack[FeedOptions]
) -> Call[dict[Id, Page]]:
    """The recommendations of any number of users, by user, as for an email run. It needs the operator's key."""
    body = {"n": n, "variety": variety, **for_json(options)}
    pages: dict[Id, Page] = {}
    for batch in in_batches(users, max(1, min(MOST_FEEDS, MOST_FEED_RESULTS // max(n, 1)))):
        answer = yield Request("POST", "feeds", body=body | {"users": batch})
        pages |= zip(batch, msgspec.convert(answer["feeds"], list[Page]), strict=True)
    return pages


def popular(
    user: Id | None = None, *, lately: bool = False, cursor: str | None = None, **options: Unpack[CappedOptions]
) -> Call[Page]:
    """The images with the most likes or high stars, ever or `lately`, without those that a `user` knows."""
    body = {"user": user, "lately": lately, "cursor": cursor, **for_json(options)}
    return msgspec.convert((yield Request("POST", "popular", body=body)), Page)


def trending(user: Id | None = None, *, cursor: str | None = None, **options: Unpack[CappedOptions]) -> Call[Page]:
    """The images that are rising most against their own past. Those with a `score` of 0 only fill the page."""
    body = {"user": user, "cursor": cursor, **for_json(options)}
    return msgspec.convert((yield Request("POST", "trending", body=body)), Page)


def related(
    image: Id, user: Id | None = None, *, cursor: str | None = None, **options: Unpack[CappedOptions]
) -> Call[Page]:
    """What this image's likers and buyers also chose, without those that a `user` knows."""
    body = {"image": image, "user": user, "cursor": cursor, **for_json(options)}
    return msgspec.convert((yield Request("POST", "related", body=body)), Page)


def topics(*, n: int = 10) -> Call[list[Topic]]:
    """The tastes that groups of users share, the largest first, each with `n` images on either side."""
    return msgspec.convert((yield Request("GET", "topics", {"n": n}))["topics"], list[Topic])


def topic_users(topic: int) -> Call[dict[str, float]]:
    """The users whose likeliest topic this is, each with its probability. It needs the operator's key."""
    return {row["user"]: row["probability"] for row in (yield from listing("topics/users", {"topic": topic}))}
