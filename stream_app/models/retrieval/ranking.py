"""Expected relevance: likeness to what a searcher has pointed at, plus the support of the codes that it points to."""

import heapq
import math

import numpy as np

from stream_app.core.arrays import Floats, Keys, distinct, unit
from stream_app.models.retrieval.codes import CodeBook
from stream_app.models.retrieval.feedback import Feedback
from stream_app.models.retrieval.parameters import RETRIEVAL
from stream_app.models.retrieval.space import Ranking, SearchSpace

Beliefs = dict[int, float]
"""How likely a session is to mean each code, the likeliest first."""


def relative(ranking: Ranking) -> tuple[Ranking, float]:
    """Scores in units of the first page's mean size, which mean the same for any encoder and width, and that unit."""
    first_page = abs(ranking.best(RETRIEVAL.first_page).scores)
    typical = float(first_page.sum()) / max(1, len(first_page)) or 1.0
    return Ranking(ranking.images, ranking.scores / typical), typical


def pointed_at(space: SearchSpace, query: Floats, feedback: Feedback) -> Floats:
    """Rocchio's direction: toward the query and the picks, and away from the negatives."""
    negatives = feedback.negatives()
    toward = unit(query + space.search_features(np.array(feedback.selected, np.int64)).sum(0))
    weights = np.array([*negatives.values()], np.float32)
    away = weights @ space.search_features(np.array([*negatives], np.int64))
    direction: Floats = toward - RETRIEVAL.dissent_weight * away / (weights.sum() + 1)
    return direction


def beliefs(book: CodeBook, feedback: Feedback, near: Keys) -> Beliefs:
    """The codes that a session may mean. `near` are the images nearest to it, in order.

    The query and each pick have a vote, the nearest images have one between them, and one vote is for no code at all.
    Until there are picks, a code that a single stranger has made gets none.
    """
    negatives = feedback.negatives()
    neighbours = [image for image in near[: RETRIEVAL.first_page].tolist() if image not in negatives]
    examples = [(image, 1.0) for image in (feedback.query, *feedback.selected)]
    votes = book.votes([*examples, *((image, 1 / len(neighbours)) for image in neighbours)])
    heeded = [
        (vote, number)
        for number, vote in votes.items()
        if feedback.selected or book[number].speaks_for(feedback.person)
    ]
    best = heapq.nlargest(RETRIEVAL.most_codes, heeded)
    # Several codes may be parts of one thing, so each gets the geometric mean of its votes and the best one's.
    return {number: math.sqrt(vote * best[0][0]) / (sum(votes.values()) + 1) for vote, number in best}


def with_members(space: SearchSpace, book: CodeBook, codes: Beliefs, images: Keys) -> Keys:
    """The images, and after them the best members of the codes."""
    members = np.array([key for number in codes for key in book[number].core()], np.int64)
    return distinct(np.concatenate([images, members[space.live(members)]]))


def relevance(book: CodeBook, codes: Beliefs, likeness: Ranking, feedback: Feedback, *, hedged: bool) -> Floats:
    """The images' expected relevance, from their `likeness` to the query in units of the first page's.

    An image gains by the people who put it in a code that is meant, out of those who put it in any code or passed it
    over. A `hedged` page is one that the searcher will pick from.
    """
    if not (codes and len(likeness.images)):
        return likeness.scores
    rows = {image: row for row, image in enumerate(likeness.images.tolist())}
    credit, against, people = np.zeros((3, len(codes), len(rows)))
    is_own = np.zeros(len(rows), bool)
    for place, code in enumerate(book[number] for number in codes):
        for image in code.tallies.keys() & rows.keys():
            tally = code.tallies[image]
            at = place, rows[image]
            credit[at], against[at], people[at] = tally.credit, tally.against, tally.people
            is_own[rows[image]] |= feedback.person in code.authors and code.is_backed_by(feedback.person, image)
    belief = np.array([*codes.values()])
    voices = np.array([*map(book.credit, rows)]) + belief @ against + RETRIEVAL.pass_weight
    # One stranger's word counts only as far as the image's looks bear it out, and the word of more counts further.
    unlikeness = (1 - likeness.scores / RETRIEVAL.plausible_likeness).clip(0, 1) * ~is_own
    doubt = unlikeness * RETRIEVAL.crowd / (RETRIEVAL.crowd - 1 + people.max(0).clip(min=1))
    trust = 2 * (1 - doubt) if feedback.selected else (1 - doubt) ** 2  # Picks confirm a code, and looks matter less.
    scores: Floats = likeness.scores + book.parameters.support * trust * (belief @ credit) / voices
    return scores - _repetition(credit, scores) if hedged else scores


def with_twins_first(scores: Floats, likeness: Floats, typical: float) -> Floats:
    """The scores with the query's near twins lifted as far as support has lifted any image.

    A twin is of the query's code whether or not anyone has picked it. `typical` is the cosine of a likeness of 1.
    """
    nearness = (likeness - 1) * typical / max(1 - typical, 1e-6)  # 0 for a typical result, and 1 for the query itself
    most = (scores - likeness).max(initial=0)
    lifted: Floats = np.maximum(scores, likeness + most * (nearness / RETRIEVAL.twin_nearness).clip(0, 1) ** 2)
    return np.where(nearness > 0, lifted, scores)


def _repetition(credit: Floats, scores: Floats) -> Floats:
    """What each image loses for the better images of its own code. `credit` is (codes, images).

    This is all the exploring that a page does: another code's best image may overtake this one's second best if it is
    nearly as likely to be right. A pick of both shows that the codes belong together.
    """
    order = np.argsort(-scores, kind="stable")
    is_in = (credit[:, order].argmax(0) == np.arange(len(credit))[:, None]) & (credit[:, order] > 0)
    places = np.ones(len(scores))
    places[order] = (is_in.cumsum(1) * is_in).sum(0).clip(min=1)
    return RETRIEVAL.repetition_cost * (1 - 1 / places)


def pull_of(space: SearchSpace, direction: Floats, images: Keys) -> Floats:
    """The images' likeness to a direction, on a scale where its best matches have its length."""
    length = math.sqrt(direction @ direction)
    if not length:
        return np.zeros(len(images))
    likeness, _ = relative(Ranking(images, space.search_projections(images, direction)))
    return length * likeness.scores
