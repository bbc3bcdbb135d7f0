"""Similar Behavior Learning: how sessions found and join label codes, and how codes merge and split.

The paper reinforces a code after a pick from its set B. Here every session founds a code, which then merges into one
that it has enough in common with. That covers the paper's case, and also picks that set B missed. A code's sessions
are grouped afresh whenever it has doubled, and when it loses a pick, so no merge outlasts its evidence.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Collection, Iterable

import numpy as np

from stream_app.core.arrays import Floats, unit
from stream_app.models.retrieval.codes import Code, CodeBook, Label, Tally
from stream_app.models.retrieval.feedback import DELETED, LAST_CODE, Judgment
from stream_app.models.retrieval.parameters import RETRIEVAL
from stream_app.models.retrieval.space import SearchSpace


def with_doubts(space: SearchSpace, judgment: Judgment) -> Judgment:
    """The judgment with its outliers named: the picks that lie much further from the rest than the rest do."""
    examples = np.array([image for image in (judgment.query, *judgment.picks) if image >= 0], np.int64)
    if len(examples) < 3:
        return judgment
    features = space.search_features(examples)
    distances = len(examples) - features @ features.sum(0)
    outliers = examples[distances > RETRIEVAL.outlier_ratio * np.median(distances)].tolist()
    return judgment.replace(doubted=tuple(image for image in outliers if image != judgment.query))


def kinship(space: SearchSpace, book: CodeBook, one: Code, two: Code) -> float:
    """The evidence that two codes mean the same. At 1 or more, they merge.

    An operator who names two codes differently has said that they differ.
    """
    if one.label.name and two.label.name and one.label.name != two.label.name:
        return 0.0
    smaller, larger = sorted((one, two), key=lambda code: (code.size, len(code.sessions)))
    pairs = {key: (smaller.tallies[key], larger.tallies[key]) for key in smaller.tallies.keys() & larger.tallies.keys()}
    # Everyone in the smaller code has used words that the other is known by.
    has_same_words = any(key < 0 and first.people == len(smaller.authors) for key, (first, _) in pairs.items())
    if has_same_words and _direction(space, one) @ _direction(space, two) >= RETRIEVAL.same_meaning_cosine:
        return max(1, _agreement(book, smaller, larger, pairs))
    return _agreement(book, smaller, larger, pairs)


def _agreement(book: CodeBook, smaller: Code, larger: Code, pairs: dict[int, tuple[Tally, Tally]]) -> float:
    """How far two codes agree on the images that both have seen, in units of what a merge needs."""
    overlap = sum(min(first.credit, second.credit) for first, second in pairs.values()) / max(1, smaller.size)
    evidence = 0.0
    by_one_person: dict[int, float] = defaultdict(float)
    for image, (first, second) in pairs.items():
        low, high = sorted((first.credit - first.against, second.credit - second.against))
        if low < 0 < high:
            evidence -= RETRIEVAL.dissent_weight * min(-low, high)
        elif low > 0 and (first.confidence or second.confidence):  # People may mean different things by one query.
            # An image that many other codes have says little, unless these two have most of their images in common.
            low *= max(overlap, (first.credit + second.credit) / book.credit(image))
            evidence += low
            for person in {tally.backers for tally in (first, second) if tally.people == 1}:
                by_one_person[person] += low
    if min(len(smaller.authors), len(larger.authors)) >= RETRIEVAL.crowd:
        evidence -= sum(max(0, each - 1) for each in by_one_person.values())
    return evidence / (book.parameters.merge_threshold * math.pow(max(1, smaller.size), RETRIEVAL.merge_power))


def _direction(space: SearchSpace, code: Code) -> Floats:
    """The direction of a code's mean, with each member weighted by its confidence (equation 4)."""
    core = code.core()[: RETRIEVAL.first_page]
    confidences = np.array([code.tallies[image].confidence for image in core], np.float32)
    return unit(confidences @ space.search_features(np.array(core, np.int64)))


class CodeLearner:
    """Changes a code book. `successors` gathers, for each code founded or gone, the one that its number stands for."""

    def __init__(self, space: SearchSpace, book: CodeBook) -> None:
        self.successors: dict[int, int | None] = {}
        self._space = space
        self._book = book
        self._to_regroup: set[int] = set()

    def put(self, session: str, judgment: Judgment) -> None:
        """Stores a judgment in the code that it names, and changes no other."""
        if judgment.picks and judgment.code and judgment.code not in self._book:
            self.successors[judgment.code] = None
        self._book.put_judgment(session, judgment)

    def learn(self, session: str, judgment: Judgment, number: int) -> None:
        """Stores a judgment, in a new code with this number if it has none, and merges what now belongs together."""
        old = self._book.judgments.get(session)
        if judgment.picks and judgment.code is None:
            judgment = judgment.replace(code=self._unused(number))
        self.put(session, judgment)
        if judgment.code is None or judgment.code not in self._book:
            return
        # Anyone can withdraw a pick again and again, so a large code does not pay a regrouping for that.
        is_small = len(self._book[judgment.code].sessions) <= RETRIEVAL.remembered
        if old and is_small and not set(judgment.picks).issuperset(old.picks):
            self._to_regroup.add(judgment.code)
        self._settle([judgment.code], {judgment.query, *judgment.picks})

    def erase(self, session: str) -> None:
        if old := self._book.judgments.get(session):
            self._book.put_judgment(session, None)
            self._to_regroup.update([old.code] if old.code else [])

    def merge(self, number: int, into: int) -> None:
        gone, kept = self._book[number].label, self._book[into].label
        self._book.put_label(
            into, Label(kept.name or gone.name, kept.excluded | gone.excluded, kept.merged or gone.merged)
        )
        self._dissolve(number, into)

    def delete(self, number: int) -> None:
        self._dissolve(number, DELETED)

    def revisit(self) -> None:
        """Groups afresh each code that has doubled or lost a pick. Its largest part keeps its number and its name."""
        for number in sorted(self._to_regroup):
            code = self._book.get(number)
            if code and not code.label.merged and 1 < len(code.sessions) <= RETRIEVAL.largest_revisited:
                self._split(number, code)
        self._to_regroup.clear()

    def _split(self, number: int, code: Code) -> None:
        afresh = CodeBook()
        label = Label(excluded=code.label.excluded)
        for own, session in enumerate(sorted(code.sessions, key=lambda each: (code.sessions[each].time, each)), 1):
            afresh.put_label(own, label)
            afresh.put_judgment(session, code.sessions[session].replace(code=own))
        CodeLearner(self._space, afresh)._settle(afresh, code.tallies)
        parts = sorted(afresh.items(), key=lambda each: (-each[1].size, each[0]))
        founded = []
        for own, part in parts[1:]:
            founded.append(new := self._unused(hash((number, own, len(code.sessions))) % LAST_CODE + 1))
            self._book.put_label(new, label)
            for session, judgment in part.sessions.items():
                self.put(session, judgment.replace(code=new))
        self._settle(founded, {image for _, part in parts[1:] for image in part.tallies})

    def _settle(self, numbers: Iterable[int], changed: Collection[int]) -> None:
        """Merges each of these codes with its closest kin among the codes of the `changed` images, again and again.

        The smallest go first, so that a weak link is weighed only once both of its sides have grown.
        """
        book = self._book
        queue = sorted((book[number].size, number) for number in numbers)
        while queue:
            size, number = heapq.heappop(queue)
            if number not in book or book[number].size != size:
                continue
            tallies = book[number].tallies
            shared = filter(changed.__contains__, tallies) if len(tallies) < len(changed) else tallies.keys() & changed
            others = {other for image in shared for other in book.codes_of(image)} - {number}
            closeness, other = max(
                ((kinship(self._space, book, book[number], book[n]), n) for n in others), default=(0, 0)
            )
            if closeness >= 1:
                gone, kept = sorted((number, other), key=lambda n: (book[n].label.merged, len(book[n].sessions)))
                before = len(book[kept].sessions)
                self.merge(gone, kept)
                if len(book[kept].sessions).bit_length() > max(2, before.bit_length()):
                    self._to_regroup.add(kept)
                heapq.heappush(queue, (book[kept].size, kept))

    def _dissolve(self, number: int, successor: int) -> None:
        for session, judgment in list(self._book[number].sessions.items()):
            self._book.put_judgment(session, judgment.replace(code=successor))
        self._book.put_label(number, None)
        self.successors[number] = successor
        if number in self._to_regroup:
            self._to_regroup.add(successor)

    def _unused(self, number: int) -> int:
        while number in self._book:
            number = number % LAST_CODE + 1
        return number
