"""The library partition's tables of selections and label codes."""

from collections.abc import Callable, Collection
from typing import Self

from stream_app.catalog.tables import ImageName
from stream_app.core.events import CodeEdit
from stream_app.core.marks import Marks
from stream_app.core.records import CompactRecord, Record
from stream_app.core.versions import Version
from stream_app.models.retrieval.codes import CodeRows, Label
from stream_app.models.retrieval.feedback import Judgment
from stream_app.storage.store import Store
from stream_app.storage.table import Table

# Facts


class Selection(Record, frozen=True, kw_only=True, omit_defaults=True):
    """All that a session has shown and been told. What has no entry in `versions` was said at `time`."""

    query_image: ImageName | None
    query_vector: bytes | None
    query_text: str | None
    shown: list[ImageName]
    set_b: list[ImageName]
    shown_code: int | None
    selected: list[ImageName]
    rejected: list[ImageName]
    time: int
    versions: dict[ImageName, Version] = {}
    author: str | None = None
    withdrawn: list[ImageName] = []
    by: str | None = None  # the merged id that it was made under, if the `author` is its account

    def marks(self) -> Marks[ImageName]:
        usual = dict.fromkeys(self.selected + self.rejected + self.withdrawn, Version(self.time))
        return Marks(self.selected, self.rejected, usual | self.versions)

    def with_marks(self, marks: Marks[ImageName]) -> Self:
        versions = {image: version for image, version in marks.versions.items() if version != Version(self.time)}
        return self.replace(
            selected=marks.selected, rejected=marks.rejected, withdrawn=marks.withdrawn, versions=versions
        )


SELECTIONS: Table[str, Selection] = Table("selections", Selection)
EDITS: Table[str, CodeEdit] = Table("edits", CodeEdit)  # by "time:code"
LABELS: Table[int, Label] = Table("code_labels", Label)  # by code


# Learned state


class CodeChange(CompactRecord, frozen=True):
    """The keys of the codes' rows that one commit wrote, for replicas to read again."""

    labels: list[int]
    judgments: list[str]


AUTHORED: Table[tuple[int, str], bool] = Table("authored", bool)  # by person and session
JUDGMENTS: Table[str, Judgment] = Table("judgments", Judgment)  # by session
LATE_PICKS: Table[tuple[int, str], bool] = Table("late_picks", bool)  # by `group_of` an id yet to arrive, and session
SUCCESSORS: Table[int, int] = Table("heirs", int)  # a code that is gone -> the one it merged into, or DELETED
CODE_CHANGES: Table[int, CodeChange] = Table("code_changes", CodeChange)  # by commit number


def surviving_code(successor_of: Callable[[int], int | None], code: int) -> int:
    while (successor := successor_of(code)) is not None:
        code = successor
    return code


def all_codes(store: Store) -> CodeRows:
    return CodeRows({**LABELS.scan(store)}, {**JUDGMENTS.scan(store)})


def changed_codes(store: Store, changes: Collection[CodeChange]) -> CodeRows:
    return CodeRows(
        LABELS.look_up(store, (code for change in changes for code in change.labels)),
        JUDGMENTS.look_up(store, (session for change in changes for session in change.judgments)),
    )
