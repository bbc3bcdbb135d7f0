"""Every route, with each kind of credential."""

import json
import re
import time
import uuid

import pytest

from eyeful import Client, InvalidInputError, RefusedError
from tests.photos import photo
from tests.service import Service, eventually, run

KEY = "the-operators-own-secret"
READ_KEY = "the-key-that-only-reads"
ANNS = {"user": "ann"}

# A valid call of each route that is about Ann, and of each that is about no one. The others are the operator's.
PERSONAL = {
    "POST /v1/ratings": {"json": {"ratings": [{"user": "ann", "image": "0.png", "rating": 5}]}},
    "GET /v1/ratings": {"params": ANNS},
    "DELETE /v1/ratings": {"params": ANNS | {"image": "1.png"}},
    "POST /v1/interactions": {"json": {"interactions": [{"user": "ann", "image": "0.png", "type": "click"}]}},
    "DELETE /v1/interactions": {"params": ANNS | {"image": "1.png", "type": "like"}},
    "GET /v1/interactions": {"params": ANNS},
    "GET /v1/users": {"params": {"id": "ann"}},
    "POST /v1/events": {"json": {"type": "rating", "user": "ann", "image": "0.png", "rating": 5}},
    "POST /v1/scores": {"json": ANNS | {"images": ["0.png"]}},
    "GET /v1/recommendations": {"params": ANNS},
    "POST /v1/recommendations": {"json": ANNS},
    "GET /v1/popular": {"params": ANNS},
    "POST /v1/popular": {"json": ANNS},
    "GET /v1/trending": {"params": ANNS},
    "POST /v1/trending": {"json": ANNS},
    "GET /v1/related": {"params": ANNS | {"image": "0.png"}},
    "POST /v1/related": {"json": ANNS | {"image": "0.png"}},
    "GET /v1/explanation": {"params": ANNS | {"image": "0.png"}},
    "GET /v1/taste": {"params": ANNS},
    "GET /v1/questions": {"params": ANNS},
    "POST /v1/questions": {"json": ANNS},
    "GET /v1/similar": {"params": ANNS | {"image": "0.png"}},
    "POST /v1/similar": {"json": ANNS | {"image": "0.png"}},
    "POST /v1/best": {"json": ANNS},
    "POST /v1/worst": {"json": ANNS},
    "POST /v1/duplicates": {"json": ANNS},
    "POST /v1/listings": {"json": ANNS},
    "POST /v1/lists": {"json": ANNS | {"images": ["0.png"]}},
    "POST /v1/sessions": {"json": ANNS | {"image": "0.png"}},
}
SHARED = {
    "GET /v1/status": {},
    "GET /v1/time": {},
    "GET /v1/images": {},
    "GET /v1/thumbnails": {"params": {"id": "0.png"}},
    "GET /v1/topics": {},
    "GET /v1/codes": {},
}
OPEN = {"GET /livez", "GET /readyz"}
BY_TICKET = {"GET /v1/downloads"}
TESTED_APART = {"GET /v1/sessions", "POST /v1/selections", "GET /v1/codes/images"}
WRITES = {f"{method} /v1/{path}" for method in ("POST", "DELETE") for path in ("ratings", "interactions")}
WRITES |= {"POST /v1/events", "POST /v1/selections"}
MARKS = "selected", "rejected", "withdrawn", "dismissed"
LISTS = "recommendations", "popular", "trending", "related", "similar", "questions"
FOR_THE_READ_KEY = {f"{method} /v1/{path}" for method in ("GET", "POST") for path in LISTS}
FOR_THE_READ_KEY |= {f"POST /v1/{path}" for path in ("scores", "feeds", "sessions", "best", "worst")}
FOR_THE_READ_KEY |= {"GET /v1/status", "GET /v1/time", "GET /metrics", "GET /v1/sessions"}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("access")
    photos = tmp_path_factory.mktemp("photos")  # Apart from the log, which every request changes.
    for seed in range(4):
        (photos / f"{seed}.png").write_bytes(photo(seed))
    with Service(
        folder, photos, "--encoder", "classic", "--log-format", "json", EYEFUL_API_KEY=KEY, EYEFUL_READ_KEY=READ_KEY
    ) as service:
        service.http.headers["Authorization"] = f"Bearer {KEY}"
        service.settle()
        yield service


def token(service, user, **options):
    return service.post("tokens", user=user, **options)["token"]


def call(service, route, credential, **request):
    method, path = route.split()
    built = service.http.build_request(method, service.url + path, **request)
    built.headers.pop("Authorization", None)
    built.headers.update({"Authorization": f"Bearer {credential}"} if credential else {})
    return service.http.send(built)


def test_every_route_with_no_key_a_wrong_key_an_expired_token_and_another_users_token(service):
    paths = call(service, "GET /openapi.json", None).json()["paths"]
    routes = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    assert routes > {*PERSONAL, *SHARED, *OPEN, *TESTED_APART}
    anns, bobs, expired = token(service, "ann"), token(service, "bob"), token(service, "ann", seconds=1)
    forged = ".".join([*anns.split(".")[:2], bobs.split(".")[2]])
    time.sleep(1)
    before = service.settle()

    for route in routes - OPEN - BY_TICKET:
        request = (PERSONAL | SHARED).get(route, {})
        for credential in None, "wrong", KEY[:-1], forged, expired:
            answer = call(service, route, credential, **request)
            assert (answer.status_code, answer.headers["www-authenticate"]) == (401, "Bearer"), route
        if route not in TESTED_APART:
            assert call(service, route, bobs, **request).status_code == (200 if route in SHARED else 403), route
    assert service.settle()["events"] == before["events"]

    for route, request in PERSONAL.items():
        assert call(service, route, anns, **request).is_success, route
    assert all(call(service, route, None).is_success for route in OPEN)
    assert not any(secret in service.output() for secret in (KEY[:-1], anns, bobs, "ann"))


def test_every_route_is_closed_to_each_kind_of_key_and_token_unless_it_is_listed_here(service):
    paths = call(service, "GET /openapi.json", None).json()["paths"]
    routes = {f"{method.upper()} {path}" for path in paths for method in paths[path]} - OPEN - BY_TICKET
    for_tokens = {*PERSONAL, *SHARED, *TESTED_APART}
    for credential, expected in (
        (READ_KEY, FOR_THE_READ_KEY),
        (token(service, "ann"), for_tokens),
        (token(service, "ann", read_only=True), for_tokens - WRITES),
        (token(service, "ann", where={"added": {"$exists": True}}), for_tokens),
    ):
        answers = {route: call(service, route, credential, **(PERSONAL | SHARED).get(route, {})) for route in routes}
        assert {route for route, answer in answers.items() if answer.status_code not in (401, 403)} == expected


@pytest.mark.parametrize("labels", [{"hidden": True}, {"fields": {"shop": "other"}}])
def test_no_route_tells_a_token_an_image_that_it_may_not_see_from_an_unknown_one(service, labels):
    user = uuid.uuid4().hex
    secret = f"secret-{user}.png"
    service.http.post("images", params={"wait": True}, files={"file": (secret, photo(len(str(labels))))})
    service.http.patch("images?wait=true", json={"images": [{"id": secret, **labels}]}).raise_for_status()
    granted = token(service, user, where={"$not": {"shop": "other"}})
    session = call(service, "POST /v1/sessions", granted, json={"image": "1.png"}).json()["session"]
    requests = [
        *(PERSONAL | SHARED).items(),
        ("POST /v1/sessions", {"json": {"candidates": [{"image": "0.png"}]}}),
        ("POST /v1/recommendations", {"json": {"liked": ["0.png"]}}),
        ("DELETE /v1/ratings", {"params": ANNS | {"image": "0.png"}}),
        *(("POST /v1/selections", {"json": {"session": session, "selected": [], mark: ["0.png"]}}) for mark in MARKS),
    ]

    def answer(route, request, id_):
        request = json.loads(json.dumps(request).replace("0.png", id_).replace('"ann"', f'"{user}"'))
        answered = call(service, route, granted, **request)
        return answered.status_code, re.sub(r'"session":"[^"]*"', "", answered.text.replace(id_, "ID"))

    for route, request in requests:
        if "0.png" in json.dumps(request):
            assert answer(route, request, secret) == answer(route, request, "absent.png"), route
        else:
            assert secret not in answer(route, request, "")[1], route
    listed = call(service, "GET /v1/images", granted).json()["images"]
    assert call(service, "GET /v1/status", granted).json()["images"] == len(listed)
    service.http.delete("images", params={"id": secret, "wait": True})


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"ratings": [ANNS | {"image": "0.png", "rating": 5}], "imported": 1.7e9}, 403, "imported: it needs"),
        ({"ratings": [ANNS | {"image": "0.png", "rating": 5}] * 1001}, 400, "1,000 events in one call"),
    ],
)
def test_a_token_cannot_send_what_only_an_import_needs(service, body, status, cause):
    answer = call(service, "POST /v1/ratings", token(service, "ann"), json=body)
    assert answer.status_code == status
    assert cause in answer.text


def test_a_tokens_form_has_no_more_room_for_json_than_its_body(service):
    options = json.dumps({"where": {"tags": {"$in": [[[]]] * 200_000}}})
    answer = call(
        service, "POST /v1/sessions", token(service, "nested"), files={"file": b"x"}, data={"options": options}
    )
    assert "the form's fields are over 1 MB" in answer.text


def test_a_token_cannot_be_bound_to_its_users_own_ratings(service):
    assert service.http.post("tokens", json=ANNS | {"where": {"rating": 5}}).status_code == 400


@pytest.mark.parametrize(
    ("route", "request_"),
    [
        ("POST /v1/events", {"json": {"type": "image_deleted", "id": "0.png"}}),
        ("POST /v1/events", {"json": {"type": "user_merged", "user": "bob", "into": "ann"}}),
        ("POST /v1/events", {"json": {"type": "rating_deleted", "user": "ann", "image": "0.png"}}),
        ("POST /v1/events", {"json": {"type": "like", "user": "ann", "image": "0.png"}}),
        ("GET /v1/raters", {"params": {"image": "0.png"}}),
        ("GET /v1/users/active", {}),
        ("POST /v1/listings", {"json": {"hidden": True}}),
        ("GET /v1/thumbnails", {"params": {"id": "0.png", "hidden": "true"}}),
        ("POST /v1/ratings", {"json": {"ratings": [{"user": u, "image": 0, "rating": 1} for u in ("bob", "ann")]}}),
        ("POST /v1/sessions", {"files": {"file": photo(0)}, "data": ANNS}),
        ("POST /v1/sessions", {"files": {"file": photo(0)}, "data": {"options": json.dumps(ANNS)}}),
        *(("GET /v1/images", {"params": {name: "true"}}) for name in ("files", "vector", "hidden", "id")),
    ],
)
def test_a_token_gains_nothing_by_another_way_in(service, route, request_):
    assert call(service, route, token(service, "bob"), **request_).status_code == 403


def test_a_token_goes_on_with_its_users_sessions_only(service):
    anns, bobs = token(service, "ann"), token(service, "bob")
    own = call(service, "POST /v1/sessions", anns, json={"image": "0.png"}).json()
    for opened, statuses in (
        (own, [200, 404]),
        (service.post("sessions", image="0.png", user="ann"), [200, 404]),
        (service.post("sessions", image="0.png"), [404, 404]),
    ):
        picks = {"session": opened["session"], "selected": ["1.png"]}
        assert [call(service, "POST /v1/selections", each, json=picks).status_code for each in (anns, bobs)] == statuses


def test_erasing_or_merging_a_user_ends_their_tokens(service):
    with Client(service.url, KEY) as operator:
        erased, merged = (operator.token(user).token for user in ("leaver", "visitor"))
        operator.erase_user("leaver", wait=True)
        operator.merge_users("visitor", into="member", wait=True)
        for ended in erased, merged:
            with Client(service.url, ended) as guest, pytest.raises(RefusedError, match="erased or merged"):
                guest.status()
        assert call(service, "GET /v1/status", operator.token("leaver").token).json()["user"] == "leaver"
        with pytest.raises(InvalidInputError, match="erase that account"):
            operator.erase_user("visitor")


def test_an_erasure_from_before_a_merge_is_taken_after_it(service):
    service.post("ratings", ratings=[{"user": "early", "image": 0, "rating": 3, "time": 1}])
    call(service, "POST /v1/users/merges?wait=true", KEY, json={"user": "early", "into": "late", "time": 3})
    assert call(service, "DELETE /v1/users", KEY, params={"id": "early", "time": 2, "wait": True}).status_code == 204
    with Client(service.url, KEY) as operator:
        assert not list(operator.ratings("late"))


def test_a_heart_is_taken_back_without_the_purchase_and_the_persons_export_shows_it(service):
    did = [{"user": "buyer", "image": 0, "type": kind} for kind in ("like", "purchase")]
    service.post("interactions", interactions=did)
    with Client(service.url, KEY) as operator:
        operator.delete_interaction("buyer", 0, "like", wait=True)
        assert [each["type"] for each in operator.export_user("buyer")["interactions"]] == ["purchase"]


def test_each_erasure_ends_the_tokens_before_it_although_a_clock_was_ahead(service):
    service.post("ratings", ratings=[{"user": "hasty", "image": 0, "rating": 3, "time": time.time() + 3000}])
    for _ in range(2):
        issued = token(service, "hasty")
        service.delete("users", id="hasty")
        assert call(service, "GET /v1/time", issued).status_code == 401


def test_a_token_is_worth_nothing_to_another_library_with_the_same_key(service, tmp_path):
    with Service(tmp_path, "--encoder", "none", EYEFUL_API_KEY=KEY) as other:
        assert call(other, "GET /v1/status", token(service, "ann")).status_code == 401


def test_another_site_may_call_with_a_token_but_not_with_the_key(service):
    site = {"Origin": "https://site.example", "Sec-Fetch-Site": "cross-site", "Host": "my.example"}
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization,content-type"}
    allowed = call(service, "OPTIONS /v1/scores", None, headers=site | asking).headers["access-control-allow-headers"]
    assert "authorization" in allowed.lower()
    for credential, status in (token(service, "ann"), 200), (KEY, 403), ("wrong", 401):
        answer = call(service, "GET /v1/time", credential, headers=site)
        assert (answer.status_code, answer.headers["access-control-allow-origin"]) == (status, "*")


def test_a_token_that_asks_too_much_waits_and_others_do_not(service):
    greedy, padding = token(service, uuid.uuid4().hex), 1000 * 1024 * b" "
    too_large = call(service, "POST /v1/scores", token(service, "large"), content=iter([padding, padding]))
    assert (too_large.status_code, too_large.json()["detail"]) == (413, "a token may send 1 MB here; send less")
    answers = (call(service, "POST /v1/scores", greedy, content=b'{"images": []}' + padding) for _ in range(6))
    assert next(answers).is_success
    refusal = next(answer for answer in answers if not answer.is_success)
    assert refusal.status_code == 429
    assert 1 <= int(refusal.headers["retry-after"]) <= 11
    assert call(service, "GET /v1/time", token(service, "ann")).is_success
    eventually(lambda: call(service, "GET /v1/time", greedy).is_success)


def test_a_key_that_cannot_be_sent_is_refused_without_being_printed(service, tmp_path):
    for command in ["status", "--url", service.url], ["serve", "--data", tmp_path, "--port", 0]:
        message = run(*command, EYEFUL_API_KEY=KEY + "\r").stderr
        assert "a line break" in message
        assert KEY not in message


def test_an_invitation_needs_a_running_service_that_has_a_key(service, tmp_path):
    assert "start `eyeful serve`" in run("invite", "ann", "--data", tmp_path / "data").stderr
    with Service(tmp_path, "--encoder", "none"):
        assert "has no key" in run("invite", "ann", "--data", tmp_path / "data").stderr
    made = run("invite", "ann", "--url", service.url, "--address", "https://photos.example/", EYEFUL_API_KEY=KEY)
    address, _, invited = made.stdout.strip().partition("?token=")
    assert address == "https://photos.example/#/invite"
    assert call(service, "GET /v1/status", invited).json().items() >= {"user": "ann", "owner": None}.items()
