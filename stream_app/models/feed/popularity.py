"""How much each image has been liked: in all, lately, and just now."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from stream_app.core.arrays import Floats, Keys
from stream_app.core.records import Record
from stream_app.models.feed.parameters import FEED

POPULARITY = np.dtype([("likes", "<f8"), ("trend", "<f8"), ("spike", "<f8"), ("time", "<u4")])
"""An image's summed strengths, and the same with each like decayed to `time`: slowly, and fast."""

Measure = Literal["ever", "lately", "rising"]


def decay(seconds: Floats | float, half_life: float = FEED.trend_half_life) -> Floats:
    """What is left of a like's part in a trend after so long."""
    left: Floats = 0.5 ** (np.maximum(seconds, 0) / half_life)
    return left


def measured(popularity: NDArray[np.void], time: int, measure: Measure) -> Floats:
    """The images' scores at a time. That of rising is in standard deviations above what an image's past predicts."""
    if measure == "ever":
        return popularity["likes"].astype(float)
    ages = time - popularity["time"].astype(float)
    trend: Floats = popularity["trend"] * decay(ages)
    if measure == "lately":
        return trend
    spike = popularity["spike"] * decay(ages, FEED.spike_half_life)
    # At a steady rate, each of the two sums is in proportion to its half-life. Their difference is the past's.
    expected = (trend - spike).clip(min=0) * FEED.spike_half_life / (FEED.trend_half_life - FEED.spike_half_life)
    rise: Floats = ((spike - expected) / np.sqrt(expected + 1)).round(3)
    return rise


class Trends(Record, frozen=True, kw_only=True):
    """The crowd as a whole.

    `users` counts those who like anything, and `likes` sums their strengths. High stars are in neither, though they
    count in an image's popularity. `edition` counts the commits that have changed any image's.

    `time` is that of its newest like, in seconds, so that an old log has trends as it had then. `images` are the most
    popular now, the first most, with their `trends` at that time. The list `is_cut_short` if it leaves out any liked
    image.

    `sizes` has, for one moment of each recent day on which likes were learned, that moment and how many images
    the library had.
    """

    users: int = 0
    likes: float = 0.0
    time: int = 0
    images: list[int] = []
    trends: list[float] = []
    sizes: list[tuple[int, int]] = []
    is_cut_short: bool = False
    edition: int = 0

    def with_images(self, images: Keys, trends: Floats, time: int) -> "Trends":
        """The trends at a later time, at which these images have these values."""
        known = dict(zip(self.images, (np.array(self.trends) * decay(time - self.time)).tolist(), strict=True))
        known |= zip(images.tolist(), trends.tolist(), strict=True)
        best = sorted((image for image in known if known[image] > 0), key=lambda image: -known[image])
        kept = best[: FEED.popular_images]
        is_cut_short = self.is_cut_short or len(kept) < len(best)
        return self.replace(time=time, images=kept, trends=[known[image] for image in kept], is_cut_short=is_cut_short)

    def with_size(self, now: int, size: int) -> "Trends":
        """The trends with a note of the library's size, if the last note is a day old."""
        sizes = [each for each in self.sizes if each[0] <= now]  # A clock may have been ahead.
        if not sizes or now - sizes[-1][0] >= FEED.new_for / 7:
            sizes.append((now, size))
        return self.replace(sizes=sizes[-8:])

    def first_new_key(self, now: int) -> int | None:
        """The key from which images are new: they came in the last week, and after the first like."""
        earlier = [size for time, size in self.sizes if time <= now - FEED.new_for]
        if earlier:
            return earlier[-1]
        return self.sizes[0][1] if self.sizes else None
