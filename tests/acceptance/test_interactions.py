"""Interactions by every way in and out, on a real service."""

import asyncio
import csv
import json

import pytest

from eyeful import AsyncClient, Client, InvalidInputError, NotFoundError, Why
from stream_app.core.interactions import INTERACTIONS
from tests.encoders import linear_encoder
from tests.photos import photo
from tests.rig import clustered
from tests.service import Service, ok, run

KEY = "the-operators-own-secret"
EACH_TYPE = {str(image): type_ for image, type_ in enumerate(INTERACTIONS)}
ON_STARS = {"2": 5, "3": 5, "4": 5, "5": 5, "6": 1}
ON_LIKES = {"0": 0, "2": 1, "3": 1, "4": 1, "5": 1, "6": 0}


@pytest.fixture(scope="module", params=["1:5", "likes"])
def service(request, tmp_path_factory):
    """One service for each scale. Each test has users of its own."""
    with Service(tmp_path_factory.mktemp("interactions"), "--encoder", "none", "--scale", request.param) as service:
        service.add(clustered(4, 15))
        service.implied = ON_LIKES if request.param == "likes" else ON_STARS
        yield service


def give_each_type(service, user):
    service.interact([(user, image, type_) for image, type_ in EACH_TYPE.items()])


def test_each_type_is_listed_and_only_those_that_imply_a_rating_are_ratings(service, tmp_path):
    before = service.settle()
    give_each_type(service, "ann")
    assert service.interactions("ann") == EACH_TYPE
    assert service.ratings("ann") == service.implied
    assert service.settle()["ratings"] - before["ratings"] == len(service.implied)
    assert service.get("explanation", user="ann", image=1)["rating"] is None
    assert not {each["image"] for each in service.get("recommendations", user="ann")["results"]} & EACH_TYPE.keys()
    assert 'eyeful_interactions_total{type="click"}' in service.http.get(service.url + "/metrics").text

    ok("export", tmp_path / "out.csv", "--url", service.url)
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["user"] == "ann"]
    assert {row["image"]: float(row["rating"]) for row in rows} == service.implied


def test_a_deletion_takes_an_interaction_back_and_a_late_retry_does_not_restore_it(service):
    rows = [("bo", 0, "like", 1000), ("bo", 1, "click", 1000), ("bo", "not-yet", "click", 1000)]
    service.interact([*rows, ("bo", 0, "shown", 2000)])
    assert service.interactions("bo") == {"0": "like", "1": "click", "not-yet": "click"}
    for _, image, _, _ in rows:
        service.delete("ratings", user="bo", image=image)
    service.interact(rows)
    assert (service.interactions("bo"), service.ratings("bo")) == ({}, {})


@pytest.mark.parametrize(
    ("bad", "named"),
    [
        ({"type": "view"}, "interactions[1].type: Invalid enum value 'view'"),
        ({"time": 1e13}, "interactions[1].time"),
        ({"user": ""}, "interactions[1].user"),
        ({"rating": 1}, "unknown field `rating`"),
    ],
)
def test_one_bad_interaction_refuses_its_batch(service, bad, named):
    good = {"user": "cy", "image": 0, "type": "like"}
    answer = service.http.post("interactions?wait=true", json={"interactions": [good, good | bad]})
    assert answer.status_code == 400
    assert named in answer.json()["detail"]
    assert service.interactions("cy") == {}


def test_a_merge_keeps_the_stronger_interaction_and_an_erasure_leaves_none(service):
    users = service.settle()["users"]
    give_each_type(service, "visitor")
    service.interact([("member", 0, "purchase"), ("member", 3, "click")])
    service.http.post("users/merges?wait=true", json={"user": "visitor", "into": "member"}).raise_for_status()
    service.interact([("visitor", 20, "click")])
    assert service.interactions("member") == EACH_TYPE | {"0": "purchase", "20": "click"}
    service.delete("users", id="member")
    assert service.interactions("member") == service.interactions("visitor") == {}
    assert service.settle()["users"] == users


def test_an_archive_keeps_each_type_and_restoring_it_twice_changes_nothing(service, tmp_path):
    give_each_type(service, "di")
    service.interact([("clicker", 0, "click"), ("clicker", "not-yet", "shown"), ("di", 8, "save")])
    service.delete("ratings", user="di", image=8)
    ok("export", tmp_path / "all.zip", "--url", service.url)
    ok("import", tmp_path / "all.zip", "--data", tmp_path / "data")
    with Service(tmp_path) as restored:
        ok("import", tmp_path / "all.zip", "--url", restored.url)
        for user in "di", "clicker":
            assert [*restored.pages("interactions", user=user)] == [*service.pages("interactions", user=user)]
        assert restored.interactions("di") == EACH_TYPE
        for count in "users", "ratings", "pending":
            assert restored.settle()[count] == service.settle()[count]


def test_a_table_without_times_is_imported_once_and_an_edit_changes_only_its_row(service, tmp_path):
    table = tmp_path / "log.csv"
    rows = "User;Item;Event\ned;0;Shown\ned;0;CLICK\ned;1;like\ned;2;save\ned;3;like\ned;3;dislike\ned;4;click\n"
    table.write_text(rows)
    assert "Imported 7 interactions" in ok("import", table, "--url", service.url)
    assert service.interactions("ed") == {"0": "click", "1": "like", "2": "save", "3": "dislike", "4": "click"}
    service.delete("ratings", user="ed", image=0)
    service.interact([("ed", 1, "dislike")])
    since = {"1": "dislike", "2": "save", "3": "dislike", "4": "click"}
    ok("import", table, "--url", service.url)
    assert service.interactions("ed") == since
    table.write_text(rows.replace("4;click", "4;purchase"))
    ok("import", table, "--url", service.url)
    assert service.interactions("ed") == since | {"4": "purchase"}


def test_an_unknown_type_in_a_table_names_its_line_and_nothing_is_sent(service, tmp_path):
    (tmp_path / "log.csv").write_text("user,image,action\nflo,0,like\nflo,1,view\n")
    refused = run("import", tmp_path / "log.csv", "--url", service.url)
    assert refused.returncode == 1
    assert f"line 3: type 'view' is unknown; use one of {', '.join(INTERACTIONS)}" in refused.stderr
    assert service.interactions("flo") == {}


@pytest.mark.parametrize(("column", "cell", "kind"), [("rating", 1, "ratings"), ("type", "click", "interactions")])
def test_an_import_counts_the_rows_of_an_erased_user(service, tmp_path, column, cell, kind):
    table = tmp_path / "log.csv"
    table.write_text(f"user,image,{column}\ngone-{kind},0,{cell}\ngone-{kind},1,{cell}\nkept-{kind},0,{cell}\n")
    ok("import", table, "--url", service.url)
    service.delete("users", id=f"gone-{kind}")
    assert "Rows left out because their user was erased: 2" in ok("import", table, "--url", service.url)
    counts = json.loads(ok("import", table, "--url", service.url, "--json"))
    assert (counts[kind], counts["erased"]) == (1, 2)
    assert service.get(kind, user=f"gone-{kind}")[kind] == []


def test_an_operator_lists_an_images_raters_and_the_most_active_users(service):
    ring = [f"ring-{number}" for number in range(5)]
    service.interact([(user, 50, "like", 2000) for user in ring])
    service.interact([("busy", image, "click", 3000) for image in range(20, 60)])
    service.interact([("passer", 50, "shown"), ("undone", 50, "like")])
    service.post("ratings", ratings=[{"user": "early", "image": 50, "rating": 1, "time": 1000}])
    service.delete("ratings", user="undone", image=50)
    service.delete("users", id=ring.pop())
    raters = [*service.pages("raters", image=50, n=2)]
    assert [each["user"] for each in raters[::5]] == ["busy", "early"]
    assert sorted((each["user"], each["type"], each["images"]) for each in raters[1:5]) == [
        (u, "like", 1) for u in ring
    ]
    assert (raters[0]["rating"], raters[5]["rating"]) == (None, 1)
    assert service.http.get("raters", params={"image": 50, "cursor": "x"}).status_code == 400

    with Client(service.url) as client:
        assert [each.user for each in client.raters(50, n=3)] == [each["user"] for each in raters[:3]]
        assert [(each.user, each.images) for each in client.active_users(n=1)] == [("busy", 40)]
        client.erase_user("busy", wait=True)
        assert "busy" not in {each.user for each in (*client.active_users(), *client.raters(50))}
        with pytest.raises(NotFoundError, match="not in the library"):
            client.raters("no-such-image")


def test_both_clients_send_interactions_and_get_reasons(service):
    async def add():
        async with AsyncClient(service.url) as client:
            return await client.add_interactions([("gil", 1, "click"), ("gil", 2, "shown", 1000)], wait=True)

    assert asyncio.run(add()) == 2
    with Client(service.url) as client:
        client.interact("gil", 0, "save", wait=True)
        assert [each[1:3] for each in client.interactions("gil")] == [("0", "save"), ("1", "click"), ("2", "shown")]
        assert Why("similar", "0") in [each.why for each in client.recommendations("gil")]
        with pytest.raises(InvalidInputError, match="user_erased"):
            client.interact("gil", 0, "user_erased")


def test_a_token_sends_only_its_users_interactions_and_none_for_a_hidden_image(tmp_path):
    with Service(tmp_path, "--encoder", "none", EYEFUL_API_KEY=KEY) as service, Client(service.url, KEY) as operator:
        operator.add_vectors(enumerate(clustered(1, 3)))
        operator.interact("ann", 2, "like")
        operator.hide([2], wait=True)
        service.http.headers["Authorization"] = f"Bearer {operator.token('ann').token}"
        for rows, status in (
            ([("ann", 1), ("bob", 1)], 403),
            ([("ann", 1), ("ann", 2)], 404),
            ([("ann", f"unknown-{number}") for number in range(1001)], 400),
            ([("ann", 0)], 200),
        ):
            sent = [{"user": user, "image": image, "type": "click"} for user, image in rows]
            assert service.http.post("events", json=sent).status_code == status
            assert service.http.post("interactions", json={"interactions": sent}).status_code == status
        service.delete("ratings", user="ann", image=2)
        assert service.interactions("ann") == {"0": "click"}


def test_users_who_only_click_do_not_make_a_crowd_that_would_show_one_persons_stars(tmp_path):
    with Service(tmp_path, "--encoder", "none") as service:
        service.add(clustered(2, 10))
        service.interact([(user, 0, "click") for user in range(8)])
        service.settle()
        before = service.post("scores", user=0, images=[1, 11])
        service.rate([("ann", image, 5 if image < 10 else 1) for image in range(20)])
        assert service.settle()["failing"] == []
        assert service.post("scores", user=0, images=[1, 11]) == before


def test_interactions_outlast_a_change_of_encoder(tmp_path):
    with Service(tmp_path, "--encoder", "classic") as service:
        files = [("file", (str(seed), photo(seed))) for seed in range(10)]
        service.http.post("images?wait=true", files=files).raise_for_status()
        for user in range(6):
            give_each_type(service, user)
        service.settle()
    ok("reindex", "--encoder", linear_encoder(tmp_path / "encoder"), "--data", tmp_path / "data")
    with Service(tmp_path) as service:
        assert service.settle()["failing"] == []
        assert service.interactions(0) == EACH_TYPE
        assert {each["image"] for each in service.get("recommendations", user=0)["results"]} == {"8", "9"}


def test_interactions_and_raters_on_redis(on_redis):
    on_redis.start("learn", "--scale", "likes")
    query = on_redis.start("query", "--scale", "likes")
    give_each_type(query, "ann")
    query.interact([("bo", 3, "click")])
    query.add(clustered(2, 5))
    assert query.interactions("ann") == EACH_TYPE
    assert [(each["user"], each["type"]) for each in query.pages("raters", image=3)] == [
        ("bo", "click"),
        ("ann", "save"),
    ]
    query.delete("users", id="ann")
    assert [each["user"] for each in query.get("users/active")["users"]] == ["bo"]
