"""Queries over HTTP beside an exact Faiss scan and Faiss HNSW; then a restart, and the memory that a worker holds."""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import faiss
import msgspec
import numpy as np
import platformdirs

from benchmarks.stage import SETTINGS, Caller, bodies, library, milliseconds, ratings, staged
from stream_app.core.arrays import Floats, Mask, unit
from stream_app.encoders.siglip import Siglip

QUERIES, USERS, PAGE = 100, 20, 24
TEXTS = (
    "a dog, sunset over the sea, a red car, an old castle, people dancing, snow, a tiger in grass, a city at night, "
    "flowers, an airplane, food on a table, a bridge, a waterfall, a portrait, a desert, boats, birds in flight"
)


def recall(pages: list[Any], scores: Floats) -> float:
    """`scores` is (queries, images)."""
    best = np.argpartition(-scores, PAGE, axis=1)[:, :PAGE]
    found = ([int(result["image"]) for result in page["results"]] for page in pages)
    return float(np.mean([np.isin(truth, page).mean() for truth, page in zip(best, found, strict=True)]))


def taste_scores(caller: Caller, user: str, features: Floats, rated: list[int]) -> Floats:
    """A user's scores for every image. But for rated images they are linear, so a sample's reveal them all."""
    unrated = np.setdiff1d(np.arange(len(features)), rated)[-3000:]
    answer = caller.post("scores", user=user, images=unrated.tolist())["scores"]
    known = np.array([each["score"] for each in answer])
    inside = abs(known - 3) < 1.85  # Beyond this, scores are bent into the scale.
    design = np.column_stack([features[unrated], np.ones(len(unrated))])[inside].astype(float)
    weights = np.linalg.lstsq(design, known[inside])[0].astype(np.float32)
    likely = np.argpartition(-(features @ weights[:-1]), 3000)[:3000]
    asked = np.setdiff1d(np.union1d(likely, rated), [int(each["image"]) for each in own_ratings(caller, user)])
    scores = np.zeros(len(features))
    scores[asked] = [each["score"] for each in caller.post("scores", user=user, images=asked.tolist())["scores"]]
    return scores


def own_ratings(caller: Caller, user: str) -> Any:
    return caller.get("ratings", user=user)["ratings"]


def filters(caller: Caller, features: Floats) -> list[tuple[str, dict[str, Any], Mask]]:
    """Gives the images fields, and returns some filters with their names and the images that pass each.

    `subject` follows what an image shows, as a site's categories do, so that most queries lie outside it.
    """
    random, size = np.random.default_rng(0), len(features)
    price, days = random.uniform(0, 100, size), random.integers(1000, size=size)
    licence, seller = random.integers(4, size=size), random.integers(2000, size=size)
    subject = (features @ features[random.integers(size, size=10)].T).argmax(1)
    dates = np.datetime64("2024-01-01") + days
    for keys in np.array_split(np.arange(size), max(1, size // 5000)):
        columns = zip(
            *(each[keys].tolist() for each in (np.arange(size), price, dates, licence, seller, subject)), strict=True
        )
        images = [
            {
                "id": key,
                "tags": [f"subject {s}"],
                "fields": {"price": p, "date": d, "licence": f"l{lic}", "seller": f"s{by}"},
            }
            for key, p, d, lic, by, s in columns
        ]
        caller.send("PATCH", "images?wait=true", msgspec.json.encode({"images": images}))
    either = {"$or": [{"price": {"$lt": 20}}, {"date": {"$gte": "2026"}}], "licence": {"$ne": "l0"}}
    return [
        *((f"price < {most}", {"price": {"$lt": most}}, price < most) for most in (50, 10, 3, 1, 0.1)),
        (
            "a month",
            {"date": {"$gte": "2024-06", "$lte": "2024-06"}},
            dates.astype("M8[M]") == np.datetime64("2024-06"),
        ),
        ("20 sellers", {"seller": {"$in": [f"s{each}" for each in range(20)]}}, seller < 20),
        ("a subject", {"tags": "subject 0"}, subject == 0),
        ("OR and NOT", either, ((price < 20) | (dates >= np.datetime64("2026-01-01"))) & (licence != 0)),
    ]


def filtered(caller: Caller, features: Floats, queries: list[int], by_image: Floats, users: list[str]) -> None:
    """Prints each filter's time as a multiple of the same queries' without it, which take turns with them."""

    def compared(call: Callable[[Any, dict[str, Any]], Any], inputs: list[Any], where: dict[str, Any]) -> str:
        # Each turn has another input than the one before it, whose vectors are still in the processor's cache.
        turns = [
            turn for row, each in enumerate(inputs) for turn in ((inputs[row - len(inputs) // 2], {}), (each, where))
        ]
        plain, took = np.median(milliseconds(lambda turn: call(*turn), turns).reshape(-1, 2), axis=0)
        return f"{took:5.1f} ms, {took / plain:3.1f}x"

    def search(key: int, where: dict[str, Any]) -> Any:
        return caller.post("sessions", image=key, where=where)

    def recommend(user: str, where: dict[str, Any]) -> Any:
        return caller.get("recommendations", user=user, where=json.dumps(where))

    wheres = filters(caller, features)
    caller.rest()
    for name, where, passes in wheres:
        pages = [caller.post("sessions", image=key, where=where, fold=False) for key in queries]
        found = recall(pages, np.where(passes, by_image, -2))
        print(
            f"{name:12}{passes.mean():6.1%}: preliminary {compared(search, queries, where)}, recall {found:.3f}; "
            f"recommendations {compared(recommend, users, where)}",
            flush=True,
        )


def hnsw(features: Floats, queries: list[int]) -> str:
    index, start = faiss.IndexHNSWFlat(features.shape[1], 32, faiss.METRIC_INNER_PRODUCT), time.perf_counter()
    faiss.omp_set_num_threads(2)
    index.add(features)
    built, index.hnsw.efSearch = time.perf_counter() - start, 64
    faiss.omp_set_num_threads(1)
    took = np.median(milliseconds(lambda key: index.search(features[key, None], PAGE), queries))
    pages = [{"results": [{"image": key} for key in row]} for row in index.search(features[queries], PAGE)[1]]
    size = len(features) * (4 * features.shape[1] + 4 * 64) / 1e6
    found = recall(pages, features[queries] @ features.T)
    return f"HNSW of {len(features):,}: {took:.2f} ms, recall {found:.3f}, built in {built:.0f} s, {size:,.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vectors", type=Path, help="real SigLIP vectors, to blend the library from")
    parser.add_argument("--images", type=int, default=1_000_000)
    parser.add_argument("--setting", choices=SETTINGS, default="embedded")
    parser.add_argument("--hnsw", type=int, default=100_000, help="how many of the images HNSW gets")
    options = parser.parse_args()
    vectors, texts = np.empty((options.images, 768), np.float32), TEXTS.split(", ")
    queries, users = list(range(0, options.images, options.images // QUERIES)), [f"u{user}" for user in range(USERS)]

    with staged(options.setting, "siglip") as caller:
        start = time.perf_counter()
        for number, block in enumerate(library(options.images, options.vectors)):
            vectors[10_000 * number :][: len(block)] = block
            caller.add(block, 10_000 * number)
        rows = ratings(vectors[:20_000], 20_000, users=200)
        for body in bodies(rows):
            caller.send("POST", "ratings", body)
        caller.settle("fitting")
        caller.rest()
        print(
            f"{options.images:,} images taken in, indexed and saved in {time.perf_counter() - start:.0f} s", flush=True
        )

        encoder = Siglip(platformdirs.user_cache_path("eyeful"))
        by_text = np.array([encoder.encode_text(text) for text in texts]) @ vectors.T
        vectors -= vectors.mean(0)
        for block in np.array_split(vectors, 100):
            block[:] = unit(block)
        by_image = vectors[queries] @ vectors.T
        by_image[range(QUERIES), queries] = -1
        by_taste = np.array([taste_scores(caller, user, vectors, [row[1] for row in rows]) for user in users])
        faiss.omp_set_num_threads(1)
        exact = np.median(milliseconds(lambda key: faiss.knn(vectors[key, None], vectors, 25, 0), queries[:20]))
        print(f"exact scan {exact:.1f} ms")

        def report(name: str, call: Callable[[Any], Any], inputs: list[Any], truth: Floats | None = None) -> list[Any]:
            pages: list[Any] = []
            took = np.median(milliseconds(lambda each: pages.append(call(each)), inputs))
            found = "" if truth is None else f", recall {recall(pages, truth):.3f}"
            print(f"{name:28}{took:6.1f} ms, {exact / took:4.1f}x{found}", flush=True)
            return pages

        def pick(page: Any) -> Any:
            return caller.post(
                "selections", session=page["session"], selected=[r["image"] for r in page["results"][:4]]
            )

        report("preliminary by text", lambda text: caller.post("sessions", text=text), texts, by_text)
        pages = report("preliminary", lambda key: caller.post("sessions", image=key), queries, by_image)
        report("recommendations, by score", lambda u: caller.get("recommendations", user=u, variety=0), users, by_taste)
        report("recommendations", lambda user: caller.get("recommendations", user=user), 5 * users)
        filtered(caller, vectors, queries, by_image, users)
        report("final", pick, pages)
        report("preliminary, with codes", lambda key: caller.post("sessions", image=key), queries)

        start = time.perf_counter()
        caller = caller.restarted()
        caller.post("sessions", image=0)
        took = time.perf_counter() - start
        milliseconds(lambda key: caller.post("sessions", image=key), queries)
        print(f"answering {took:.1f} s after a restart, in {caller.megabytes():.0f} MB with the image encoder")
    if options.hnsw:
        print(hnsw(vectors[: options.hnsw], list(range(QUERIES))))


if __name__ == "__main__":
    main()
