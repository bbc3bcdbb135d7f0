"""What a searcher has said about images in one session. Each image counts once, by the last thing said about it."""

from collections.abc import Iterable, Mapping
from typing import Generic, NamedTuple, TypeVar

from stream_app.core.versions import Version, Write

Name = TypeVar("Name", bound=int | str)

_TIES = True, False, None  # Of marks with one time, a rejection wins over a pick, and a withdrawal over both.


class Mark(NamedTuple):
    """A pick, a rejection or, with `None`, the withdrawal of either, and the write that made it."""

    picked: bool | None
    write: Write


class Marks(NamedTuple, Generic[Name]):
    """A session's picks and rejections, with the version of each, and of each mark that was withdrawn."""

    selected: list[Name]
    rejected: list[Name]
    versions: dict[Name, Version]

    @property
    def withdrawn(self) -> list[Name]:
        standing = {*self.selected, *self.rejected}
        return [image for image in self.versions if image not in standing]

    def after(self, marks: Mapping[Name, Mark]) -> "Marks[Name]":
        """The marks with those of the new marks that were made later than the ones that stand.

        >>> pick, rejection = Mark(True, Write(time=1)), Mark(False, Write(time=2))
        >>> Marks([], [], {}).after({"a": pick}).after({"a": rejection}).after({"a": pick})[:2]
        ([], ['a'])
        """
        picked = verdicts(self.selected, self.rejected)
        versions = dict(self.versions)
        for image, mark in marks.items():
            wins_a_tie = _TIES.index(mark.picked) >= _TIES.index(picked.get(image))
            if version := versions.get(image, Version()).after(mark.write, wins_a_tie=wins_a_tie):
                picked[image] = mark.picked
                versions[image] = version
        selected = [image for image, is_picked in picked.items() if is_picked]
        return Marks(selected, [image for image, is_picked in picked.items() if is_picked is False], versions)


def verdicts(
    selected: Iterable[Name], rejected: Iterable[Name], withdrawn: Iterable[Name] = ()
) -> dict[Name, bool | None]:
    """What is said of each image, as a `Mark` has it."""
    lists = (True, selected), (False, rejected), (None, withdrawn)
    return {image: verdict for verdict, images in lists for image in images}
