"""A page of the feed, filled one image at a time."""

from typing import NamedTuple

import numpy as np

from stream_app.core.arrays import Floats, Keys, Mask
from stream_app.models.copies import copy_cosine
from stream_app.models.feed.parameters import FEED
from stream_app.models.taste.variety import crowding_at

MOST_SHORT = 2  # An interest that has run out of good images must not force near copies onto the page.


class Choices(NamedTuple):
    """The candidates for a page.

    `scores` are the ranker's. `by_content` is the part of them that does not depend on anyone having liked the image.
    `interests` has each one's interest, and `shares` the part of the page that each interest is due.
    """

    scores: Floats
    by_content: Floats
    features: Floats
    interests: Keys
    shares: Floats
    is_new: Mask


class Place(NamedTuple):
    """A row of the choices, and whether it is on the page because it is new."""

    row: int
    for_being_new: bool


def filled(choices: Choices, count: int, variety: float, random: np.random.Generator) -> list[Place]:
    """The page. Near copies of what is on it lose, and an interest that is short of its share gains.

    The shares are of the places that go to any interest, so that where looks say little the ranker's order stands.
    """
    scores = choices.scores.astype(float)
    crowded = np.zeros(len(scores))
    # The last entry is for the images of no interest, which are due nothing.
    placed = np.zeros(len(choices.shares) + 1)
    shares = np.append(choices.shares, [0])
    page: list[Place] = []
    for number in range(1, 1 + min(count, len(scores))):
        short = (shares * placed[:-1].sum() - placed).clip(0, MOST_SHORT)
        new_row = _new_row(choices, page, crowded, random) if number % FEED.places_per_new == 0 else None
        adjusted = scores - crowded + min(variety, 1) * FEED.interest_bonus * short[choices.interests] ** 2
        row = int(adjusted.argmax()) if new_row is None else new_row
        page.append(Place(row, new_row is not None))
        placed[choices.interests[row]] += 1
        scores[row] = -np.inf
        crowded += variety * likeness_costs(choices.features, choices.features[row, None])
    return page


def likeness_costs(features: Floats, shown: Floats) -> Floats:
    """What each image loses for being like one of those shown. A near copy comes after every other image."""
    cosines = features @ shown.T
    costs: Floats = FEED.crowding_cost * crowding_at(cosines) + copy_costs(cosines, features.shape[1])
    return costs


def copy_costs(cosines: Floats, width: int) -> Floats:
    """What each image loses for being a near copy, from its cosines (images, others)."""
    return np.where(cosines.max(1, initial=0) >= copy_cosine(width), FEED.copy_cost, 0)


def _new_row(choices: Choices, page: list[Place], crowded: Floats, random: np.random.Generator) -> int | None:
    """A new image that suits the user about as well as those on the page, drawn at random so that each gets seen."""
    rows = [place.row for place in page]
    suitable = choices.is_new & (choices.by_content - crowded >= choices.by_content[rows].min() - 1)
    suitable[rows] = False
    if not suitable.any():
        return None
    return int(np.where(suitable, choices.by_content - crowded + random.gumbel(size=len(crowded)), -np.inf).argmax())
