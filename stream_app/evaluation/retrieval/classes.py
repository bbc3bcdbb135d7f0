"""The labels that tell a simulated user which images are relevant."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from stream_app.core.errors import InvalidInputError
from stream_app.evaluation.collection import Collection


class Need(NamedTuple):
    """A search task: the user shows `query`, and wants the other images that have its `label`."""

    query: int
    label: str


@dataclass(frozen=True)
class Classes:
    """The images of each label. An image may have several labels, or none."""

    source: str
    images: Collection
    members: dict[str, set[int]]

    def __str__(self) -> str:
        return f"{self.source}: {len(self.members):,} classes of two images or more"

    @classmethod
    def of(cls, pairs: Iterable[tuple[str, int]], images: Collection, path: Path) -> Self:
        """The classes from the `pairs` of a label and an image's row that the table at `path` has."""
        members = defaultdict(set)
        for label, image in pairs:
            members[label].add(image)
        searchable = {label: members[label] for label in sorted(members) if len(members[label]) > 1}
        if not searchable:
            raise InvalidInputError(f"{path}: no two images share a label, so there is nothing to find; label more")
        if all(len(each) == len(images.ids) for each in searchable.values()):
            raise InvalidInputError(f"{path}: every image is in one class, so no result can be wrong; add another")
        return cls(path.name, images, searchable)

    def needs(self, labels: Iterable[str], count: int, random: np.random.Generator) -> list[Need]:
        """Random queries from these classes. None comes again until all have come."""
        every = [Need(image, label) for label in labels for image in sorted(self.members[label])]
        passes = [random.permutation(len(every)) for _ in range(0, count, len(every))]
        return [every[row] for row in np.concatenate(passes)[:count]]

    def purity(self, codes: Mapping[int, Mapping[int, int]]) -> float | None:
        """The share of all confidence that lies on each code's main class."""
        main = sum(
            max(sum(code[image] for image in members & code.keys()) for members in self.members.values())
            for code in codes.values()
        )
        return main / sum(sum(code.values()) for code in codes.values()) if codes else None
