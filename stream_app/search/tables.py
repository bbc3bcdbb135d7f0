"""The library partition's tables of selections, label codes and lessons."""

from collections.abc import Callable, Collection

from stream_app.catalog.tables import ImageName
from stream_app.core.events import CodeEdit
from stream_app.core.records import CompactRecord, Record
from stream_app.core.versions import Version
from stream_app.models.retrieval.codes import CodeRows
from stream_app.models.retrieval.feedback import Member
from stream_app.models.retrieval.lessons import Lesson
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


SELECTIONS: Table[str, Selection] = Table("selections", Selection)
EDITS: Table[str, CodeEdit] = Table("edits", CodeEdit)  # by "time:code"
EXCLUSIONS: Table[int, list[int]] = Table("exclusions", list[int])  # code -> the images taken out of it


# Learned state


class CodeChange(CompactRecord, frozen=True):
    """The keys of the codes' rows that one commit wrote, for replicas to read again."""

    codes: list[int]
    members: list[tuple[int, int]]
    links: list[tuple[int, int]]


class Taught(CompactRecord, frozen=True):
    """One person's lesson on one query, and the sessions that it is from, the newest first."""

    sessions: list[str]
    lesson: Lesson


AUTHORED: Table[tuple[int, str], bool] = Table("authored", bool)  # by person and session
LESSONS: Table[tuple[int, int], Taught] = Table("lessons", Taught)  # by person and query key
TEACHERS: Table[int, list[int]] = Table("teachers", list[int])  # query key -> the newest people with a lesson on it
LATE_PICKS: Table[tuple[int, str], bool] = Table("late_picks", bool)  # by `group_of` an id yet to arrive, and session
CODES: Table[int, str] = Table("codes", str)  # code -> its name, or ""
MEMBERS: Table[tuple[int, int], Member] = Table("members", Member)  # by code and image key
LINKS: Table[tuple[int, int], float] = Table("links", float)  # two codes, the lower first -> their passes
SUCCESSORS: Table[int, int] = Table("heirs", int)  # a code that is gone -> the one it merged into, or DELETED
CODE_CHANGES: Table[int, CodeChange] = Table("code_feed", CodeChange)  # by commit number
DELETED = 0


def surviving_code(successor_of: Callable[[int], int | None], code: int) -> int:
    while (successor := successor_of(code)) is not None:
        code = successor
    return code


def all_codes(store: Store) -> CodeRows:
    names = CODES.scan(store)
    return CodeRows({**names}, {**MEMBERS.scan(store, list(names))}, {**LINKS.scan(store, list(names))})


def changed_codes(store: Store, changes: Collection[CodeChange]) -> CodeRows:
    return CodeRows(
        CODES.look_up(store, (code for change in changes for code in change.codes)),
        MEMBERS.look_up(store, (member for change in changes for member in change.members)),
        LINKS.look_up(store, (link for change in changes for link in change.links)),
    )
