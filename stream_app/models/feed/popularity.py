"""How much each image has been liked: in all, and lately."""

import numpy as np

from stream_app.core.arrays import Floats, Keys
from stream_app.core.records import Record
from stream_app.models.feed.parameters import FEED

POPULARITY = np.dtype([("likes", "<f8"), ("trend", "<f8"), ("time", "<u4")])
"""An image's summed strengths, and the same with each like decayed to `time`."""


def decay(seconds: Floats | float) -> Floats:
    """What is left of a like's part in a trend after so long."""
    left: Floats = 0.5 ** (np.maximum(seconds, 0) / FEED.trend_half_life)
    return left


class Trends(Record, frozen=True, kw_only=True):
    """The crowd as a whole.

    `users` counts those who like anything.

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
