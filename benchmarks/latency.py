"""From a rating to a score that reflects it, and the time of a query, both idle and under load."""

import argparse
import itertools
import multiprocessing
import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.synchronize import Event

import numpy as np

from benchmarks.stage import SETTINGS, Caller, bodies, library, milliseconds, ratings, staged
from stream_app.core.arrays import Floats

USERS, SAMPLES = 2000, 400


def rate_at(caller: Caller, batches: list[bytes], size: int, rate: float | None, stop: Event) -> None:
    """With no rate, flat out: there is always a backlog."""
    caller, start = Caller(caller.service), time.perf_counter()
    for number, body in enumerate(itertools.cycle(batches)):
        if stop.wait(max(0, start + number * size / rate - time.perf_counter()) if rate else 0):
            return
        caller.send("POST", "ratings", body)
        while not rate and number % 10 == 0 and caller.get("status")["lag"] > (40 if caller.on_kafka else 40_000):
            time.sleep(0.05)


def _add_images(caller: Caller, stop: Event) -> None:
    caller, vectors = Caller(caller.service), next(library(10_000, None, seed=1))
    for first in range(1_000_000, 2_000_000, 16):
        if stop.is_set():
            return
        caller.add(vectors[first % 9984 :][:16], first)


@contextmanager
def meanwhile(*work: object) -> Iterator[None]:
    forking = multiprocessing.get_context("fork")
    stop = forking.Event()
    process = forking.Process(target=work[0], args=(*work[1:], stop))
    process.start()
    time.sleep(1)
    try:
        yield
    finally:
        stop.set()
        process.join()
    assert process.exitcode == 0, "the load failed"


def summary(times: Floats) -> str:
    return "p50 {:5.1f} ms, p99 {:5.1f} ms".format(*np.percentile(times, [50, 99]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--setting", choices=SETTINGS, default="embedded")
    parser.add_argument("--images", type=int, default=20_000)
    parser.add_argument("--top-rate", type=float, required=True, help="ratings a second, from benchmarks.learning")
    options = parser.parse_args()
    vectors, random = np.concatenate(list(library(options.images, None))), np.random.default_rng(0)

    with staged(options.setting) as caller:

        def reflect(turn: int) -> None:
            user, image = f"probe{turn % 20}", int(random.integers(options.images))
            caller.post("ratings", wait=True, ratings=[{"user": user, "image": image, "rating": 1 + turn % 5}])
            caller.post("scores", user=user, images=[image])

        def search() -> Floats:
            return milliseconds(lambda key: caller.post("sessions", image=key), range(3 * SAMPLES))

        caller.add(vectors)
        for body in bodies(ratings(vectors, 10_000, USERS)):
            caller.send("POST", "ratings", body)
        caller.settle("fitting")
        caller.rest()
        idle = search()
        print(f"query, idle:                    {summary(idle)}")
        print(f"rating to score, idle:          {summary(milliseconds(reflect, range(SAMPLES)))}")
        rows = ratings(vectors, 1_000_000, USERS, seed=1)
        with meanwhile(rate_at, caller, bodies(rows[:600_000], 100), 100, options.top_rate / 2):
            print(f"rating to score, at half load:  {summary(milliseconds(reflect, range(SAMPLES // 2)))}")
        loads = {
            "learning": (rate_at, caller, bodies(rows[600_000:]), 1000, None),
            "adding images": (_add_images, caller),
        }
        for name, work in loads.items():
            caller.settle()
            with meanwhile(*work):
                busy = search()
            ratio = np.percentile(busy, 99) / np.percentile(idle, 99)
            print(f"{f'query, {name}:':32}{summary(busy)}, {ratio:.1f}x the idle p99", flush=True)


if __name__ == "__main__":
    main()
