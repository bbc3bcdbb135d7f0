"""Similar Behavior Learning as a River estimator."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
from river import base

from stream_app.core.arrays import Floats
from stream_app.estimators.space import Images, ImageSpace
from stream_app.models.retrieval import pages, ranking
from stream_app.models.retrieval.behavior import CodeLearner, with_doubts
from stream_app.models.retrieval.codes import CodeBook
from stream_app.models.retrieval.feedback import Feedback, Judgment, person_key, read_past
from stream_app.models.retrieval.parameters import RETRIEVAL
from stream_app.models.retrieval.space import Ranking, nearest


class LabelCodes(base.MultiLabelClassifier):
    """Search by an example image, which learns shared label codes from what searchers pick.

    Wherever it takes a `user`, a search without one is by a person of its own.

    Parameters
    ----------
    images
        Vectors by id, or a matrix whose row numbers are the ids.
    n
        The number of images on a page.
    merge_threshold
        The agreement at which two codes merge. A higher one gives more codes, and purer ones.
    support
        What a sure member of a sure code gains, where a typical result's likeness is 1. With 0, codes move no result.

    Examples
    --------
    >>> model = LabelCodes({"sea": [1, 0], "lake": [0.9, 0.1], "pond": [0.8, 0.3], "bus": [0, 1]}, n=2)
    >>> model.preliminary("sea")
    ['lake', 'pond']
    >>> model.learn_one("sea", ["lake"])
    >>> model.learn_one("pond", ["lake", "sea"])
    >>> model.codes
    {1: {'lake': 2, 'sea': 1}}
    """

    def __init__(
        self,
        images: Images,
        n: int = RETRIEVAL.first_page,
        merge_threshold: float = RETRIEVAL.merge_threshold,
        support: float = RETRIEVAL.support,
    ) -> None:
        if n < 1 or merge_threshold <= 0:
            raise ValueError("n and merge_threshold must be above 0")
        self.images = images
        self.n = n
        self.merge_threshold = merge_threshold
        self.support = support
        self._space = ImageSpace(images)
        self._book = CodeBook(RETRIEVAL.replace(merge_threshold=merge_threshold, support=support))

    def preliminary(self, query: Hashable, user: Hashable = None) -> list[Hashable]:
        """The page to pick from."""
        asked = self._feedback(query, user)
        lessons = self._book.lessons.on(asked.query, asked.person)
        space = self._space.without([asked.query, *lessons.rejected])
        features = self._features_of(asked.query)
        near = nearest(space, features, max(RETRIEVAL.candidates, 2 * self.n)).images
        example = pages.Query(partial(space.search_projections, direction=features))
        found = pages.before_picks(space, self._book, example, asked, lessons, near, near, hedged=True)
        return self._page(found.relevant)

    def final(
        self, query: Hashable, selected: Iterable[Hashable], rejected: Iterable[Hashable] = (), user: Hashable = None
    ) -> list[Hashable]:
        """The page after these picks from the preliminary one. It learns nothing."""
        said = self._feedback(query, user, self.preliminary(query, user), selected, rejected)
        lessons = self._book.lessons.on(said.query, said.person)
        space = self._space.without([said.query, *said.selected, *said.rejected, *lessons.rejected])
        direction = ranking.pointed_at(space, self._features_of(said.query), said)
        near = nearest(space, direction, max(RETRIEVAL.candidates, self.n)).images
        return self._page(pages.after_picks(space, self._book, direction, said, lessons, near, near).relevant)

    def learn_one(self, x: Any, y: Any, user: Hashable = None) -> None:
        """Learns a selection from the preliminary page for the query `x`.

        `y` lists the picks, or maps each pick to `True` and each image that is marked wrong to `False`.
        """
        marks = y if isinstance(y, Mapping) else dict.fromkeys(y, True)
        selected, rejected = ([image for image in marks if bool(marks[image]) == each] for each in (True, False))
        said = self._feedback(x, user, self.preliminary(x, user), selected, rejected)
        passed = tuple(image for image in read_past(said.shown, said.selected) if image not in said.rejected)
        time = len(self._book.judgments)
        judgment = Judgment(said.person, said.query, time, tuple(said.selected), tuple(said.rejected), passed)
        learner = CodeLearner(self._space, self._book)
        learner.learn(str(time), with_doubts(self._space, judgment), max(self._book, default=0) + 1)
        learner.revisit()
        self._book.take_changes()

    def predict_one(self, x: Any, user: Hashable = None, **kwargs: Any) -> dict[Any, bool]:
        """Whether each image is on the preliminary page for the query `x`, for River's multi-label metrics."""
        return defaultdict(bool, dict.fromkeys(self.preliminary(x, user), True))

    @property
    def codes(self) -> dict[int, dict[Hashable, int]]:
        """Each label code's images, with their confidences: the numbers of people who picked them."""
        ids = self._space.ids
        confidences = {number: sorted(self._book.confidences(number).items()) for number in sorted(self._book)}
        return {
            number: {ids[key]: confidence for key, confidence in sorted(members, key=lambda each: -each[1])}
            for number, members in confidences.items()
        }

    def __repr__(self) -> str:
        return f"<LabelCodes: {len(self._book.judgments)} selections, {len(self._book)} codes>"

    def _feedback(self, query: Hashable, user: Hashable, *images: Iterable[Hashable]) -> Feedback:
        """A session's feedback, from the `images` that were shown, selected and rejected."""
        person = person_key(None if user is None else str(user), session=str(len(self._book.judgments)))
        return Feedback(self._space.keys([query])[0], person, *(self._space.keys(dict.fromkeys(ids)) for ids in images))

    def _features_of(self, key: int) -> Floats:
        return self._space.search_features(np.array([key])).ravel()

    def _page(self, found: Ranking) -> list[Hashable]:
        return [self._space.ids[key] for key in found.best(self.n).images.tolist()]
