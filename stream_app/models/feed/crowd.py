"""What the users who are most like this one have liked: user-based collaborative filtering, from bounded lists."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream_app.core.arrays import Floats, Keys
from stream_app.models.feed.likes import LIKE, Likes, images_of, lately_weights
from stream_app.models.feed.parameters import FEED

VOTES = ("broad", "close", "lately", "together")


class Votes(NamedTuple):
    """The neighbours' images in the order of their keys, and (images, votes) the share of each kind of vote.

    "broad" weighs a neighbour by the squared cosine of their likes with the user's, and "close" by its fourth power.
    "lately" looks at the user's last likes alone. "together" counts what was liked just before or after one of those.
    """

    images: Keys
    shares: Floats

    def of(self, images: Keys) -> Floats:
        if not len(self.images):
            return np.zeros((len(images), len(VOTES)))
        rows = np.searchsorted(self.images, images).clip(max=len(self.images) - 1)
        return np.where((self.images[rows] == images)[:, None], self.shares[rows], 0)


def nearest_users(likers: Sequence[Keys], weights: Floats) -> Keys:
    """The users who share most with this one, given the likers of some of their likes and the weight of each.

    An image that few have liked says more about those who have.
    """
    sizes = np.array([len(each) for each in likers], np.int64)
    users, rows = np.unique(np.concatenate([np.zeros(0, np.int64), *likers]), return_inverse=True)
    overlaps = np.bincount(rows, np.repeat(weights / np.sqrt(1 + sizes), sizes), len(users))
    nearest: Keys = users[np.argsort(-overlaps, kind="stable")[: FEED.neighbours]]
    return nearest


def votes(own: Likes, neighbours: Sequence[Likes]) -> Votes:
    """The votes of these neighbours for a user with the likes `own`."""
    sizes = np.array([len(each) for each in neighbours], np.int64)
    theirs = np.frombuffer(b"".join(each.tobytes() for each in neighbours), LIKE)
    voters = np.repeat(np.arange(len(sizes)), sizes)
    strengths = theirs["strength"].astype(np.float32)
    images, columns = np.unique(images_of(theirs), return_inverse=True)
    if not len(images):
        return Votes(images, np.zeros((0, len(VOTES))))

    def spread(weights: Floats) -> Floats:
        """The user's weight on each of the neighbours' likes, which is 0 unless the user shares it."""
        places = np.searchsorted(images, own["image"]).clip(max=len(images) - 1)
        shared = images[places] == own["image"]
        on_images = np.bincount(places[shared], weights[shared], len(images)).astype(float)
        return on_images[columns]

    def by_voter(values: Floats) -> Floats:
        return np.bincount(voters, values, len(sizes)).astype(float)

    lengths = by_voter(strengths**2) + 1
    overall = by_voter(spread(own["strength"].astype(float)) * strengths) ** 2 / lengths
    recent = spread(lately_weights(own)) * strengths
    lately = by_voter(recent) ** 2 / lengths
    weights = overall[voters], overall[voters] ** 2, lately[voters], _nearby(recent, voters) * lately[voters] ** 0.5
    totals = overall.sum(), (overall**2).sum(), lately.sum(), by_voter(recent) @ lately**0.5
    shares = [
        np.bincount(columns, w * strengths, len(images)) / (total or 1)
        for w, total in zip(weights, totals, strict=True)
    ]
    return Votes(images, np.column_stack(shares))


def _nearby(marks: Floats, voters: Keys) -> Floats:
    """For each like, the sum of the marks on its voter's likes that are within `together` places of it."""
    sums = np.concatenate([[0], np.cumsum(marks)])
    sizes = np.bincount(voters)
    ends = np.cumsum(sizes)
    places, reach = np.arange(len(marks)), round(FEED.together)
    first = np.maximum(places - reach, (ends - sizes)[voters])
    last = np.minimum(places + reach + 1, ends[voters])
    nearby: Floats = (sums[last] - sums[first]).clip(min=0)
    return nearby
