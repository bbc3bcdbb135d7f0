"""A made-up photo site, on which neither looks nor the crowd alone can tell what a user will like.

Its numbers were set before any model ran on it. It has no order in time, no near copies and no effect of the feed on
what people see, so it compares costs well and quality only roughly.
"""

from typing import NamedTuple

import numpy as np

from benchmarks.stage import WIDTH
from stream_app.core.arrays import Floats, Keys, unit

IMAGES_PER_SUBJECT = 500
TRAITS = 8  # An image has so many traits that its vector shows, and as many that it does not.
APPEAL = 1.5  # The spread of an image's appeal to everyone, in log odds. No vector shows it.
TASTE = 1.0  # The same for each half of a user's taste: for the traits that show, and for those that do not.
STRAYS = 0.15  # The share of likes that fall outside a user's interests, and go by appeal alone.
MEDIAN_LIKES, MOST_LIKES = 22, 1000


class User(NamedTuple):
    """A user's likes: those that the models are told, and a quarter as many again that are held out."""

    known: Keys
    held_out: Keys


class Site:
    """Images in clusters by subject, and as many users as are asked for."""

    def __init__(self, images: int, seed: int) -> None:
        self._random = random = np.random.default_rng(seed)
        count = max(4, images // IMAGES_PER_SUBJECT)
        subjects = random.integers(count, size=images)
        self._members = [np.flatnonzero(subjects == subject) for subject in range(count)]
        self._subject_odds = 1 / np.sqrt(np.arange(1, count + 1))
        self._traits = random.standard_normal((images, 2 * TRAITS), np.float32)
        self._appeal = APPEAL * random.standard_normal(images)
        self._summed_appeal = np.cumsum(np.exp(self._appeal))

        def directions(number: int) -> Floats:
            return unit(random.standard_normal((number, WIDTH), np.float32))

        looks = self._traits[:, :TRAITS] @ directions(TRAITS) / TRAITS**0.5
        self.vectors = unit(directions(1) + 0.7 * directions(count)[subjects] + 0.4 * looks + 0.6 * directions(images))

    def users(self, likes: int) -> list[User]:
        """New users who have exactly so many known likes between them. Their activity is log-normal."""
        users = []
        while likes:
            count = min(likes, MOST_LIKES, int(np.ceil(self._random.lognormal(np.log(MEDIAN_LIKES), 1.1))))
            liked = self._likes(count + int(np.ceil(count / 4)))
            if len(liked) > count:  # A stray can fall on an image that is liked already.
                users.append(User(liked[:count], liked[count:]))
                likes -= count
        return users

    def _likes(self, count: int) -> Keys:
        """The likes of someone with one to four interests, in random order."""
        random = self._random
        # Nobody likes more than a third of a subject, so the most active have more interests.
        interests = min(len(self._members), max(random.integers(1, 5), 1 + 3 * count // IMAGES_PER_SUBJECT))
        subjects = self._drawn(np.log(self._subject_odds), interests)
        images = np.concatenate([self._members[subject] for subject in subjects])
        shares = np.repeat(random.dirichlet(np.full(interests, 2)), [len(self._members[each]) for each in subjects])
        taste = TASTE * unit(random.standard_normal((2, TRAITS))).ravel()
        log_odds = np.log(shares) + self._appeal[images] + self._traits[images] @ taste
        own = images[self._drawn(log_odds, random.binomial(count, 1 - STRAYS))]
        strays = np.searchsorted(self._summed_appeal, self._summed_appeal[-1] * random.random(count - len(own)))
        return random.permutation(np.union1d(own, strays))

    def _drawn(self, log_odds: Floats, count: int) -> Keys:
        """Rows drawn without replacement."""
        return np.argsort(-log_odds - self._random.gumbel(size=len(log_odds)))[:count]
