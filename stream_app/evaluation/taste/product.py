"""The production learner, behind an interface of arrays."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count, pairwise
from typing import Self

import numpy as np

from stream_app.core.arrays import Floats, blocks
from stream_app.core.scale import Scale
from stream_app.evaluation.harness import Harness
from stream_app.evaluation.taste.ablations import Ablation, ablated_scores
from stream_app.evaluation.taste.split import Ratings

RATINGS_PER_BATCH = 500

_cohorts = count(1)


@dataclass(frozen=True)
class Product:
    """Eyeful's own taste model in a harness, with users and images by number."""

    harness: Harness
    cohort: int = 0

    @classmethod
    def trained(cls, vectors: Floats, scale: Scale, train: Ratings) -> Self:
        """One pass on the default settings, and then what the service does while it is idle."""
        product = cls(Harness.in_memory(scale))
        product.harness.add(vectors)
        product.rate(train)
        product.harness.settle()
        return product

    def afresh(self) -> Self:
        """The same library, in which every user has a new name and so no ratings."""
        return replace(self, cohort=next(_cohorts))

    def rate(self, ratings: Ratings) -> None:
        """Learns ratings without an M step, so one user's ratings do not yet move another's scores."""
        for rows in blocks(np.arange(len(ratings)), RATINGS_PER_BATCH):
            self.harness.rate((self._name(user), image, value) for user, image, value in ratings[rows])

    def after(self, ratings: Ratings, counts: Iterable[int]) -> Iterator[Self]:
        """Gives the ratings, and pauses whenever each user has given one of these counts of them."""
        turns = ratings.turns()
        for start, end in pairwise((0, *counts)):
            self.rate(ratings[(start <= turns) & (turns < end)])
            yield self

    def scores(self, asked: Ratings, ablation: Ablation | None = None) -> Floats:
        if ablation is None:
            return self.scores_and_stddevs(asked)[0]
        scores = np.zeros(len(asked))
        for user, rows in asked.by_user().items():
            scores[rows] = ablated_scores(self.harness, self._name(user), _ids(asked.images[rows]), ablation)
        return scores

    def scores_and_stddevs(self, asked: Ratings) -> tuple[Floats, Floats]:
        answers = np.zeros((len(asked), 2))
        for user, rows in asked.by_user().items():
            scores = self.harness.scorer.scores(self._name(user), _ids(asked.images[rows]))
            answers[rows] = [(each.score, each.stddev) for each in scores]
        return answers[:, 0], answers[:, 1]

    def question(self, user: int, among: Iterable[int]) -> int:
        return int(self.harness.scorer.questions(self._name(user), 1, among=_ids(among))[0])

    def _name(self, user: int) -> str:
        return f"{self.cohort}/{user}"


def _ids(images: Iterable[int]) -> list[str]:
    return [str(image) for image in images]
