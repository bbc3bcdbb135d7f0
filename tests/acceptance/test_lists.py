"""Caps, boosts, popular and trending lists and many users' feeds, through the client of a real service."""

import json
import time

import pytest

from eyeful import Client, InvalidInputError, RefusedError
from tests.rig import clustered
from tests.service import Service

SALE = [{"where": {"price": 39}, "weight": 100}]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    service = Service(tmp_path_factory.mktemp("site"), "--encoder", "none", "--scale", "likes", EYEFUL_API_KEY="key")
    with service, Client(service.url, "key") as client:
        client.set_fields((key, {"price": key, "by": f"p{key // 10}"}) for key in range(40))
        client.add_vectors(enumerate(clustered(4, 10, spread=1.0)), wait=True)
        client.add_interactions((user, 5, "like", time.time() - 30 * 86_400) for user in range(6))
        client.add_interactions([(0, 25, "like"), (1, 25, "like"), (2, 6, "like")], wait=True)
        while client.status().fitting:
            time.sleep(0.05)
        yield service.url, client


def images(answer):
    return [each["image"] for each in answer["results"]]


def test_every_ranking_takes_a_cap_and_a_boost(site):
    _, client = site
    options = {"cap": {"by": 1}, "boost": SALE}
    in_a_url = {name: json.dumps(value) for name, value in options.items()}
    session = client.search(image=0, **options)
    for found in [
        session.images,
        client.select(session.session, [1]).images,
        client.recommendations(3, **options).images,
        client.similar(0, **options).images,
        client.rerank(range(40), **options).images,
        client.best(3, **options).images,
        images(client.request("GET", "recommendations", user=3, **in_a_url)),
        images(client.request("GET", "similar", image=0, **in_a_url)),
    ]:
        assert found[0] == "39"
        assert sorted(int(each) // 10 for each in found) == [0, 1, 2, 3]
    assert client.rerank([0, "new", 1, "newer", 10], cap={"by": 1}).images == ["0", "new", "newer", "10"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cap": {"by": 0}}, "cap.*>= 1"),
        ({"cap": {"rating": 1}}, "cap.rating: it cannot be capped"),
        ({"boost": [{"where": {}, "weight": 1}]}, r"boost\[0\].where: it cannot be"),
        ({"boost": [{"where": {"price": 1}}]}, r"boost\[0\].*weight"),
        ({"boost": SALE * 5}, "boost.*<= 4"),
    ],
)
def test_a_bad_cap_or_boost_is_refused(site, options, message):
    with pytest.raises(InvalidInputError, match=message):
        site[1].recommendations(3, **options)


def test_popular_and_trending_lists(site):
    _, client = site
    first = client.popular(n=2)
    assert [(each.image, each.score) for each in first] == [("5", 6), ("25", 2)]
    assert client.popular(n=2, cursor=first.next).images == ["6", "39"]
    assert client.popular(n=2, lately=True).images == ["25", "6"]
    assert client.popular(0, n=1).images == ["6"]
    assert client.trending(n=3, cap={"by": 1}).images == ["25", "6", "39"]
    assert images(client.request("GET", "popular", n=3, where={"by": "p0"})) == ["5", "6", "9"]
    assert images(client.request("GET", "trending", n=3, where={"by": "p0"})) == ["6", "5", "9"]
    with pytest.raises(InvalidInputError, match=r"cap: .*give it as JSON"):
        client.request("GET", "popular", cap="by:2")


def test_related_images_and_a_token_gets_none_that_few_people_chose(site):
    url, client = site
    assert client.related(5).images == ["25", "6"]
    assert client.related(5, cursor=client.related(5, n=1).next).images == ["6"]
    assert images(client.request("GET", "related", image=5, where={"by": "p0"})) == ["6"]
    with Client(url, client.token("guest").token) as guest:
        assert guest.related(5).images == []


def test_each_of_many_users_gets_their_own_feed(site):
    url, client = site
    options = {"n": 3, "cap": {"by": 2}, "where": {"price": {"$gt": 2}}}
    feeds = client.feeds(iter(range(103)), **options)
    assert [*feeds] == [*range(103)]
    assert feeds[0] != feeds[2]
    assert all(feeds[user] == client.recommendations(user, **options) for user in (0, 2, 102))
    assert [len(page.results) for page in client.feeds(range(3), n=1000).values()] == [38, 38, 38]
    with pytest.raises(InvalidInputError, match="send 2 users at a time"):
        client.request("POST", "feeds", {"users": [1, 2, 3], "n": 1000})
    with Client(url, client.token(0).token) as browser, pytest.raises(RefusedError, match="operator's key"):
        browser.feeds([0])
