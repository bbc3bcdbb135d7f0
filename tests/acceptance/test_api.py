import base64
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from openapi_spec_validator import validate

from tests.rig import clustered
from tests.service import Service

GOOD_RATING = {"user": "careful", "image": 0, "rating": 3}
GOOD_IMAGE = {"id": "careful", "vector": [1, 2, 3, 4]}


def packed(*numbers):
    return base64.b64encode(np.array(numbers, "<f4").tobytes()).decode()


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("api"), "--encoder", "none") as service:
        service.add(clustered(3, 20, width=4, spread=0.2))
        yield service


def problem(response, status=400):
    assert response.status_code == response.json()["status"] == status
    assert response.headers["content-type"] == "application/problem+json"
    return response.json()["detail"]


def test_rate_score_and_recommend(service):
    service.rate([("ann", 0, 5), ("ann", 1, 5), ("ann", 20, 1), ("ann", 21, 1)])
    liked, unknown, disliked = service.post("scores", user="ann", images=[2, "nowhere", "22"])["scores"]
    assert unknown == {"image": "nowhere", "score": None, "stddev": None}
    assert (liked["image"], disliked["image"]) == ("2", "22")
    assert liked["score"] > 3 > disliked["score"]
    results = service.get("recommendations", user="ann", n=5, variety=0)["results"]
    assert len(results) == 5
    assert all(2 <= int(row["image"]) < 20 for row in results)
    user = service.get("users", id="ann")
    assert user["ratings"] == sum(user["topic_counts"]) == 4
    assert sum(user["topics"]) == pytest.approx(1)


def test_search_in_two_steps(service):
    opened = service.post("sessions", image=40, n=6)
    picks = [row["image"] for row in opened["results"][:2]]
    final = service.post("selections", session=opened["session"], selected=picks, n=6)["results"]
    assert len(final) == 6
    assert {row["image"] for row in final} <= {str(image) for image in range(41, 60)} - set(picks)
    [code] = service.pages("codes")
    assert {row["image"]: row["confidence"] for row in code["images"]} == dict.fromkeys(picks, 1)


def test_search_by_a_vector(service):
    vector = service.get("images", id=7, vector=True)["images"][0]["vector"]
    assert "7" in [each["image"] for each in service.post("sessions", vector=vector, n=3)["results"]]


@pytest.mark.parametrize("id_", ["007", "null", "true", "1e3", " a+b &c=d/#?% ", "東京\n\x00<b>", "../../etc/passwd"])
def test_any_text_is_an_id(service, id_):
    service.post("images", images=[{"id": id_, "vector": packed(1, -2, 0.5, 1e30)}])
    [image] = service.get("images", id=id_, vector=True)["images"]
    assert image == {"id": id_, "vector": pytest.approx([1, -2, 0.5, 1e30])}
    service.rate([(id_, id_, 4), (id_, "0", 2)])
    assert {row["image"] for row in service.pages("ratings", user=id_, n=1)} == {id_, "0"}
    service.delete("ratings", user=id_, image=id_)
    assert service.ratings(id_) == {"0": 2}
    service.delete("users", id=id_)
    assert service.ratings(id_) == {}
    service.delete("images", id=id_)
    assert "not in the library" in problem(service.http.get("images", params={"id": id_}), 404)


def test_a_listing_gives_each_image_once_across_pages(service):
    assert [row["id"] for row in service.pages("images", n=7)] == [str(image) for image in range(60)]


def test_times_in_either_spelling_are_compared_and_listed(service):
    first = {"user": "timed", "image": 0, "rating": 5, "time": "2020-01-01T02:00:00.25+02:00"}
    service.post("ratings", ratings=[first, {**first, "rating": 1, "time": 1577836800}])
    listed = service.get("ratings", user="timed")["ratings"]
    assert listed == [{"image": "0", "rating": 5, "time": "2020-01-01T00:00:00.250000Z"}]


def test_waiting_for_an_image_waits_for_its_pending_ratings(service):
    service.rate([("early", "late", 5)])
    assert service.get("status")["pending"] == 1
    service.post("images", images=[{"id": "late", "vector": [1, 0, 0, 0]}])
    assert service.get("users", id="early")["ratings"] == 1
    service.delete("images", id="late")


def test_json_as_windows_saves_it_is_read(service):
    body = json.dumps({"ratings": [{**GOOD_RATING, "user": "é"}]}, indent=1, ensure_ascii=False)
    service.http.post("ratings?wait=true", content=body.replace("\n", "\r\n").encode("utf-8-sig")).raise_for_status()
    assert service.ratings("é") == {"0": 3}


@pytest.mark.parametrize(
    ("change", "detail"),
    [
        ({"rating": 7}, "ratings[1].rating: 7 is outside the library's scale 1:5"),
        ({"rating": "5"}, "ratings[1].rating: Expected `float`"),
        ({"rating": True}, "ratings[1].rating: Expected `float`"),
        ({"user": ""}, "ratings[1].user: "),
        ({"image": 1.5}, "ratings[1].image: "),
        ({"time": 1.7e12}, "not milliseconds"),
        ({"time": 1e308}, "ratings[1].time: "),
        ({"time": -1}, "before 1970"),
        ({"time": "2020-01-01T00:00:00"}, "ratings[1].time: Expected `datetime` with a timezone"),
        ({"timestamp": 5}, "ratings[1]: Object contains unknown field `timestamp`"),
    ],
)
def test_one_bad_rating_refuses_the_batch(service, change, detail):
    assert detail in problem(service.http.post("ratings", json={"ratings": [GOOD_RATING, GOOD_RATING | change]}))
    service.settle()
    assert service.ratings("careful") == {}


@pytest.mark.parametrize(
    ("vector", "detail"),
    [
        ([1, 2, 3], "it has 3 numbers and the library's have 4"),
        ([0, 0, 0, 0], "all zeros"),
        ([1, 2, 3, 1e200], "too large"),
        (packed(1, 2, 3, np.nan), "NaN"),
        ("AAA=", "2 bytes"),
        ("not base64!", "base64"),
    ],
)
def test_one_bad_vector_refuses_the_batch(service, vector, detail):
    refusal = problem(service.http.post("images", json={"images": [GOOD_IMAGE, {"id": "bad", "vector": vector}]}))
    assert refusal.startswith("images[1].vector: ")
    assert detail in refusal
    assert service.settle()["images"] == 60


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "detail"),
    [
        ("POST", "ratings", b"{", 400, "send JSON"),
        ("POST", "ratings", b"", 400, "send JSON"),
        ("POST", "ratings", b'{"ratings": [{"user": "\xff"}]}', 400, "UTF-8"),
        ("POST", "scores", b'{"user": "\\ud800", "images": []}', 400, "body: "),
        ("POST", "sessions", b"{}", 400, "a session has one query"),
        ("POST", "sessions", b'{"image": 0, "vector": [1, 2, 3, 4]}', 400, "a session has one query"),
        ("POST", "sessions", b'{"image": 0, "n": 0}', 400, "n: "),
        ("POST", "sessions", b'{"image": "/etc/passwd"}', 404, "not in the library"),
        ("POST", "selections", b'{"session": "x", "selected": []}', 404, "expired"),
        ("GET", "questions", None, 400, "user"),
        ("POST", "questions", b"{}", 400, "user: "),
        ("GET", "recommendations?user=a&n=many", None, 400, "n: "),
        ("GET", "images?cursor=x", None, 400, "cursor: "),
        ("DELETE", "images?id=1&id=2", None, 400, "2 times"),
        ("DELETE", "users", None, 400, "id"),
        ("GET", "nothing", None, 404, "see /docs"),
        ("PUT", "ratings", None, 405, "see /docs"),
    ],
)
def test_a_bad_request_is_a_problem_that_names_the_cause(service, method, path, body, status, detail):
    assert detail in problem(service.http.request(method, path, content=body), status)


def test_a_selection_must_name_known_images_and_not_contradict_itself(service):
    session = service.post("sessions", image=0)["session"]
    unknown = service.http.post("selections", json={"session": session, "selected": [1, "nowhere"]})
    both = service.http.post("selections", json={"session": session, "selected": [1], "rejected": [1]})
    assert problem(unknown).startswith("selected[1]: 'nowhere'")
    assert "also selected" in problem(both)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "rebound.example"},
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
    ],
)
def test_another_site_can_neither_read_nor_write(service, headers):
    assert problem(service.http.get("images", headers=headers), 403)
    assert problem(service.http.post("ratings", json={"ratings": [GOOD_RATING]}, headers=headers), 403)


def test_the_services_own_origin_is_let_in(service):
    assert service.http.get("status", headers={"Origin": service.url, "Sec-Fetch-Site": "same-origin"}).is_success


def test_the_openapi_document_is_valid_and_describes_bodies_and_problems(service):
    document = service.http.get(service.url + "/openapi.json").json()
    validate(document)
    operation = document["paths"]["/v1/ratings"]["post"]
    assert operation["requestBody"]["content"]["application/json"]["schema"]["$ref"].endswith("/NewRatings")
    rating = document["components"]["schemas"]["NewRating"]
    assert rating["required"] == ["user", "image", "rating"]
    assert rating["properties"]["user"]["anyOf"][0]["maxLength"] == 4096
    assert "application/problem+json" in operation["responses"]["4XX"]["content"]


def test_an_empty_library_answers_and_only_one_first_batch_fixes_the_width(tmp_path):
    with Service(tmp_path, "--encoder", "none") as service, ThreadPoolExecutor(6) as pool:
        assert service.get("recommendations", user="ann") == {"results": [], "next": None}
        assert service.post("scores", user="ann", images=[1])["scores"][0]["score"] is None
        opened = service.post("sessions", vector=[1, 2])
        assert service.post("selections", session=opened["session"], selected=[]) == {"results": []}

        def add(width):
            return service.http.post("images", json={"images": [{"id": width, "vector": [1] * width}]}).status_code

        assert sorted(pool.map(add, range(3, 9))) == [200] + [400] * 5
        assert service.settle()["images"] == 1
        late = service.http.post("selections", json={"session": opened["session"], "selected": []})
        assert "open another" in problem(late)


def test_an_operator_names_merges_and_deletes_codes(tmp_path):
    with Service(tmp_path, "--encoder", "none") as own:
        own.add(clustered(3, 10))
        for first in 0, 10, 20:
            own.post("selections", session=own.post("sessions", image=first, n=3)["session"], selected=[first + 1])
        one, two, three = (code["code"] for code in own.get("codes")["codes"])
        own.http.patch("codes", json={"code": one, "name": "<b>sea"}).raise_for_status()
        own.http.post("codes/merges", json={"code": one, "into": two}).raise_for_status()
        own.delete("codes", code=three)
        assert [(c["code"], c["name"], c["confidence"]) for c in own.get("codes")["codes"]] == [(two, "<b>sea", 2)]
        assert own.http.delete("codes", params={"code": three}).status_code == 404


def test_questions_topics_and_explanations_answer_from_an_empty_library_on(tmp_path):
    with Service(tmp_path, "--encoder", "none", "--scale", "likes") as own:
        assert own.get("questions", user="ann")["results"] == own.get("recommendations")["results"] == []
        assert own.get("topics") == {"topics": []}
        own.add(clustered(3, 10))
        [asked] = own.get("questions", user="ann", n=1)["results"]
        own.rate([("ann", asked["image"], 1)])
        assert own.settle()["error"]["tested"] == 1
        alike = int(asked["image"]) ^ 1
        assert own.get("explanation", user="ann", image=alike)["because"][0]["image"] == asked["image"]
        own.rate([(other, 0, 1) for other in range(4)])
        own.settle()
        assert [topic["share"] for topic in own.get("topics")["topics"]] == [1]


def test_public_events_can_be_posted_and_a_bad_one_refuses_the_batch(service):
    good = {"type": "rating", "user": "poster", "image": 0, "rating": 5}
    refused = service.http.post("events", json=[good, {"type": "rating", "user": "poster"}])
    assert "events[1]: event: Object missing required field `image`" in refused.json()["detail"]
    assert service.ratings("poster") == {}
    service.http.post("events", params={"wait": True}, json=good).raise_for_status()
    assert service.ratings("poster") == {"0": 5}
