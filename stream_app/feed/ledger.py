"""The changes that some likes make to the crowd's tables. Each row is bounded."""

from collections import defaultdict

import numpy as np

from stream_app.core.arrays import Floats, Keys, distinct
from stream_app.feed.tables import (
    KEYS_PER_RUN,
    LIKERS,
    LIKES,
    POPULARITIES,
    POPULARITY_CHANGES,
    POPULARITY_CHANGES_KEPT,
    USER_KEY,
)
from stream_app.library.transaction import Transaction
from stream_app.models.feed.likes import LIKE, Likes, images_of
from stream_app.models.feed.parameters import FEED
from stream_app.models.feed.popularity import EVER, POPULARITY, TREND, Trends, decay, likes_at

Moves = tuple[Likes, Keys, Floats]
"""Likes that went or came, with their users, and signs of -1 or 1."""


def learn_likes(transaction: Transaction, trends: Trends, users: Keys, changes: Likes, now: int) -> Trends:
    """Applies changed likes, each with its user, in their order. Returns the new trends."""
    (moved, likers, signs), joined = _update_likes(transaction, users, changes)
    if not len(moved):
        return trends
    _update_likers(transaction, moved, likers, signs)
    total = trends.likes + float(signs @ moved["strength"])
    # A like from a clock that was ahead must not make every other look old.
    time = min(max(trends.time, int(moved["time"].max())), now)
    images, values = _update_popularity(transaction, moved, signs, time)
    edition = trends.edition + 1
    transaction[POPULARITY_CHANGES][edition] = np.unique(images // KEYS_PER_RUN)
    transaction[POPULARITY_CHANGES][edition - POPULARITY_CHANGES_KEPT] = None
    trends = trends.with_images(images, values, time).replace(users=trends.users + joined, likes=total, edition=edition)
    is_depleted = trends.is_cut_short and len(trends.images) < FEED.popular_images // 2
    return _refilled(transaction, trends) if is_depleted else trends


def _refilled(transaction: Transaction, trends: Trends) -> Trends:
    """The trends from every image's popularity, for when likes that were taken back have emptied the list."""
    stored = transaction[POPULARITIES].rows()
    popularity = np.frombuffer(b"".join(stored.values()), POPULARITY)
    values = likes_at(popularity, trends.time)[:, TREND]
    return trends.replace(is_cut_short=False).with_images(np.array([*stored], np.int64), values, trends.time)


def _update_likes(transaction: Transaction, users: Keys, changes: Likes) -> tuple[Moves, int]:
    """Writes each user's newest likes. Returns what moved, and the change in the number of users who have any.

    All users are handled at once: in a large crowd nearly every like of a commit is by another one.
    """
    table = transaction[LIKES]
    keys, changers = np.unique(users, return_inverse=True)
    table.prefetch(keys.tolist())
    blocks = [table[user] or b"" for user in keys.tolist()]
    stored = np.repeat(np.arange(len(keys)), [len(block) // LIKE.itemsize for block in blocks])
    likes = np.frombuffer(b"".join([*blocks, changes.tobytes()]), LIKE)
    owners = np.concatenate([stored, changers])
    pairs = owners << 32 | images_of(likes)

    kept = _newest(likes, owners, _standing(likes, pairs, len(stored)))
    packed = likes.take(kept).tobytes()
    counts = np.bincount(owners[kept], minlength=len(keys))
    ends = (LIKE.itemsize * np.cumsum(counts)).tolist()
    for user, start, end in zip(keys.tolist(), [0, *ends], ends, strict=False):
        table[user] = packed[start:end] or None

    went = np.flatnonzero(np.bincount(kept, minlength=len(likes))[: len(stored)] == 0)
    came = kept[kept >= len(stored)]
    _, old, new = np.intersect1d(pairs[went], pairs[came], assume_unique=True, return_indices=True)
    unchanged = likes[went[old]] == likes[came[new]]
    rows = np.concatenate([np.delete(went, old[unchanged]), np.delete(came, new[unchanged])])
    rows = rows[np.argsort(owners[rows], kind="stable")]
    moves = likes[rows], keys[owners[rows]], np.where(rows < len(stored), -1.0, 1.0)
    return moves, int(np.count_nonzero(counts)) - sum(map(bool, blocks))


def _standing(likes: Likes, pairs: Keys, stored: int) -> Keys:
    """The rows that are last for their pair of user and image, and have strength. Changes follow the `stored`."""
    changed, from_the_end = np.unique(pairs[stored:][::-1], return_index=True)
    is_last = changed.take(np.searchsorted(changed, pairs), mode="clip") != pairs
    is_last[len(pairs) - 1 - from_the_end] = True
    return np.flatnonzero(is_last & (likes["strength"] > 0))


def _newest(likes: Likes, owners: Keys, rows: Keys) -> Keys:
    """The newest rows that each user may keep, by user and then by time."""
    rows = rows[np.argsort(owners[rows] << 32 | likes["time"][rows], kind="stable")]
    ends = np.cumsum(np.bincount(owners[rows]))
    newest: Keys = rows[ends[owners[rows]] - np.arange(len(rows)) <= FEED.likes_per_user]
    return newest


def _update_likers(transaction: Transaction, likes: Likes, users: Keys, signs: Floats) -> None:
    table = transaction[LIKERS]
    order = np.lexsort((likes["time"], likes["image"]))
    images, users, comes = images_of(likes)[order], users[order].astype(USER_KEY), signs[order] > 0
    gone: dict[int, list[int]] = defaultdict(list)
    for image, user in zip(images[~comes].tolist(), users[~comes].tolist(), strict=True):
        gone[image].append(user)
    keys = distinct(images)
    table.prefetch(keys.tolist())
    packed, size = users[comes].tobytes(), users.itemsize
    ends = (size * images[comes].searchsorted(keys, "right")).tolist()
    for image, start, end in zip(keys.tolist(), [0, *ends], ends, strict=False):
        likers = table[image] or b""
        if image in gone:
            stored = np.frombuffer(likers, USER_KEY)
            likers = stored[~np.isin(stored, gone[image])].tobytes()
        table[image] = (likers + packed[start:end])[-size * FEED.likers_per_image :] or None


def _update_popularity(transaction: Transaction, likes: Likes, signs: Floats, time: int) -> tuple[Keys, Floats]:
    """Writes each image's popularity, and returns the images with their trends at `time`."""
    table = transaction[POPULARITIES]
    images, rows = np.unique(images_of(likes), return_inverse=True)
    table.prefetch(images.tolist())
    stored = b"".join([table[image] or bytes(POPULARITY.itemsize) for image in images.tolist()])
    popularity = np.frombuffer(stored, POPULARITY).copy()
    sums = likes_at(popularity, time)
    np.add.at(sums, rows, (signs * likes["strength"])[:, None] * decay(time - likes["time"].astype(float)))
    popularity["likes"] = sums.clip(0, sums[:, [EVER]])
    popularity["time"] = time
    popularity["people"] = popularity["people"] + np.bincount(rows, signs, len(images))
    packed = popularity.view(f"V{POPULARITY.itemsize}").tolist()
    for image, row, is_liked in zip(images.tolist(), packed, (sums[:, EVER] > 0).tolist(), strict=True):
        table[image] = row if is_liked else None
    return images, popularity["likes"][:, TREND]
