"""The pipeline that every ranking goes through: candidates and scores, boosts, folding and variety, caps, a cursor.

A ranking brings only a `Source`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stream_app.core.arrays import Floats, Keys
from stream_app.models.retrieval.space import Ranking
from stream_app.ranking.caps import CapCounter
from stream_app.ranking.cursors import encode_cursor
from stream_app.ranking.view import View

# While near copies fill a page, its source is asked for so many times its usual number of candidates.
DEPTHS = (1, 8, 64)
# Under caps, each round asks for twice as many images as the last, up to this or the page's length.
DEEPEST_ROUND = 200


class Request(NamedTuple):
    """What a source is asked for: `size` images of the `view`, to follow those that are on the `page` so far."""

    view: View
    size: int
    depth: int
    page: Keys


class Order(NamedTuple):
    """Images, the best first. If it `wants_more`, a deeper search might give a better page."""

    images: list[int]
    wants_more: bool = False


class ScoredCandidates(NamedTuple):
    """A source's candidates with their scores. A boost of one star adds `star` to a score.

    `arrange` takes the candidates with their boosted scores, folds near copies and varies the rest. Without it, the
    highest scores make the page.
    """

    images: Keys
    scores: Floats
    arrange: Callable[[Ranking], Order] | None = None
    star: float = 1.0


Source = Callable[[Request], ScoredCandidates]


class RankedPage(NamedTuple):
    """A ranking's images. If a cap `has_deferred` any image, another page follows even a short one."""

    images: list[int]
    has_deferred: bool = False

    def cursor(self, served: Keys, count: int) -> str | None:
        """The cursor of the page after the first `count` images, which follow the `served` ones."""
        is_last = len(self.images) < count and not self.has_deferred
        return None if is_last else encode_cursor(np.union1d(served, self.images[:count]))


def ranked(view: View, source: Source, count: int) -> RankedPage:
    """The first `count` images of the view, within its caps. Without caps, a source may give more.

    Each further round ranks only the images that there is room for, so a value that crowds the top costs one round.
    """
    if not view.caps:
        return RankedPage(_ordered(view, source, count, []))
    asked = count + count // 4  # A few to spare save most second rounds.
    order = _ordered(view, source, asked, [])[:asked]
    places = CapCounter(view.replica, view.caps)
    page = places.admit(order, count)
    has_deferred = is_cut = page != order[:count]
    while is_cut and len(page) < count:
        view = view.narrowed(places.open(), without=order[:asked])
        asked = min(2 * asked, max(asked, DEEPEST_ROUND))
        order = _ordered(view, source, asked, page)[:asked]
        admitted = places.admit(order, count - len(page))
        is_cut = len(admitted) < len(order)
        page = page + admitted
    return RankedPage(page, has_deferred)


def _ordered(view: View, source: Source, count: int, page: list[int]) -> list[int]:
    for depth in DEPTHS:
        pool = source(Request(view, count, depth, np.array(page, np.int64)))
        boosted = Ranking(pool.images, pool.scores + pool.star * view.boosts.of(pool.images))
        order = pool.arrange(boosted) if pool.arrange else Order(boosted.best(count).images.tolist())
        if not order.wants_more:
            break
    return order.images
