"""What fits a query: the images whose ids, tags or fields have its words, and the pictures that show it."""

import re
from collections.abc import Sequence

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.catalog.text_index import words_of
from stream_app.core.arrays import Floats, Keys, distinct
from stream_app.core.events import Query
from stream_app.feed.candidates import Crowd
from stream_app.models.feed.popularity import EVER
from stream_app.models.retrieval.answers import ANSWERS
from stream_app.models.retrieval.space import Ranking
from stream_app.ranking.view import Filter, View
from stream_app.search.embedding import QueryEmbedding

NOTHING = Ranking(np.zeros(0, np.int64), np.zeros(0))
# A file's name, or a code such as SKU-0712. An encoder would find something in the pictures for it by chance.
_NAME = re.compile(r"\S*(\d{3}|_)\S*|.*\w\.(jpe?g|png|gif|webp|avif|hei[cf]|jxl|tiff?|dng|cr[23]|nef|arw|raf)", re.I)


class Matches:
    """One query's matches. `words` are sought in the catalogue, and the `embedding` among the pictures.

    How the query is read depends on the `whole` library, as far as the asker may see it, so that a filter only narrows
    what fits. Unless it `is_by_pictures`, only the catalogue's words count. A page `may_fill` up with the nearest
    pictures unless the query has found what it names, or no encoder has read its words.
    """

    def __init__(self, whole: View, embedding: QueryEmbedding, words: Query | None) -> None:
        self._whole = whole
        self._embedding = embedding
        is_name = bool(embedding.text and _NAME.fullmatch(embedding.text.strip()))
        is_unread = words is not None and words.vector is None
        cosine = 0 if words is None or is_name or is_unread else embedding.best_cosine(whole)
        self._lifts = self._lifted(words.text or "", cosine >= ANSWERS.shown_cosine) if words else NOTHING
        # The pictures match any text a little, so a title or a person's name needs more to count as a scene too.
        least = ANSWERS.clear_cosine if (self._lifts.scores >= ANSWERS.exact_lift).any() else ANSWERS.shown_cosine
        is_title = bool(len(self._lifts.images)) and cosine < least
        self.may_fill = not (is_unread or is_title)
        self.is_by_pictures = self.may_fill and not is_name

    def fitting(self, view: View, depth: int) -> Keys:
        """The view's images that fit, in the order of their keys. Pictures are among its `depth` best or so."""
        named = self._lifts.images[view.live(self._lifts.images)]
        if not self.is_by_pictures:
            return named
        return distinct(np.concatenate([named, self._embedding.above(view, self._embedding.bar(self._whole), depth)]))

    def candidates(self, view: View, depth: int) -> Keys:
        """The view's matches of the words that may be among the first `depth` results."""
        rows = view.live(self._lifts.images)
        images, lifts = self._lifts.images[rows], self._lifts.scores[rows]
        if len(images) <= depth:
            return images
        best = Ranking(images, lifts + popularity(view, images)).best(depth).images
        exact = images[lifts >= ANSWERS.exact_lift]
        likest = self._embedding.matches(view.among(exact if len(exact) >= depth else images), depth).images
        return distinct(np.concatenate([best, likest]))

    def lifts(self, images: Keys) -> Floats:
        """What each image gains in relevance for having the words."""
        matched, lifts = self._lifts
        if not len(matched):
            return np.zeros(len(images))
        rows = matched.searchsorted(images)
        return np.where(matched.take(rows, mode="clip") == images, lifts.take(rows, mode="clip"), 0)

    def named(self) -> list[int]:
        """The image of which a whole value is the words, if there is just one. No better frame stands in for it."""
        exact = self._lifts.images[self._lifts.scores >= ANSWERS.exact_lift]
        return exact.tolist() if len(exact) == 1 else []

    def _lifted(self, text: str, is_shown: bool) -> Ranking:
        """The matches of the words as they are typed, or else with a slip, each with its lift."""
        replica, asker, words = self._whole.replica, self._whole.asker, words_of(text)
        if not words:
            return NOTHING
        fields = asker.readable if asker else None
        may_slip = not is_shown or len("".join(words)) >= ANSWERS.shortest_doubted
        for slip in (False, True) if may_slip else (False,):
            most = ANSWERS.most_words if not slip else 1 if is_shown else ANSWERS.most_slipped_words
            ways = {"whole": not (slip and is_shown and len(words) == 1), "apart": len(words) <= most}
            (images, scores), is_exact = replica.texts.search(words, fields, slip=slip, **ways)
            lifts = np.where(is_exact, ANSWERS.exact_lift, ANSWERS.partial_lift if is_shown else ANSWERS.exact_lift / 2)
            lifts[images == replica.catalog.keys.get(text.strip(), -1)] = 2 * ANSWERS.exact_lift
            if (rows := self._whole.live(images)).any():
                return Ranking(images[rows], lifts[rows] + ANSWERS.bm25_lift * scores[rows] / (scores[rows].max() or 1))
        return NOTHING


def whole_view(replica: Replica, wanted: Filter | None, without: Sequence[int] = ()) -> View:
    """All the images that a filter's asker may see."""
    return View(replica, Filter(asker=wanted.asker if wanted else None), without)


def popularity(view: View, images: Keys) -> Floats:
    """What each image gains in relevance for its likes and purchases, against the most liked of them."""
    likes = np.log1p(Crowd(view.replica, view.asker).popularity(images, may_lag=True)[:, EVER])
    lifts: Floats = ANSWERS.popularity_lift * likes / likes.max(initial=np.log1p(ANSWERS.many_likes))
    return lifts
