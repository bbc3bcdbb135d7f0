"""Label codes: groups of sessions that sought the same thing, and the images that people picked in them.

All that a code counts is a sum over its sessions, so taking one out leaves no trace of it.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from stream_app.core.records import CompactRecord
from stream_app.models.retrieval.feedback import Judgment, plain_words
from stream_app.models.retrieval.lessons import LessonIndex
from stream_app.models.retrieval.parameters import RETRIEVAL, RetrievalParameters

Key = TypeVar("Key")


class Label(CompactRecord, frozen=True):
    """What operators have said of a code: its `name`, the images `excluded` from it, and that they `merged` it."""

    name: str = ""
    excluded: frozenset[int] = frozenset()
    merged: bool = False


@dataclass(slots=True)
class Tally:
    """What has been said of one image in one code.

    `confidence` counts the people who picked it. `people` are those who searched by it or whose pick is not doubted,
    and `backers` is the exclusive or of their numbers, which names one who is alone. The rest count a person once
    for each query, so that one person's library can learn too. `credit` is that count of `people`, and makes a member.
    """

    confidence: int = 0
    people: int = 0
    credit: int = 0
    passes: int = 0
    rejections: int = 0
    backers: int = 0

    @property
    def against(self) -> float:
        return RETRIEVAL.pass_weight * self.passes + self.rejections

    def __bool__(self) -> bool:
        return bool(self.confidence or self.people or self.credit or self.passes or self.rejections)


class Code:
    """A label code. Its `tallies` are by image, where a negative key stands for a query that is no library image.

    `size` is the sum of its members' credits. `authors` counts each person's sessions.
    """

    def __init__(self, label: Label) -> None:
        self.label = label
        self.sessions: dict[str, Judgment] = {}
        self.tallies: dict[int, Tally] = {}
        self.authors: Counter[int] = Counter()
        self.size = 0
        self._sessions_that_say: Counter[tuple[int, int, str]] = Counter()  # by speaker, image and field
        self._core: list[int] | None = None

    def core(self) -> list[int]:
        """The best members, the best first."""
        if self._core is None:
            ranks = ((t.people, t.credit, -image) for image, t in self.tallies.items() if t.credit and image >= 0)
            self._core = [-image for *_, image in heapq.nlargest(RETRIEVAL.candidates, ranks)]
        return self._core

    def is_backed_by(self, person: int, image: int) -> bool:
        return (person, image, "people") in self._sessions_that_say

    def pickers_besides(self, person: int, image: int) -> int:
        return self.tallies[image].confidence - ((person, image, "confidence") in self._sessions_that_say)

    def speaks_for(self, person: int) -> bool:
        """Whether it is this person's work, has been named, or is the work of several."""
        return len(self.authors) > 1 or person in self.authors or bool(self.label.name)

    def words(self, fewest_people: int = 1, besides: int | None = None) -> str:
        """The words that most people have searched for it by, if so many have `besides` one person."""
        searchers = {(each.words, each.person) for each in self.sessions.values() if each.words}
        people = Counter(words for words, person in searchers if person != besides)
        words = min(people, key=lambda each: (-people[each], each), default="")
        return words if people[words] >= fewest_people else ""

    def count(self, judgment: Judgment, step: int) -> Iterator[tuple[int, int]]:
        """Adds a session's marks or, with a `step` of -1, takes them back. Gives each credit that has changed."""
        person = judgment.person
        trusted = {judgment.query, *judgment.picks}.difference(judgment.doubted)
        voice = hash((person, judgment.query))
        said = (
            ("confidence", person, judgment.picks),
            ("people", person, trusted),
            ("credit", voice, trusted),
            ("passes", voice, judgment.passed),
            ("rejections", voice, judgment.rejected),
        )
        self._core = None
        _add(self.authors, person, step)
        for field, speaker, images in said:
            for image in images:
                sessions = _add(self._sessions_that_say, (speaker, image, field), step)
                is_first_or_last = sessions == (1 if step > 0 else 0)
                if image in self.label.excluded or not is_first_or_last:
                    continue
                tally = self.tallies.setdefault(image, Tally())
                setattr(tally, field, getattr(tally, field) + step)
                if field == "people":
                    tally.backers ^= person
                elif field == "credit":
                    self.size += step
                    yield image, tally.credit
                if not tally:
                    del self.tallies[image]


class CodeRows(NamedTuple):
    """Rows of a code book as they are stored. `None` stands for a row that is gone."""

    labels: dict[int, Label | None]
    judgments: dict[str, Judgment | None]


class CodeBook(dict[int, Code]):
    """All the codes by number, with the `judgments` of all sessions. A code lasts as long as it has a pick.

    Its label stays, in case a withdrawn pick is made again. Of its `parameters`, the threshold for a merge and the
    codes' support may differ from the defaults.
    """

    def __init__(self, parameters: RetrievalParameters = RETRIEVAL) -> None:
        super().__init__()
        self.parameters = parameters
        self.judgments: dict[str, Judgment] = {}
        self.labels: dict[int, Label] = {}
        self.lessons = LessonIndex()
        self._credits: dict[int, dict[int, int]] = {}
        self._named: dict[str, set[int]] = {}
        self._changed = CodeRows({}, {})

    def named(self, words: str) -> list[int]:
        """The codes to which an operator has given these words as a name."""
        return [number for number in self._named.get(plain_words(words), ()) if number in self]

    def confidences(self, number: int) -> dict[int, int]:
        """The images that were picked into a code, each with the number of people who picked it.

        A code of many sessions leaves out a likely slip: one person's pick that is doubted, or that has far more credit
        in other codes. One that an operator has merged keeps all that its parts had.
        """
        code = self[number]
        lists_all = len(code.sessions) <= 2 * RETRIEVAL.crowd or code.label.merged
        return {
            image: tally.confidence
            for image, tally in code.tallies.items()
            if tally.confidence > (0 if lists_all or RETRIEVAL.crowd * tally.credit > self.credit(image) else 1)
        }

    def credit(self, image: int) -> int:
        """The image's credit in all codes together."""
        return sum(self._credits[image].values()) if image in self._credits else 0

    def codes_of(self, image: int) -> Mapping[int, int]:
        """The codes in which the image has most credit, with that credit."""
        credit_by_code = self._credits.get(image, {})
        if len(credit_by_code) <= RETRIEVAL.most_codes:
            return credit_by_code
        return dict(heapq.nlargest(RETRIEVAL.most_codes, credit_by_code.items(), key=lambda each: (each[1], each[0])))

    def votes(self, weights: Iterable[tuple[int, float]]) -> dict[int, float]:
        """The votes for each code, where each image splits its weight among its codes by its credit in them."""
        votes: dict[int, float] = defaultdict(float)
        for image, weight in weights:
            total = self.credit(image)
            for number, credit in self.codes_of(image).items():
                votes[number] += weight * credit / total
        return dict(votes)

    def put_judgment(self, session: str, judgment: Judgment | None) -> None:
        old = self.judgments.pop(session, None)
        if judgment:
            self.judgments[session] = judgment
        if not (old and judgment and old.replace(code=judgment.code) == judgment):
            self.lessons.replace(session, old, judgment)
        if old and old.picks and old.code:
            self._count(old.code, old, -1)
            del self[old.code].sessions[session]
            if not self[old.code].sessions:
                del self[old.code]
        if judgment and judgment.picks and (number := judgment.code):
            if number not in self:
                self[number] = Code(self.labels.get(number, Label()))
            self[number].sessions[session] = judgment
            self._count(number, judgment, 1)
        self._changed.judgments[session] = judgment

    def put_label(self, number: int, label: Label | None) -> None:
        old = self.labels.pop(number, Label())
        new = label or Label()
        self._named.get(plain_words(old.name), set()).discard(number)
        if new != Label():
            self.labels[number] = new
        if plain_words(new.name):
            self._named.setdefault(plain_words(new.name), set()).add(number)
        if code := self.get(number):
            recounted = code.sessions.values() if old.excluded != new.excluded else ()
            for judgment in recounted:
                self._count(number, judgment, -1)
            code.label = new
            for judgment in recounted:
                self._count(number, judgment, 1)
        if old != new:
            self._changed.labels[number] = self.labels.get(number)

    def put(self, rows: CodeRows) -> None:
        """Takes in stored rows."""
        for number, label in rows.labels.items():
            self.put_label(number, label)
        for session, judgment in rows.judgments.items():
            self.put_judgment(session, judgment)
        self.take_changes()

    def take_changes(self) -> CodeRows:
        changed = self._changed
        self._changed = CodeRows({}, {})
        return changed

    def _count(self, number: int, judgment: Judgment, step: int) -> None:
        for image, credit in self[number].count(judgment, step):
            credit_by_code = self._credits.setdefault(image, {})
            credit_by_code[number] = credit
            if not credit:
                del credit_by_code[number]
            if not credit_by_code:
                del self._credits[image]


def _add(counts: Counter[Key], key: Key, step: int) -> int:
    count = counts[key] = counts.get(key, 0) + step
    if not count:
        counts.pop(key)
    return count
