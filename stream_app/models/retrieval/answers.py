"""What an answer says of its results: their relevance on a fixed scale, and whether any of them fits a text."""

import numpy as np

from stream_app.core.arrays import Floats
from stream_app.core.records import Record


class AnswerParameters(Record, frozen=True, kw_only=True):
    """The hand-set numbers of a search's answer."""

    # By hand: a good match of a text is about 0.1 above the average image, and that of an image about 0.6.
    text_scale: float = 6.0
    # By hand: what a match of the words to avoid costs, where an equal match of the query gains 1.
    avoid_weight: float = 1.0
    # Bounds on cost: the phrases to avoid, and the candidates that are ranked so that some may be free of them.
    most_avoided: int = 8
    candidates_when_avoiding: int = 400
    # Bounds on cost: the candidates sought to fill a page with distinct images, and the unwanted images whose
    # copies are pushed down.
    most_candidates: int = 4000
    most_unwanted: int = 200
    # Corel-1000: the SigLIP cosine that a text's best match must reach, in libraries of these sizes. Under 4% of
    # the subjects that are present fall short. It grows because the best of more images is higher by chance.
    fitting_cosines: tuple[float, float] = (0.02, 0.05)
    fitting_sizes: tuple[int, int] = (20, 1000)
    # OASIS, for a dozen subjects: an image shows a text's subject if its SigLIP cosine is within this of the best
    # match's, with the bar kept between the two bounds.
    subject_margin: float = 0.035
    subject_cosines: tuple[float, float] = (0.02, 0.06)
    # Corel and OASIS: nearly every subject that is present has a match from the first SigLIP cosine on, and half the
    # names of people do. Three quarters of subjects reach the second, and under a quarter of names.
    shown_cosine: float = 0.068
    clear_cosine: float = 0.085
    # By hand: a shorter word that the pictures show is taken as typed, so "horse" is no slip for "house".
    shortest_doubted: int = 6

    # By hand, in relevance: what an image gains if a whole value of its is the query, which only a searcher's own pick
    # outweighs; if it has all the words of a query that the pictures show; and for the best BM25 score.
    exact_lift: float = 5.0
    partial_lift: float = 0.5
    bm25_lift: float = 0.2
    # By hand: what the most liked of the candidates gains, if it has so many likes.
    popularity_lift: float = 0.1
    many_likes: int = 10
    # Bounds on cost: a longer text matches only a whole value.
    most_words: int = 16
    most_slipped_words: int = 5


ANSWERS = AnswerParameters()


def bounded(cosines: Floats) -> Floats:
    """Relevance from 0 to 1, from a centred cosine plus what teaching has added to it.

    >>> bounded(np.array([-0.2, 0.5, 1.0, 7.0])).tolist()
    [0.0, 0.462, 0.762, 1.0]
    """
    relevance: Floats = np.tanh(cosines.astype(float).clip(min=0)).round(3)
    return relevance


def fits(cosine: float, size: int) -> bool:
    """Whether a text describes its best match among `size` images, from their uncentred cosine.

    SigLIP's match probability rises with this cosine alone. How far the match stands out from the library's own
    spread tells less, since a subject that fills the library does not stand out.

    >>> fits(0.03, size=20), fits(0.03, size=5000)
    (True, False)
    """
    return bool(cosine >= np.interp(np.log(size), np.log(ANSWERS.fitting_sizes), ANSWERS.fitting_cosines))


def subject_cosine(best: float) -> float:
    """The uncentred cosine from which an image shows a text's subject, given that of the `best` match."""
    return float(np.clip(best - ANSWERS.subject_margin, *ANSWERS.subject_cosines))
