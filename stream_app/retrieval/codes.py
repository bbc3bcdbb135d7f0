"""Label codes: groups of images that people have picked together, each image with a confidence."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping

import numpy as np

from stream_app.arrays import Floats, Keys, unit


def founded_by(session: str) -> int:
    """A new code's number comes from its session, so that learning a session again gives the same code."""
    return int.from_bytes(hashlib.blake2b(session.encode(), digest_size=6).digest())


def similar_behavior(picks: Collection[int], set_b: Collection[int]) -> bool:
    """The paper's case 2: a pick from set B says that this searcher means what that code's searchers meant."""
    return any(pick in set_b for pick in picks)


class CodeBook:
    """`members[code][image]` is the image's confidence: how many of the code's sessions picked it."""

    def __init__(self, vectors: Callable[[Keys], Floats]) -> None:
        self.members: dict[int, dict[int, int]] = {}
        self._codes_of: dict[int, set[int]] = defaultdict(set)
        self._means: dict[int, Floats] = {}
        self._vectors = vectors

    def __len__(self) -> int:
        return len(self.members)

    def put_codes(self, codes: Mapping[int, int | None]) -> None:
        for code, founded in codes.items():
            if founded is None:
                self.members.pop(code, None)
            else:
                self.members.setdefault(code, {})

    def put_members(self, confidences: Mapping[tuple[int, int], int]) -> None:
        for (code, image), confidence in confidences.items():
            self._means.pop(code, None)
            if confidence and code in self.members:
                self.members[code][image] = confidence
                self._codes_of[image].add(code)
            else:
                self.members.get(code, {}).pop(image, None)
                self._codes_of[image].discard(code)

    def images_changed(self, images: Iterable[int]) -> None:
        for image in images:
            for code in self._codes_of.get(image, ()):
                self._means.pop(code, None)

    def mean(self, code: int) -> Floats:
        """The members' vectors, weighted by confidence (equation 4)."""
        if code not in self._means:
            members = self.members[code]
            vectors = self._vectors(np.array(list(members)))
            self._means[code] = np.average(vectors, axis=0, weights=list(members.values()))
        return self._means[code]

    def nearest(self, direction: Floats, centre: Floats) -> int | None:
        """The code whose mean is most like the query (equation 3)."""
        codes = [code for code, members in self.members.items() if members]
        if not codes:
            return None
        return codes[int((unit(np.stack([self.mean(code) for code in codes]) - centre) @ direction).argmax())]
