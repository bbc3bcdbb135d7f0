"""The measures of a method's pages, each with its 95% interval over users."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
from scipy.stats import t

from stream_app.core.arrays import Floats, Keys, Mask
from stream_app.evaluation.feed.split import Split
from stream_app.evaluation.metrics import ndcg

PAGE = 20


class Estimate(NamedTuple):
    """A figure and the half-width of its interval."""

    value: float
    margin: float

    @property
    def low(self) -> float:
        return self.value - self.margin

    @property
    def high(self) -> float:
        return self.value + self.margin


def mean_of(values: Floats) -> Estimate:
    """The mean, with Student's interval.

    >>> [round(each, 2) for each in mean_of(np.array([1.0, 2.0, 3.0]))]
    [2.0, 2.48]
    """
    count = len(values)
    return Estimate(float(values.mean()), float(t.ppf(0.975, count - 1) * values.std(ddof=1) / np.sqrt(count)))


def coverage_of(pages: Sequence[Keys], images: int) -> Estimate:
    """The share of the images that are on any page.

    The interval is the jackknife's. A bootstrap's would lie too low, as a user who is drawn twice adds no images.
    """
    counts = np.bincount(np.concatenate(pages), minlength=images)
    lost = np.array([(counts[page] == 1).sum() for page in pages]) / images
    return Estimate(float(np.mean(counts > 0)), (len(pages) - 1) * mean_of(lost).margin)


@dataclass(frozen=True)
class Measured:
    """One method's page for each tested user, and its measures."""

    pages: Sequence[Keys]
    images: int
    ndcg: Floats
    recall: Floats
    novelty: Floats

    @classmethod
    def of(cls, pages: Sequence[Keys], split: Split) -> Self:
        likers = (split.crowd > 0).sum(0)
        users = np.count_nonzero(np.diff(split.crowd.indptr))
        bits = -np.log2((likers + 1) / (users + 1))
        rows = []
        for page, wanted in zip(pages, split.wanted, strict=True):
            hits = np.isin(page, wanted)
            rows.append((ndcg(hits, len(wanted), PAGE), hits.sum() / len(wanted), bits[page].sum() / max(len(page), 1)))
        return cls(pages, split.shape[1], *np.transpose(rows))

    def among(self, users: Mask) -> dict[str, Estimate]:
        return {
            "NDCG": mean_of(self.ndcg[users]),
            "recall": mean_of(self.recall[users]),
            "coverage": coverage_of(list(compress(self.pages, users)), self.images),
            "novelty": mean_of(self.novelty[users]),
        }
