"""What others have liked with, just after and just before a user's likes, from the bounded lists of their likers.

The sums over pairs of images are taken when a feed is asked for, among the users who share most with this one. So no
table of pairs is kept, a like costs one row for its user and one for its image, and taking it back leaves no trace.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream_app.core.arrays import Floats, Keys
from stream_app.models.feed.likes import Likes, images_of
from stream_app.models.feed.parameters import FEED
from stream_app.models.taste.shared import of_images

VOTES = ("together", "close", "recent", "next", "before")


class Votes(NamedTuple):
    """The neighbours' images in the order of their keys, with the number of `people` who like each.

    `shares` (images, votes) has each one's share of every kind of vote. "together" is image to image: how often it was
    liked by someone who has one of the user's likes. "close" weighs a neighbour by the fourth power of their cosine
    with the user, and "recent" by the square of that with the user's recent likes. "next" and "before" count the
    likes that followed and preceded the user's last ones, over their distance.
    """

    images: Keys
    shares: Floats
    people: Keys

    def of(self, images: Keys) -> Floats:
        return of_images(self.images, self.shares, images)


def nearest_users(likers: Sequence[Keys], weights: Floats) -> Keys:
    """The users who share most with this one, given the likers of some of their likes and the weight of each.

    An image that few have liked says more about those who have.
    """
    sizes = np.array([len(each) for each in likers], np.int64)
    users, rows = np.unique(np.concatenate([np.zeros(0, np.int64), *likers]), return_inverse=True)
    overlaps = np.bincount(rows, np.repeat(weights / np.sqrt(1 + sizes), sizes), len(users))
    nearest: Keys = users[np.argsort(-overlaps, kind="stable")[: FEED.neighbours]]
    return nearest


def votes(own: Likes, weights: Floats, theirs: Likes, voters: Keys) -> Votes:
    """The votes for a user with the likes `own` and their `like_weights`.

    `theirs` are the neighbours' likes, one after another, by their `voters`.
    """
    images, columns, people = np.unique(images_of(theirs), return_inverse=True, return_counts=True)
    if not len(images):
        return Votes(images, np.zeros((0, len(VOTES))), people)
    strengths = theirs["strength"].astype(np.float32)
    places = np.minimum(images.searchsorted(own["image"]), len(images) - 1)
    is_shared = images[places] == own["image"]
    on_images = np.zeros((3, len(images)), np.float32)
    on_images[:, places[is_shared]] = weights[:, is_shared]
    # The neighbours' likes that the user shares, each with the user's weights on it. A common one says less.
    marked = np.flatnonzero(on_images[0].take(columns))
    marks = on_images[:, columns[marked]] * strengths[marked]
    ever, recent, last = marks / np.sqrt(people[columns[marked]] + FEED.common_from)
    lengths = np.bincount(voters, strengths**2) + 1  # An active person counts for less.

    def by_voter(values: Floats) -> Floats:
        overlaps: Floats = np.bincount(voters[marked], values, len(lengths)) / np.sqrt(lengths)
        return overlaps

    # The likes within reach of a shared one in the same neighbour's history: those after it, and those before.
    steps = np.arange(1, FEED.reach + 1)
    rows = marked[:, None] + np.array([steps, -steps])[:, None]
    is_theirs = np.append(voters, np.full(FEED.reach, -1))[rows] == voters[marked, None]
    nearness = (last + FEED.recent_in_next * recent)[:, None] / steps * strengths.take(rows, mode="clip") * is_theirs
    nearby = zip(columns.take(rows, mode="clip").reshape(2, -1), nearness.reshape(2, -1), strict=True)

    overlaps = by_voter(ever), by_voter(marks[0]) ** 4, by_voter(recent) ** 2
    sums = [np.bincount(columns, each[voters] * strengths, len(images)) for each in overlaps]
    shares = np.array([*sums, *(np.bincount(*each, len(images)) for each in nearby)], float)
    shares[:, places[is_shared]] = 0
    return Votes(images, (shares / np.maximum(shares.sum(1, keepdims=True), 1e-30)).T, people)
