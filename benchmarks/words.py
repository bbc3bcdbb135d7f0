"""Search by words in a large library, before and after its images get titles, tags and makers."""

import argparse
import time
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from benchmarks.search import TEXTS
from benchmarks.stage import Caller, library, milliseconds, staged
from stream_app.encoders.prompts import WORDS


def label(caller: Caller, size: int) -> list[str]:
    """Gives the images words with Zipf's frequencies, of which subjects are the commonest, and returns their titles."""
    random = np.random.default_rng(0)
    made_up = ["".join(random.choice([*"abcdefghijklmnopqrstuvwxyz"], 7)) for _ in range(50_000)]
    words = np.array([*WORDS, *made_up])
    shares = 1 / np.arange(10, len(words) + 10)
    titles = []
    for start in range(0, size, 5000):
        rows = random.choice(words, (min(5000, size - start), 7), p=shares / shares.sum()).tolist()
        titles += [" ".join(row[:4]) for row in rows]
        images = [
            {"id": key, "tags": row[4:], "fields": {"title": titles[key], "maker": f"Studio {made_up[key % 2000]}"}}
            for key, row in enumerate(rows, start)
        ]
        caller.send("PATCH", "images?wait=true", msgspec.json.encode({"images": images}))
    return titles


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vectors", type=Path, help="real SigLIP vectors, to blend the library from")
    parser.add_argument("--images", type=int, default=1_000_000)
    options = parser.parse_args()
    with staged("embedded", "siglip") as caller:
        for number, block in enumerate(library(options.images, options.vectors)):
            caller.add(block, 10_000 * number)

        def median(texts: list[str], **more: Any) -> float:
            return float(np.median(milliseconds(lambda text: caller.post("sessions", text=text, **more), texts)))

        scenes = TEXTS.split(", ")
        caller.rest()
        plain = median([f"{text}." for text in scenes])
        print(f"without titles {plain:.0f} ms, in {caller.megabytes():.0f} MB", flush=True)
        titles = label(caller, options.images)
        caller.rest()
        for name, texts, more in (
            ("a scene", scenes, {}),
            ("a title", titles[:20], {}),
            ("a title with a slip", [text[:-2] + text[-1] for text in titles[20:40]], {}),
            ("the commonest words", list(WORDS[:20]), {}),
            ("common words, with facets", list(WORDS[20:40]), {"facets": ["maker", "tags"]}),
        ):
            took = median(texts, **more)
            print(f"{name:28}{took:5.0f} ms, {took / plain:.1f}x", flush=True)
        caller, start = caller.restarted(), time.perf_counter()
        caller.post("sessions", text=titles[0])
        print(f"the first after a restart {time.perf_counter() - start:.0f} s, in {caller.megabytes():.0f} MB")


if __name__ == "__main__":
    main()
