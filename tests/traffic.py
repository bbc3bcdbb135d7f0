"""A stream of ratings, deletions and erasures that a caller keeps sending, and what it should leave behind."""

import threading
import time

import httpx
import numpy as np

from tests.rig import clustered
from tests.service import eventually

USERS, IMAGES = [f"user {number}" for number in range(40)], 100


class Traffic:
    def __init__(self, service):
        self.acknowledged, self.refusals = [], 0
        self._service, self._stop = service, threading.Event()
        service.add(clustered(10, IMAGES // 10))
        self._thread = threading.Thread(target=self._send)

    def __enter__(self):
        self._thread.start()
        self.flows()
        return self

    def __exit__(self, failure, *_):
        self._stop.set()
        self._gives_up = bool(failure)
        self._thread.join()
        if not failure:
            self._verify()

    def flows(self):
        """Waits until new events have been accepted, and a write behind them has been learned in every partition."""
        before = len(self.acknowledged)
        eventually(lambda: len(self.acknowledged) >= before + 300)
        probe = [{"type": "rating_deleted", "user": user, "image": "none", "time": 1} for user in USERS]
        eventually(lambda: self._post(probe, wait=True))

    def _send(self):
        random, self._gives_up = np.random.default_rng(0), False
        while not self._stop.wait(0.01):
            batch = [self._event(random, 1e9 + len(self.acknowledged) + step) for step in range(30)]
            while not (self._post(batch) or self._gives_up):
                self.refusals += 1
                time.sleep(0.05)
            self.acknowledged += batch

    def _post(self, events, wait=False):
        try:
            answer = self._service.http.post("events", json=events, params={"wait": wait})
        except httpx.TransportError:
            return False
        return answer.status_code != 503 and answer.raise_for_status()

    @staticmethod
    def _event(random, time):
        kind = random.choice(["rating", "rating_deleted", "user_erased"], p=[0.9, 0.098, 0.002])
        event = {"type": kind, "user": random.choice(USERS), "time": time}
        if kind != "user_erased":
            event["image"] = str(random.integers(IMAGES))
        return event | ({"rating": int(random.integers(1, 6))} if kind == "rating" else {})

    def _verify(self):
        expected = {user: {} for user in USERS}
        for event in self.acknowledged:
            if event["type"] == "rating":
                expected[event["user"]][event["image"]] = event["rating"]
            elif event["type"] == "rating_deleted":
                expected[event["user"]].pop(event["image"], None)
            else:
                expected[event["user"]].clear()
        gone = [e for e in self.acknowledged if e["type"] == "rating" and e["image"] not in expected[e["user"]]]
        assert self._post(gone[-2000:]), "late duplicates of what was deleted or erased"
        status = self._service.settle("lag")
        assert {user: self._service.ratings(user) for user in USERS} == expected
        for user in USERS:
            assert sum(self._service.get("users", id=user)["topic_counts"]) == len(expected[user])
        assert status["ratings"] == sum(map(len, expected.values()))
