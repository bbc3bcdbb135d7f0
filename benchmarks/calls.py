"""The median time of every kind of call, through each interface, in a small library and in a large one."""

import argparse
import itertools
import subprocess
from collections.abc import Callable

import msgspec
import numpy as np

from benchmarks.stage import Caller, bodies, library, milliseconds, ratings, staged
from eyeful import Client
from tests.service import EYEFUL

WORDS = [f"word{letter}{other}" for letter in "abcdefghijklmnopqrst" for other in "abcdefghij"]


def stock(caller: Caller, images: int) -> None:
    """Gives the images titles, prices and sellers, and two ratings each. A user has 40, and "keen" a fifth of all."""
    vectors, random = np.concatenate(list(library(images, None))), np.random.default_rng(0)
    caller.add(vectors)
    for start in range(0, images, 1000):
        fields = (
            {"title": " ".join(random.choice(WORDS, 3)), "price": key % 100, "seller": f"s{key % 97}"}
            for key in range(start, start + 1000)
        )
        labels = [{"id": key, "fields": own} for key, own in enumerate(fields, start)]
        caller.send("PATCH", "images?wait=true", msgspec.json.encode({"images": labels}))
    keen = [("keen", image, stars) for image, (*_, stars) in enumerate(ratings(vectors, images // 5, 1))]
    for body in bodies([*ratings(vectors, 2 * images, images // 20), *keen]):
        caller.send("POST", "ratings", body)
    caller.settle("fitting")
    caller.rest()


def calls(caller: Caller, images: int) -> dict[str, Callable[[], object]]:
    """Each is asked by another user, or of another image, every time."""
    users = (f"u{number % (images // 20)}" for number in itertools.count())
    keys = (str(number * 7 % images) for number in itertools.count())
    words = itertools.cycle(WORDS)
    client, topic = Client(caller.service.url), caller.get("topics")["topics"][0]["topic"]
    narrow = {"where": {"price": {"$lt": 20}}, "cap": {"seller": 1}}

    def search_and_pick() -> None:
        opened = caller.post("sessions", image=next(keys), user=next(users))
        caller.post("selections", session=opened["session"], selected=[each["image"] for each in opened["results"][:3]])

    def command(*arguments: str) -> None:
        subprocess.run(
            [EYEFUL, *arguments, "--url", caller.service.url],
            check=True,
            capture_output=True,
        )

    return {
        "A rating, until it is learned": lambda: caller.post(
            "ratings", True, ratings=[{"user": next(users), "image": next(keys), "rating": 4}]
        ),
        "A change of one price, until it is learned": lambda: client.set_fields(
            [(next(keys), {"price": 5})], wait=True
        ),
        "100 scores": lambda: caller.post("scores", user=next(users), images=list(range(100))),
        "A feed": lambda: caller.get("recommendations", user=next(users)),
        "A feed, through the Python client": lambda: client.recommendations(next(users)),
        "A feed, filtered and capped": lambda: caller.post("recommendations", user=next(users), **narrow),
        "A feed of 1,000": lambda: caller.get("recommendations", user=next(users), n=1000),
        "A feed for one who has rated a fifth of all": lambda: caller.get("recommendations", user="ukeen"),
        "Feeds for 100 users": lambda: caller.post("feeds", users=[next(users) for _ in range(100)]),
        "Popular": lambda: caller.get("popular"),
        "Related": lambda: caller.get("related", image=next(keys)),
        "Similar": lambda: caller.get("similar", image=next(keys)),
        "1,000 similar": lambda: caller.get("similar", image=next(keys), n=1000),
        "A search by a word": lambda: caller.post("sessions", text=next(words), user=next(users)),
        "The same, sorted and with facets": lambda: caller.post(
            "sessions", text=next(words), sort="price", facets=["seller"]
        ),
        "A search by image, and a selection": search_and_pick,
        "Questions": lambda: caller.get("questions", user=next(users)),
        "An explanation": lambda: caller.get("explanation", user=next(users), image=next(keys)),
        "A taste": lambda: caller.get("taste", user=next(users)),
        "The topics": lambda: caller.get("topics"),
        "100 of a topic's people": lambda: caller.get("topics/users", topic=topic, n=100),
        "The best 50": lambda: caller.post("best", user=next(users), n=50),
        "The best 1,000": lambda: caller.post("best", user=next(users), n=1000),
        "The page's listing of everything": lambda: caller.post("listings", order="best", user=next(users), n=100_000),
        "1,000 of a user's ratings": lambda: caller.get("ratings", user="ukeen"),
        "An image's raters": lambda: caller.get("raters", image=next(keys)),
        "One person's data": lambda: caller.get("users/export", id=next(users)),
        "`eyeful top`": lambda: command("top", "--user", next(users)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[2000, 100_000], help="in images")
    rows: dict[str, list[float]] = {}
    for images in parser.parse_args().sizes:
        with staged("embedded") as caller:
            stock(caller, images)
            for name, call in reversed(calls(caller, images).items()):  # The writes go last, as learning follows them.
                first = milliseconds(lambda _, call=call: call(), range(2))[-1]
                times = milliseconds(lambda _, call=call: call(), range(30 if first < 100 else 3))
                rows.setdefault(name, []).append(float(np.median(times)))
    for name, medians in reversed(rows.items()):
        print("|", " | ".join([name, *(f"{each:,.{each < 10:d}f}" for each in medians)]), "|")


if __name__ == "__main__":
    main()
