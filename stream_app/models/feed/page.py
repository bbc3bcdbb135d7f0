"""A page of the feed, filled one image at a time."""

from typing import Any, NamedTuple

import numpy as np

from stream_app.core.arrays import Floats, Keys, Mask
from stream_app.models.copies import copy_cosine
from stream_app.models.feed.parameters import FEED
from stream_app.models.taste.variety import crowding_at

FEW_CHOICES = 200
AT_ONCE = 40  # The costs of so many choices take little more time than those of one.
MOST_SHORT = 2  # An interest that has run out of good images must not force near copies onto the page.


class Rules(NamedTuple):
    """How much a page heeds the user's `interests`, from 0 to 1, and what it asks of `variety`, where 1 is usual."""

    interests: float
    variety: float

    def likeness_costs(self, cosines: Floats, width: int) -> Floats:
        """What images lose for their cosines with one that is shown. A near copy comes after every other image."""
        is_copy = cosines >= copy_cosine(width)
        costs: Floats = self.variety * (FEED.odds_per_star * crowding_at(cosines) + FEED.copy_cost * is_copy)
        return costs


class Choices(NamedTuple):
    """The candidates for a page.

    `scores` are the ranker's. `by_content` is the part of them that does not depend on anyone having liked the image.
    `interests` has each one's interest.
    """

    rows: Keys
    scores: Floats
    by_content: Floats
    features: Floats
    interests: Keys
    is_new: Mask

    def shortlist(self, size: int) -> "Choices":
        """The best so many, with the new ones and a part of that number from each interest."""
        order = np.lexsort((self.rows * 0.618 % 1, -self.scores))  # Equal scores are spread over the library.
        is_kept = self.is_new[order]
        is_kept[:size] = True
        by_interest = self.interests[order].argsort(stable=True)
        interests = self.interests[order[by_interest]]
        places = np.arange(len(order)) - interests.searchsorted(interests)
        is_kept[by_interest[places < size // FEED.searched_interests]] = True
        columns: list[Any] = [column[order[is_kept]] for column in self]
        return Choices(*columns)


class Place(NamedTuple):
    """One of the choices' `rows`, whether it is on the page because it is new, and its score after crowding."""

    row: int
    for_being_new: bool
    score: float


def filled(choices: Choices, shares: Floats, count: int, rules: Rules, random: np.random.Generator) -> list[Place]:
    """The page. Near copies of what is on it lose, and an interest that is short of its share gains.

    The `shares` are of the places that go to any interest, so that where looks say little the ranker's order stands.
    The last is for the images of no interest.
    """
    scores = choices.scores.astype(float)
    crowded = np.zeros(len(scores))
    features, has_new = choices.features, choices.is_new.any()
    at_once = features if len(features) <= FEW_CHOICES else features[:0]
    # What every choice would lose by one of them being placed. Among many, it is known only for the likeliest.
    costs = dict(enumerate(rules.likeness_costs(at_once @ at_once.T, features.shape[1])))
    placed, bonuses = np.zeros(len(shares)), np.zeros(len(scores))
    rows: list[int] = []
    page: list[Place] = []
    for number in range(1, 1 + min(count, len(scores))):
        new_row = _new_row(choices, rows, crowded, random) if has_new and number % FEED.places_per_new == 0 else None
        adjusted = scores - crowded + bonuses
        row = int(adjusted.argmax()) if new_row is None else new_row
        if row not in costs:
            likeliest = [row, *(-adjusted).argsort()[:AT_ONCE].tolist()]
            block = rules.likeness_costs(features[likeliest] @ features.T, features.shape[1])
            costs = dict(zip(likeliest, block, strict=True))
        rows.append(row)
        page.append(Place(choices.rows.item(row), new_row is not None, scores.item(row) - crowded.item(row)))
        scores[row] = -np.inf
        crowded += costs[row]
        placed[choices.interests.item(row)] += 1
        short = np.minimum(np.maximum(shares * (number - placed.item(-1)) - placed, 0), MOST_SHORT)
        bonuses = (rules.interests * FEED.interest_bonus * short * short).take(choices.interests)
    return page


def _new_row(choices: Choices, rows: list[int], crowded: Floats, random: np.random.Generator) -> int | None:
    """A new image that suits the user about as well as those on the page, drawn at random so that each gets seen."""
    suitable = choices.is_new & (choices.by_content - crowded >= choices.by_content[rows].min() - 1)
    suitable[rows] = False
    if not suitable.any():
        return None
    return int(np.where(suitable, choices.by_content - crowded + random.gumbel(size=len(crowded)), -np.inf).argmax())
