"""Every call of the client, free of I/O: it yields requests, is sent their answers, and returns the result.

Each request is safe to send twice. A write carries its time, from the service's clock and not this machine's.
"""

import sys
from collections.abc import Generator, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple, TypeVar, Unpack

import msgspec

from eyeful.answers import (
    ActiveUser,
    Code,
    CodeImage,
    Duplicate,
    Id,
    Image,
    Interaction,
    Page,
    Portrait,
    Rater,
    Rating,
    Score,
    Session,
    Status,
    Token,
)
from eyeful.arguments import (
    BATCH,
    Filters,
    Options,
    RankingOptions,
    SearchOptions,
    SessionOptions,
    as_base64,
    as_list,
    for_json,
    for_url,
    in_batches,
)

T = TypeVar("T")


class Request(NamedTuple):
    method: str
    path: str
    query: Mapping[str, Any] = {}
    body: Any = None
    files: Sequence[tuple[str, bytes]] = ()


class Now:
    """Yielded in place of a request, for the time on the service's clock."""


Call = Generator[Request | Now, Any, T]


def status() -> Call[Status]:
    return msgspec.convert((yield Request("GET", "status")), Status)


def start_holdout(share: float) -> Call[None]:
    """Gives this share of the users popularity in place of their feed. The status's `holdout` compares the groups."""
    yield Request("POST", "holdout", {"wait": True}, {"share": share})


def stop_holdout() -> Call[None]:
    """Gives everyone their own feed again, and keeps the figures."""
    yield Request("DELETE", "holdout", {"wait": True})


def token(
    user: Id,
    *,
    seconds: int = 3600,
    fields: Iterable[str] = (),
    read_only: bool = False,
    where: Mapping[str, Any] | None = None,
) -> Call[Token]:
    """A key for a browser or a phone, good for this user's ratings, scores and sessions alone.

    Of the fields that you have given images, it can read and use only those in `fields`. A `read_only` one sends no
    feedback. With `where`, it sees only the images that meet that.
    """
    names = [fields] if isinstance(fields, str) else list(fields)
    body = {"user": user, "seconds": seconds, "fields": names, "read_only": read_only, "where": where}
    return msgspec.convert((yield Request("POST", "tokens", body=body)), Token)


def publish(events: Iterable[Mapping[str, Any]], *, wait: bool = False) -> Call[int]:
    """Sends public events in batches, and returns their number. With `wait`, they are learned by then."""
    sent = 0
    for batch in in_batches(events):
        timed = yield from _timed(batch)
        yield Request("POST", "events", {"wait": wait}, timed)
        sent += len(batch)
    return sent


def rate(user: Id, image: Id, rating: float = 1, *, wait: bool = False) -> Call[None]:
    """In a library of likes, leave the rating out for a like, and give 0 for shown and not liked."""
    yield from add_ratings([Rating(user, image, rating)], wait=wait)


def add_ratings(
    ratings: Iterable[tuple[Id, Id, float] | tuple[Id, Id, float, datetime | float | None]], *, wait: bool = False
) -> Call[int]:
    """Any number of them; they are read and sent a batch at a time."""
    return (yield from publish(({"type": "rating", **Rating(*each)._asdict()} for each in ratings), wait=wait))


def interact(user: Id, image: Id, interaction: str, *, wait: bool = False) -> Call[None]:
    """The `interaction` is shown, click, like, save, download, purchase, dislike or keep."""
    yield from add_interactions([Interaction(user, image, interaction)], wait=wait)


def add_interactions(
    interactions: Iterable[tuple[Id, Id, str] | tuple[Id, Id, str, datetime | float | None]], *, wait: bool = False
) -> Call[int]:
    """Any number of them; they are read and sent a batch at a time."""
    sent = 0
    for batch in in_batches(interactions):
        timed = yield from _timed(Interaction(*each)._asdict() for each in batch)
        yield Request("POST", "interactions", {"wait": wait}, {"interactions": timed})
        sent += len(batch)
    return sent


def delete_rating(user: Id, image: Id, *, wait: bool = False) -> Call[None]:
    """Takes back the user's rating of the image, and all their interactions with it."""
    yield Request("DELETE", "ratings", {"user": user, "image": image, "time": (yield Now()), "wait": wait})


def delete_interaction(user: Id, image: Id, interaction: str, *, wait: bool = False) -> Call[None]:
    """Takes back one kind of interaction, such as a like, and leaves the others."""
    query = {"user": user, "image": image, "type": interaction, "time": (yield Now()), "wait": wait}
    yield Request("DELETE", "interactions", query)


def ratings(user: Id) -> Call[list[Rating]]:
    rows = yield from listing("ratings", {"user": user})
    return [Rating(user, row["image"], row["rating"], datetime.fromisoformat(row["time"])) for row in rows]


def interactions(user: Id) -> Call[list[Interaction]]:
    """The one that stands for each image."""
    rows = yield from listing("interactions", {"user": user})
    return [Interaction(user, row["image"], row["type"], datetime.fromisoformat(row["time"])) for row in rows]


def raters(image: Id, *, n: int = BATCH) -> Call[list[Rater]]:
    """The latest `n` users who have rated an image or done more than see it. It needs the operator's key."""
    return msgspec.convert((yield from listing("raters", {"image": image}, most=n)), list[Rater])


def active_users(*, n: int = 100) -> Call[list[ActiveUser]]:
    """The users who have a rating or an interaction for the most images. It needs the operator's key."""
    return msgspec.convert((yield Request("GET", "users/active", {"n": n}))["users"], list[ActiveUser])


def export_user(user: Id) -> Call[dict[str, Any]]:
    """All that is held on one person, as plain JSON values. It needs the operator's key."""
    return dict((yield Request("GET", "users/export", {"id": user})))


def erase_user(user: Id, *, wait: bool = False) -> Call[None]:
    yield Request("DELETE", "users", {"id": user, "time": (yield Now()), "wait": wait})


def add_vectors(
    vectors: Iterable[tuple[Id, Iterable[float]]],
    *,
    encoder: str | None = None,
    time: datetime | float | None = None,
    imported: datetime | None = None,
    wait: bool = False,
) -> Call[int]:
    """Takes ids with their vectors. If `encoder` names what made them, a library with another refuses them.

    `imported` is for the rows of a file, as the API describes it.
    """
    sent = 0
    for batch in in_batches(vectors):
        now = (yield Now()) if time is None and imported is None else time
        images = [{"id": id_, "vector": as_base64(vector), "time": now} for id_, vector in batch]
        yield Request("POST", "images", {"wait": wait}, {"images": images, "encoder": encoder, "imported": imported})
        sent += len(batch)
    return sent


def upload(
    image: str,
    content: bytes,
    *,
    tags: Iterable[str] | None = None,
    fields: Mapping[str, Any] | None = None,
    wait: bool = False,
) -> Call[None]:
    """Adds an image file, which the service encodes and keeps."""
    labels = {"tags": None if tags is None else as_list(tags), "fields": fields}
    yield Request("POST", "images", {"wait": wait, "id": image, "time": (yield Now())}, labels, [("upload", content)])


def delete_image(image: Id, *, wait: bool = False) -> Call[None]:
    yield Request("DELETE", "images", {"id": image, "time": (yield Now()), "wait": wait})


def images(*, hidden: bool = False, user: Id | None = None, **filters: Unpack[Filters]) -> Call[list[Image]]:
    """Every image that the library shows, or else every `hidden` one, with its file. A `rating` is the `user`'s."""
    query = {"files": True, "hidden": hidden, "user": user, **for_url(filters)}
    return msgspec.convert((yield from listing("images", query)), list[Image])


def look_up(images: Iterable[Id], *, vectors: bool = False, shots: bool = False) -> Call[list[Image | None]]:
    """In the order asked, with `None` for an image that is not in the library."""
    found = []
    for batch in in_batches(images):
        found += (yield Request("POST", "lookups", body={"images": batch, "vector": vectors, "shot": shots}))["images"]
    return msgspec.convert(found, list[Image | None])


def tag(tags: Iterable[tuple[Id, Iterable[str]]], *, wait: bool = False) -> Call[int]:
    """Takes ids with the tags that are to replace theirs."""
    return (yield from publish(({"type": "labels", "id": id_, "tags": as_list(own)} for id_, own in tags), wait=wait))


def add_tags(tags: Iterable[tuple[Id, Iterable[str]]], *, wait: bool = False) -> Call[int]:
    """Takes ids with tags that they are to have, beside their others."""
    events = ({"type": "labels", "id": id_, "add_tags": as_list(own)} for id_, own in tags)
    return (yield from publish(events, wait=wait))


def remove_tags(tags: Iterable[tuple[Id, Iterable[str]]], *, wait: bool = False) -> Call[int]:
    """Takes ids with tags that they are to lose."""
    events = ({"type": "labels", "id": id_, "remove_tags": as_list(own)} for id_, own in tags)
    return (yield from publish(events, wait=wait))


def set_fields(fields: Iterable[tuple[Id, Mapping[str, Any]]], *, wait: bool = False) -> Call[int]:
    """Takes ids with values for some of their fields, and leaves the others. `None` or NaN removes a field."""
    return (yield from publish(({"type": "labels", "id": id_, "fields": dict(own)} for id_, own in fields), wait=wait))


def hide(images: Iterable[Id], *, hidden: bool = True, wait: bool = False) -> Call[int]:
    """A hidden image is in no answer, and its ratings still teach."""
    return (yield from publish(({"type": "labels", "id": id_, "hidden": hidden} for id_ in as_list(images)), wait=wait))


def merge_users(user: Id, *, into: Id, wait: bool = False) -> Call[None]:
    """Moves an anonymous user's ratings into the account that they have signed in to."""
    yield Request("POST", "users/merges", {"wait": wait}, {"user": user, "into": into, "time": (yield Now())})


def scores(user: Id | None, images: Iterable[Id], *, liked: Iterable[Id] = ()) -> Call[list[Score]]:
    """In the order asked. What a visitor has `liked` can stand in for a user, here and in the calls below."""
    found, person = [], {"user": user, "liked": as_list(liked)}
    for batch in in_batches(images):
        found += (yield Request("POST", "scores", body=person | {"images": batch}))["scores"]
    return msgspec.convert(found, list[Score])


def recommendations(
    user: Id | None = None, *, variety: float = 1, cursor: str | None = None, **options: Unpack[RankingOptions]
) -> Call[Page]:
    body = {"user": user, "variety": variety, "cursor": cursor, **for_json(options)}
    return msgspec.convert((yield Request("POST", "recommendations", body=body)), Page)


def similar(
    image: Id, *, user: Id | None = None, taste: float = 1, cursor: str | None = None, **options: Unpack[SearchOptions]
) -> Call[Page]:
    """More like this. It opens no session."""
    body = {"image": image, "user": user, "taste": taste, "cursor": cursor, **for_json(options)}
    return msgspec.convert((yield Request("POST", "similar", body=body)), Page)


def best(
    user: Id | None = None, *, text: str | None = None, variety: float = 1, **options: Unpack[RankingOptions]
) -> Call[Page]:
    """A varied choice of a user's best images, rated or not. With a `text`, they fit it as in a search."""
    body = {"user": user, "text": text, "variety": variety, **for_json(options)}
    return msgspec.convert((yield Request("POST", "best", body=body)), Page)


def worst(user: Id | None = None, **options: Unpack[Options]) -> Call[Page]:
    """The images that have most against them, each with its `reasons`."""
    return msgspec.convert((yield Request("POST", "worst", body={"user": user, **for_json(options)})), Page)


def duplicates(user: Id | None = None, *, bursts: bool = False, **options: Unpack[Options]) -> Call[list[Duplicate]]:
    """Every set of copies, and with `bursts` every burst too. The user's ratings have a say in which to keep."""
    body = {"user": user, "bursts": bursts, "n": 1000, **for_json(options)}
    page = yield Request("POST", "duplicates", body=body)
    found = page["duplicates"]
    while page["next"]:
        page = yield Request("POST", "duplicates", body=body | {"cursor": page["next"]})
        found += page["duplicates"]
    return msgspec.convert(found, list[Duplicate])


def questions(user: Id, **options: Unpack[Options]) -> Call[Page]:
    """The images whose ratings would teach most; 10 by default."""
    return msgspec.convert((yield Request("POST", "questions", body={"user": user, **for_json(options)})), Page)


def taste(user: Id, *, n: int = 10) -> Call[Portrait]:
    """What a user likes more and less than is usual, in words and in `n` images each."""
    return msgspec.convert((yield Request("GET", "taste", {"user": user, "n": n})), Portrait)


def search(
    text: str | None = None,
    *,
    image: Id | None = None,
    vector: Iterable[float] | None = None,
    file: bytes | None = None,
    user: Id | None = None,
    taste: float = 1,
    **options: Unpack[SessionOptions],
) -> Call[Session]:
    """The preliminary query, by a text, by one of a library image, a vector and a file's content, or by both."""
    packed = None if vector is None else as_base64(vector)
    body = {"text": text, "image": image, "vector": packed, "user": user, "taste": taste, **for_json(options)}
    files = [] if file is None else [("query", file)]
    return msgspec.convert((yield Request("POST", "sessions", body=body, files=files)), Session)


def rerank(
    candidates: Iterable[Id | tuple[Id, float]],
    *,
    text: str | None = None,
    user: Id | None = None,
    taste: float = 1,
    **options: Unpack[SessionOptions],
) -> Call[Session]:
    """Orders your own results, given as ids or as ids with their relevance. `text` is what was searched for."""
    pairs = (each if isinstance(each, tuple | list) else (each, None) for each in candidates)
    listed = [{"image": image, "relevance": relevance} for image, relevance in pairs]
    body = {"candidates": listed, "text": text, "user": user, "taste": taste, **for_json(options)}
    return msgspec.convert((yield Request("POST", "sessions", body=body)), Session)


def next_page(session: str, cursor: str, *, n: int | None = None) -> Call[Page]:
    """A session's page after the one whose `next` is the `cursor`. It teaches nothing."""
    return msgspec.convert((yield Request("GET", "sessions", {"session": session, "cursor": cursor, "n": n})), Page)


def select(
    session: str,
    selected: Iterable[Id],
    *,
    rejected: Iterable[Id] = (),
    withdrawn: Iterable[Id] = (),
    dismissed: Iterable[Id] = (),
    n: int = 24,
    avoid: str | None = None,
    fold: bool | None = None,
    where: Mapping[str, Any] | None = None,
    wait: bool = False,
) -> Call[Page]:
    """The final query. The picks also teach the search, and marking nothing says that none of the page was right.

    `withdrawn` takes back picks and rejections, also those of earlier sessions. For this answer alone, `dismissed`
    says "none of these" of a later page, and `where` narrows the session's filter.
    """
    body = {"session": session, "selected": as_list(selected), "rejected": as_list(rejected), "n": n}
    body |= {"withdrawn": as_list(withdrawn), "dismissed": as_list(dismissed)}
    body |= {"avoid": avoid, "fold": fold, "where": where}
    body["time"] = yield Now()
    return msgspec.convert((yield Request("POST", "selections", {"wait": wait}, body)), Page)


def codes() -> Call[list[Code]]:
    """Every label code, with its 100 most confident images."""
    return msgspec.convert((yield from listing("codes", {})), list[Code])


def code_images(code: int) -> Call[list[CodeImage]]:
    """All the images of a label code, the most confident first."""
    return msgspec.convert((yield from listing("codes/images", {"code": code})), list[CodeImage])


def name_code(code: int, name: str, *, wait: bool = False) -> Call[None]:
    """An empty name takes the code's name away."""
    yield Request("PATCH", "codes", {"wait": wait}, {"code": code, "name": name})


def remove_from_code(code: int, image: Id, *, wait: bool = False) -> Call[None]:
    """Takes an image out of a label code, for good. It needs the operator's key."""
    yield Request("DELETE", "codes/images", {"code": code, "image": image, "wait": wait})


def request(method: str, path: str, body: Any = None, **query: Any) -> Call[Any]:
    """Any route under `/v1`, as plain JSON. Bytes are sent as they are."""
    return (yield Request(method, path, query, body))


def _timed(events: Iterable[Mapping[str, Any]]) -> Call[list[Mapping[str, Any]]]:
    timed = []
    for event in events:
        timed.append({**event, "time": (yield Now())} if event.get("time") is None else event)
    return timed


def listing(path: str, query: dict[str, Any], most: int = sys.maxsize) -> Call[list[Any]]:
    rows: list[Any] = []
    page = {"next": ""}
    while page["next"] is not None and len(rows) < most:
        page = yield Request("GET", path, query | {"n": min(BATCH, most - len(rows)), "cursor": page["next"] or None})
        rows += page[path.rpartition("/")[2]]
    return rows
