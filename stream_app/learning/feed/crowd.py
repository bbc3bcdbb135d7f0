"""The changes that some likes make to the crowd's tables. Each row is bounded, and is what the standing likes give."""

from collections.abc import Iterator

import numpy as np

from stream_app.core.arrays import Floats, Keys
from stream_app.models.feed.likes import LIKE, Likes, images_of, updated
from stream_app.models.feed.parameters import FEED
from stream_app.models.feed.popularity import POPULARITY, Trends, decay
from stream_app.state.tables.feed import LIKERS, LIKES, POPULARITIES, USER_KEY
from stream_app.state.transaction import Transaction


def learn_likes(transaction: Transaction, trends: Trends, users: Keys, changes: Likes, now: int) -> Trends:
    """Applies changed likes, each with its user, in their order. Returns the trends after them."""
    blocks = transaction[LIKES]
    blocks.prefetch(np.unique(users).tolist())
    likes: list[tuple[int, int, float]] = []
    likers: list[int] = []
    signs: list[int] = []
    crowd_size = trends.users
    for user, rows in _grouped(users):
        before = np.frombuffer(blocks[user] or b"", LIKE)
        after = updated(before, changes[rows])
        blocks[user] = after.tobytes() or None
        crowd_size += bool(len(after)) - bool(len(before))
        had, has = set(before.tolist()), set(after.tolist())
        for sign, own in (-1, had - has), (1, has - had):
            likes += own
            likers += [user] * len(own)
            signs += [sign] * len(own)
    if not likes:
        return trends
    moved, sign_of = np.array(likes, LIKE), np.array(signs, float)
    _update_likers(transaction, moved, np.array(likers), sign_of)
    # A like from a clock that was ahead must not make every other look old.
    time = min(max(trends.time, int(moved["time"].max())), now)
    images, values = _update_popularity(transaction, moved, sign_of, time)
    total = trends.likes + float(sign_of @ moved["strength"])
    return trends.with_images(images, values, time).replace(users=crowd_size, likes=total)


def _update_likers(transaction: Transaction, likes: Likes, users: Keys, signs: Floats) -> None:
    table = transaction[LIKERS]
    table.prefetch(np.unique(likes["image"]).tolist())
    by_time = np.argsort(likes["time"], kind="stable")
    users, signs = users[by_time], signs[by_time]
    for image, rows in _grouped(images_of(likes)[by_time]):
        changed = set(users[rows].tolist())
        kept = [user for user in np.frombuffer(table[image] or b"", USER_KEY).tolist() if user not in changed]
        newest = (kept + users[rows[signs[rows] > 0]].tolist())[-FEED.likers_per_image :]
        table[image] = np.array(newest, USER_KEY).tobytes() or None


def _update_popularity(transaction: Transaction, likes: Likes, signs: Floats, time: int) -> tuple[Keys, Floats]:
    """Writes each image's popularity, and returns the images with their trends at `time`."""
    table = transaction[POPULARITIES]
    images, rows = np.unique(images_of(likes), return_inverse=True)
    table.prefetch(images.tolist())
    stored = b"".join([table[image] or bytes(POPULARITY.itemsize) for image in images.tolist()])
    popularity = np.frombuffer(stored, POPULARITY).copy()
    strengths = signs * likes["strength"]
    popularity["likes"] += np.bincount(rows, strengths)
    trend = popularity["trend"] * decay(time - popularity["time"].astype(float))
    trend += np.bincount(rows, strengths * decay(time - likes["time"].astype(float)))
    popularity["trend"] = trend.clip(0, popularity["likes"])
    popularity["time"] = time
    for image, row in zip(images.tolist(), popularity, strict=True):
        table[image] = row.tobytes() if row["likes"] > 0 else None
    return images, popularity["trend"]


def _grouped(keys: Keys) -> Iterator[tuple[int, Keys]]:
    """Each key with its rows, in their order."""
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, starts[1:]), strict=True)
