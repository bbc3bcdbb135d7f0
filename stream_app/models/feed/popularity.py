"""How much each image has been liked: in all, lately, and just now."""

import math
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from stream_app.core.arrays import Floats, Keys
from stream_app.core.records import Record
from stream_app.models.feed.parameters import DAY, FEED

POPULARITY = np.dtype([("likes", "<f8", len(FEED.half_lives)), ("time", "<u4"), ("people", "<u4")])
"""An image's summed strengths, with each like decayed to `time` at each of the half-lives, and its likers."""

SPIKE, TREND, EVER = (FEED.half_lives.index(each) for each in (DAY, 7 * DAY, math.inf))

Measure = Literal["ever", "lately", "rising"]


def decay(seconds: Floats | float) -> Floats:
    """(..., half-lives): what is left of a like after so long."""
    left: Floats = np.exp2(np.multiply.outer(np.maximum(seconds, 0), -1 / np.array(FEED.half_lives)))
    return left


def likes_at(popularity: NDArray[np.void], time: int) -> Floats:
    """(images, half-lives): the images' decayed likes at a time."""
    likes: Floats = popularity["likes"] * decay(time - popularity["time"].astype(float))
    return likes


def measured(popularity: NDArray[np.void], time: int, measure: Measure) -> Floats:
    """The images' scores at a time. That of rising is in standard deviations above what an image's past predicts."""
    if measure == "ever":
        return popularity["likes"][:, EVER].astype(float)
    spike, trend = likes_at(popularity, time).T[[SPIKE, TREND]]
    # At a steady rate, each of the two sums is in proportion to its half-life. Their difference is the past's.
    expected = (trend - spike).clip(min=0) / (FEED.half_lives[TREND] / FEED.half_lives[SPIKE] - 1)
    scores: Floats = trend if measure == "lately" else ((spike - expected) / np.sqrt(expected + 1)).round(3)
    return scores


class Trends(Record, frozen=True, kw_only=True):
    """The crowd as a whole.

    `users` counts those who like anything, and `likes` sums their strengths. `edition` counts the commits that
    have changed any image's popularity.

    `time` is that of its newest like, in seconds, so that an old log has trends as it had then. `images` are the most
    popular now, the first most, with their `trends` at that time. The list `is_cut_short` if it leaves out any liked
    image.

    The site was `launched` in the second after its first like since it had images. Only later images can be new.
    """

    users: int = 0
    likes: float = 0.0
    time: int = 0
    images: list[int] = []
    trends: list[float] = []
    launched: int | None = None
    is_cut_short: bool = False
    edition: int = 0

    def with_images(self, images: Keys, trends: Floats, time: int) -> "Trends":
        """The trends at a later time, at which these images have these values."""
        listed = np.array(self.images, np.int64)
        stays = ~np.isin(listed, images)
        images = np.concatenate([listed[stays], images])
        trends = np.concatenate([np.array(self.trends)[stays] * decay(time - self.time)[TREND], trends])
        best = np.argsort(-trends, stable=True)[: np.count_nonzero(trends > 0)]
        kept = best[: FEED.popular_images]
        is_cut_short = self.is_cut_short or len(kept) < len(best)
        return self.replace(
            time=time, images=images[kept].tolist(), trends=trends[kept].tolist(), is_cut_short=is_cut_short
        )
