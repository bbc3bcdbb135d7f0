"""An erased user is looked for in the stored bytes."""

import re

import msgspec
import numpy as np
from msgspec import msgpack

from stream_app.core.actions import Rating
from tests.rig import clustered
from tests.service import Service, eventually, ok
from tests.stored import stored

LEAVER, STAYER, TIME = "leaver@example.org", "stayer@example.org", 1_234_567_891
WORDS = "a private search"
# The id, an image that only they rated, their words, and their rating as the store writes it.
TRACES = [LEAVER.encode(), b"never-arrives", WORDS.encode(), msgpack.encode(Rating(4.0, TIME * 10**6))]


def leave_traces(service):
    service.add(clustered(2, 10))
    rows = [(LEAVER, 0, TIME), (LEAVER, "never-arrives", None), (STAYER, 1, None)]
    service.post("ratings", ratings=[{"user": u, "image": i, "rating": 4, "time": t} for u, i, t in rows])
    service.post("selections", session=service.post("sessions", image=0, user=LEAVER)["session"], selected=[1])
    # From an archive, as an open session would keep the words for an hour.
    search = {"session": "s", "query": {"text": WORDS}, "page": {"shown": []}, "selected": ["2"], "rejected": []}
    selection = {"type": "selection", **search, "time": 1, "author": "0" * 32, "user": LEAVER}
    letter = {"type": "refused", "id": "1", "cause": "bad", "time": 1, "content": f'{{"user": "{LEAVER}"}}'.encode()}
    service.http.post("archive?wait=true", content=msgspec.json.encode([selection, letter])).raise_for_status()
    assert service.settle()["dead_letters"] == 1


def found(folder):
    content = stored(folder)
    assert STAYER.encode() in content
    return [trace for trace in TRACES if trace in content]


def test_nothing_of_a_user_is_left_in_the_data_folder_or_the_services_log(tmp_path):
    with Service(tmp_path, "--encoder", "none", "--log-format", "json") as service:
        leave_traces(service)
        assert found(tmp_path) == TRACES
        service.delete("users", id=LEAVER)
        eventually(lambda: not found(tmp_path))


def test_forget_has_wiped_the_files_by_the_time_that_it_ends(tmp_path):
    with Service(tmp_path, "--encoder", "none") as service:
        leave_traces(service)
    ok("forget", LEAVER, "--data", tmp_path / "data")
    assert not found(tmp_path)


def test_no_copy_of_an_id_survives_in_a_page_that_was_split(tmp_path):
    random = np.random.default_rng(0)
    users = [f"{'gone' if number % 2 else 'kept'}-{number}{'x' * random.integers(60)}" for number in range(20_000)]
    with Service(tmp_path, "--encoder", "none") as service:
        service.add(clustered(1, 2))
        for start in range(0, len(users), 2000):
            service.rate([(user, 0, 3) for user in users[start : start + 2000]])
        service.http.post("events?wait=true", json=[{"type": "user_erased", "user": user} for user in users[1::2]])
        eventually(lambda: b"gone-" not in stored(tmp_path / "data"))
    assert len(set(re.findall(rb"kept-\d+", stored(tmp_path / "data")))) >= len(users) // 2


def test_nothing_of_a_user_is_left_in_redis_once_it_has_rewritten_its_file(on_redis):
    service, redis = on_redis.start("serve"), on_redis.redis.client
    redis.config_set("rdbcompression", "no")

    def rewritten():
        redis.bgrewriteaof()
        eventually(lambda: not redis.info("persistence")["aof_rewrite_in_progress"])
        return eventually(lambda: len(list(on_redis.folder.glob("appendonlydir/*"))) <= 3) and found(on_redis.folder)

    leave_traces(service)
    assert rewritten() == TRACES
    service.delete("users", id=LEAVER)
    eventually(lambda: not rewritten())
