"""Groups of images of which a ranking shows only the best, and the images' flaws.

These classes give none. The photo app fills them with its bursts, copies and craft.
"""

from collections.abc import Callable, Sequence

import numpy as np

from stream_app.catalog.tables import Image
from stream_app.catalog.vectors import Vectors
from stream_app.core.arrays import Floats, Keys, Mask
from stream_app.models.taste.personal import Flaws


class Groups(Flaws):
    """The groups and flaws as of one `version`, which do not change. Only the images in `keys` have any."""

    version = 0
    keys: Keys = np.zeros(0, np.int64)

    def marked(self, images: Keys) -> Mask:
        """Which flaws are marked enough to be named, as (images, flaws)."""
        return self.levels(images) >= 0.5

    def groups(self, keys: Keys) -> Keys:
        """A number for each image, which it shares with the rest of its group."""
        return keys

    def with_their_groups(self, keys: Keys) -> Keys:
        return keys

    def leaders(self, wanted: Callable[[Keys], Mask]) -> tuple[Keys, Keys]:
        """The `wanted` images that a better one stands for, and that one for each."""
        return self.keys, self.keys

    def no_better_than(self, keys: Keys) -> Keys:
        """The rest of these images' groups, but for those that are clearly better."""
        return self.keys


class Grouper:
    """The keeper of the groups. Every change replaces `now`, so a query that holds it needs no lock."""

    def __init__(self, vectors: Vectors) -> None:
        self.now = Groups()

    def put(self, keys: Keys, images: Sequence[Image], centre: Floats) -> None:
        """Takes new or changed images. Their vectors must be there."""

    def clear(self) -> None:
        """Forgets every image."""

    def contents(self) -> bytes:
        """What a snapshot holds of the groups."""
        return b""

    def restore(self, contents: bytes) -> None:
        """Takes what `contents` gave."""
