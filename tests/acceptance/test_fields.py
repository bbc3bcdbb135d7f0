"""Fields and filters, through the client and the commands of a real service."""

import json
from datetime import date, datetime
from pathlib import Path

import httpx
import pytest

from eyeful import Client, InvalidInputError, RefusedError
from tests.photos import frame
from tests.rig import clustered
from tests.service import Service, ok, run

CHEAP = {"price": {"$lt": 4}}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    service = Service(tmp_path_factory.mktemp("site"), "--encoder", "none", EYEFUL_API_KEY="key")
    with service, Client(service.url, "key") as client:
        client.set_fields((key, {"price": key, "shot": date(2024, 1 + key % 12, 28)}) for key in range(40))
        client.add_vectors(enumerate(clustered(4, 10)), wait=True)
        client.add_ratings([("ann", 30, 5), ("ann", 31, 2), ("bo", 32, 5)], wait=True)
        yield service.url, client


def test_every_ranking_and_listing_takes_a_where(site):
    _, client = site
    session = client.search(image=39, where=CHEAP, fold=False)
    for found in [
        session.images,
        client.select(session.session, [38]).images,
        client.recommendations("ann", where=CHEAP).images,
        client.similar(39, where=CHEAP, fold=False).images,
        client.rerank([*range(40), "unknown"], where=CHEAP).images,
        client.questions("ann", where=CHEAP).images,
        [each.id for each in client.images(where=CHEAP)],
        [each["image"] for each in client.request("GET", "recommendations", where=CHEAP)["results"]],
        [each["image"] for each in client.request("GET", "similar", image=39, fold=False, where=CHEAP)["results"]],
    ]:
        assert sorted(found) == ["0", "1", "2", "3"]
    assert client.select(session.session, [], where={"price": {"$gt": 2}}).images == ["3"]
    assert [each.id for each in client.images(where={"shot": {"$gte": date(2024, 12, 1)}})] == ["11", "23", "35"]


def test_a_tag_or_a_field_changes_without_the_rest(site):
    _, client = site
    client.tag([(20, ["sea", "boat"])])
    client.add_tags([(20, ["sale"])])
    client.remove_tags([(20, ["sea"])])
    client.request("PATCH", "images", {"images": [{"id": 20, "fields": {"shot": None, "sizes": ["s"]}}]}, wait=True)
    [image] = client.images(tags=["sale"])
    assert (image.tags, image.fields) == (("boat", "sale"), {"price": 20, "sizes": ["s"]})


def test_a_token_filters_by_its_own_ratings_alone(site):
    url, client = site
    best = {"rating": {"$gte": 4}}
    with Client(url, client.token("ann").token) as anns:
        assert [each["id"] for each in anns.request("GET", "images", user="ann", where=best)["images"]] == ["30"]
        with pytest.raises(RefusedError):
            anns.request("GET", "images", user="bo", where=best)
        with pytest.raises(RefusedError):
            anns.recommendations("bo", where=best)
        with pytest.raises(InvalidInputError, match="give `user`"):
            anns.similar(0, where=best)


def ways_to_name(url, field):
    """For every route and option that takes a field's name, a call's method, path, query and body."""
    where = {"$or": [{"price": 1}, {"$not": {field: {"$exists": True}}}]}
    options = {"where": where, "cap": {field: 1}, "boost": [{"where": where, "weight": 1}]}
    needed = {"user": "ann", "image": "0", "selected": [], "session": "unknown"}
    document = httpx.get(f"{url}/openapi.json").json()
    for path, methods in document["paths"].items():
        for method, route in methods.items():
            schema = route.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
            schema = document["components"]["schemas"].get(schema.get("$ref", "").rpartition("/")[2], schema)
            names = {each["name"] for each in route.get("parameters", [])} | set(schema.get("properties", []))
            rest = {name: value for name, value in needed.items() if name in names}
            for name in sorted(names & options.keys()) if path not in ("/v1/feeds", "/v1/tokens") else ():
                if method == "get":
                    yield method, path, rest | {name: json.dumps(options[name])}, None
                else:
                    yield method, path, None, rest | {name: options[name]}


def test_a_token_uses_only_the_fields_it_was_given_and_cannot_tell_which_others_exist(site):
    url, client = site

    def answers(field, *given):
        headers = {"Authorization": f"Bearer {client.token('ann', fields=['price', *given]).token}"}
        with httpx.Client(base_url=url, headers=headers) as http:
            calls = ways_to_name(url, field)
            return [http.request(method, path, params=query, json=body) for method, path, query, body in calls]

    private = answers("shot")
    assert len(private) > 30
    assert {each.status_code for each in private} == {403}
    details = [each.json()["detail"] for each in private]
    assert all(".shot: this token may not use" in each for each in details)
    assert [each.json()["detail"].replace(".none", ".shot") for each in answers("none")] == details
    assert {each.url.path for each in answers("shot", "shot") if each.status_code != 200} == {"/v1/selections"}


def test_a_token_is_listed_only_the_fields_it_was_given(site):
    url, client = site
    built_in = {"added": {"$gte": "2020"}}
    with Client(url, client.token("ann").token) as anns:
        assert [each.get("fields", {}) for each in anns.request("GET", "images", where=built_in)["images"]] == [{}] * 40
    link = ok("invite", "ann", "--field", "price", "--url", url, EYEFUL_API_KEY="key")
    with Client(url, link.strip().partition("?token=")[2]) as anns:
        listed = anns.request("GET", "images", where=CHEAP)["images"]
    assert [each["fields"] for each in listed] == [{"price": price} for price in range(4)]
    with pytest.raises(InvalidInputError, match="give less"):
        client.token("ann", fields=[f"field {number}" for number in range(200)])


@pytest.mark.parametrize(("granted", "stored"), [("caf\u00e9", "cafe\u0301"), ("cafe\u0301", "caf\u00e9")])
def test_a_token_is_given_a_field_in_both_unicode_forms(tmp_path, granted, stored):
    with Service(tmp_path, "--encoder", "none", EYEFUL_API_KEY="key") as service, Client(service.url, "key") as client:
        client.request("POST", "images", {"images": [{"id": "a", "vector": [1, 0], "fields": {stored: 1}}]}, wait=True)
        with Client(service.url, client.token("ann", fields=[granted]).token) as anns:
            for name in granted, stored:
                [listed] = anns.request("GET", "images", where={name: 1})["images"]
                assert list(listed["fields"].values()) == [1]
                assert anns.recommendations("ann", cap={name: 1}).images == ["a"]


def test_a_token_is_not_told_of_a_private_field_as_the_right_spelling(site):
    url, client = site
    where = {"prices": {"$ne": 1}}
    session = client.search(image=39, user="ann", where=CHEAP, fold=False)
    with Client(url, client.token("ann", fields=["prices"]).token) as anns:
        assert anns.recommendations("ann", where=where, cap={"prices": 1}).images
        assert anns.request("POST", "best", {"boost": [{"where": where, "weight": 1}]})["results"]
        assert sorted(anns.select(session.session, [], where=where).images) == ["0", "1", "2", "3"]
        with pytest.raises(RefusedError, match=r"where\.price:"):
            anns.select(session.session, [], where={"price": 1})
    token = client.token("ann", fields=["price", "prices"]).token
    with Client(url, token) as anns, pytest.raises(InvalidInputError, match="write 'price'"):
        anns.recommendations("ann", cap={"prices": 1})


def test_bad_fields_and_filters_are_refused_and_change_nothing(site):
    _, client = site
    for fields in [{"rating": 4}, {"$price": 1}, {"a": {"b": 1}}, {"a": [1]}, {"a": 2**60}, {"": 1}]:
        with pytest.raises(InvalidInputError, match="fields"):
            client.request("PATCH", "images", {"images": [{"id": 0, "fields": fields}]})
    for where in ["price<4", "[]", "null", '{"price": {"$gt": 1}, "price": {"$lt": 4}}', '{"price": NaN}']:
        with pytest.raises(InvalidInputError, match="where: "):
            client.request("GET", "images", where=where)
    with pytest.raises(InvalidInputError, match="takes no filter"):
        client.request("GET", "images", id=39, where=CHEAP)
    session = client.search(image=10)
    with pytest.raises(InvalidInputError, match="compare it with a number"):
        client.select(session.session, session.images[:1], where={"price": "4"})
    assert session.images[0] in client.select(session.session, session.images[1:2]).images


def test_a_repeated_name_in_a_body_drops_no_condition(site):
    url, _ = site
    body = '{"image": 0, "where": {"price": {"$gt": 1}, "price": {"$lt": 4}}}'
    with httpx.Client(base_url=f"{url}/v1", headers={"Authorization": "Bearer key"}) as http:
        answers = http.post("similar", content=body), http.post("sessions", files={"options": (None, body), "a": b"x"})
    for answer in answers:
        assert answer.status_code == 400
        assert "'price' is given twice" in answer.json()["detail"]


def test_the_commands_narrow_by_folder_date_stars_and_where(tmp_path):
    files = ["home/top.jpg", "home/trip/early.jpg", "home/trip/day/late.jpg", "card/soft.jpg"]
    for scene, name in enumerate(files):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(frame(scene, 600 * scene, blur=4 * ("soft" in name)))
    place = {"EYEFUL_DATA": str(tmp_path / "data")}

    def names(*arguments):
        return {Path(each["image"]).stem for each in json.loads(ok(*arguments, "--json", **place))}

    with Service(tmp_path, "--encoder", "classic") as service, Client(service.url) as client:
        ok("add", tmp_path / "home", **place)
        ok("add", tmp_path / "card", **place)
        client.upload("sent.jpg", frame(9, 3000), tags=["new"], fields={"taken": "1999-12-31"}, wait=True)
        assert [each.fields for each in client.images(tags=["new"], where={"taken": "1999"})] == [
            {"taken": "1999-12-31"}
        ]
        client.delete_image("sent.jpg")
        client.rate("me", "top.jpg", 4, wait=True)
        assert client.images(folder="trip/day")[0].taken == datetime.fromisoformat("2026-05-01T21:20")
        assert [each.id for each in client.images(where={"flaws": "blurred"})] == ["card/soft.jpg"]
        assert names("top", "--folder", tmp_path / "home", "--to", "2026-05") == {"early", "late"}
        assert names("top", "--folder", tmp_path, "--from", "2026-05-01T21:20") == {"late", "soft"}
        assert names("top", "--stars", 4, "--folder", tmp_path / "home") == {"top"}
        searched = "search", "--like", "card/soft.jpg", "--stars", "none", "--folder", "trip"
        assert names(*searched, "--where", '{"folder": {"$ne": "trip/day"}}') == {"early"}
        for arguments, message in [
            (["--folder", "trap"], "no image in trap"),
            (["--from", "1.5.2026"], "2024-06"),
            (["--from", "2027", "--to", "2026"], "swap them"),
        ]:
            assert message in run("top", *arguments, **place).stderr
