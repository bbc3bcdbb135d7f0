"""Lessons: what people have said about one query. Label codes carry what they teach over to other queries."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from stream_app.core.records import CompactRecord
from stream_app.models.retrieval.feedback import Feedback
from stream_app.models.retrieval.parameters import RETRIEVAL


class Lesson(CompactRecord, frozen=True):
    """All that one person has said about one query, the newest first.

    `picks` has the place at which each was shown. `passed` are the images that were read past, and `dismissed` those
    on a page of which nothing was marked.
    """

    picks: dict[int, int] = {}
    rejected: list[int] = []
    passed: list[int] = []
    dismissed: list[int] = []

    def apart_from(self, images: set[int]) -> "Lesson":
        """The lesson as if nothing had been said of these images."""
        picks = {image: place for image, place in self.picks.items() if image not in images}
        rejected, passed, dismissed = (
            [image for image in said if image not in images] for said in (self.rejected, self.passed, self.dismissed)
        )
        return Lesson(picks, rejected, passed, dismissed)

    def without(self, images: set[int]) -> "Lesson":
        """The lesson without its picks and rejections of these images.

        The picks count as dismissed, since the codes still favour them for as long as the stored lesson does.
        """
        picks = {image: place for image, place in self.picks.items() if image not in images}
        rejected = [image for image in self.rejected if image not in images]
        return self.replace(picks=picks, rejected=rejected, dismissed=[*self.dismissed, *(images & self.picks.keys())])


def lesson_of(sessions: Sequence[Feedback]) -> Lesson:
    """The lesson of one person's sessions, given the newest first. What they said last about an image stands.

    >>> earlier = Feedback(0, shown=[3, 1, 2], selected=[1, 2], rejected=[])
    >>> lesson_of([Feedback(0, shown=[1, 2], selected=[], rejected=[2]), earlier])
    Lesson(picks={1: 1}, rejected=[2], passed=[3], dismissed=[])
    """
    places: dict[int, int | None] = {}
    for feedback in sessions:
        shown = {image: place for place, image in enumerate(feedback.shown)}
        for image in feedback.selected:
            places.setdefault(image, shown.get(image, len(shown)))
        for image in feedback.rejected:
            places.setdefault(image, None)
    picks = [(image, place) for image, place in places.items() if place is not None]
    rejected = [image for image, place in places.items() if place is None]
    passed = dict.fromkeys(image for feedback in sessions for image in feedback.negatives() if image not in places)
    dismissed = dict.fromkeys(image for feedback in sessions for image in feedback.dismissed() if image not in places)
    most = RETRIEVAL.images_per_lesson
    return Lesson(dict(picks[:most]), rejected[:most], [*passed][: RETRIEVAL.passes_per_lesson], [*dismissed][:most])


def agreement(lessons: Iterable[Lesson]) -> dict[int, float]:
    """How far people agree that each image is right for the query, from -1 to 1.

    The strongest voice on each side is left out, so that nobody moves an image alone.

    >>> agreement([Lesson(picks={7: 30})])
    {7: 0.0}
    """
    pros: dict[int, list[float]] = defaultdict(list)
    cons: dict[int, list[float]] = defaultdict(list)
    people = 0
    for lesson in lessons:
        people += 1
        for image, place in lesson.picks.items():
            pros[image].append(_pick_weight(place))
        for image in lesson.rejected:
            cons[image].append(1.0)
        for image in lesson.passed:
            cons[image].append(RETRIEVAL.passed_weight)
    return {
        image: (_without_strongest(pros[image]) - _without_strongest(cons[image])) / (people + 2)
        for image in pros.keys() | cons.keys()
    }


def _pick_weight(place: int) -> float:
    """What a pick says. The first results are picked partly for being first."""
    return 1 - RETRIEVAL.first_place_bias / (1 + place / RETRIEVAL.bias_half_place)


def _without_strongest(weights: list[float]) -> float:
    return sum(weights) - max(weights, default=0.0)
