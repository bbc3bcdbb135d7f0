"""The step of format 3 that makes label codes groups of sessions. Every session stays in its code."""

from collections import defaultdict
from typing import Any

from msgspec import Raw

from stream_app.core.events import CodesMerged
from stream_app.migration.commits import in_commits
from stream_app.models.retrieval.codes import Label
from stream_app.models.retrieval.feedback import founded_by
from stream_app.search.judgments import asker, judgments
from stream_app.search.tables import EDITS, JUDGMENTS, LABELS, SELECTIONS, SUCCESSORS, Selection, surviving_code
from stream_app.storage.partitions import LIBRARY
from stream_app.storage.store import Store
from stream_app.storage.table import Table

_NAMES: Table[int, str] = Table("codes", str)
_EXCLUSIONS: Table[int, list[int]] = Table("exclusions", list[int])


def migrate(store: Store) -> None:
    successors, names, exclusions = SUCCESSORS.scan(store), _NAMES.scan(store), _EXCLUSIONS.scan(store)
    by_asker: dict[tuple[int, int], dict[str, Selection]] = defaultdict(dict)
    for session, selection in SELECTIONS.scan(store).items():
        by_asker[asker(session, selection)][session] = selection
    rows = (row for own in by_asker.values() for row in judgments(own).items())
    for transaction, (session, judgment) in in_commits(store, LIBRARY, rows):
        code = surviving_code(successors.get, founded_by(session))
        transaction[JUDGMENTS][session] = judgment.replace(code=code)

    people = [*{person for _, person in by_asker}]
    outdated = {"members": [*names], "links": [*names], "lessons": people, "teachers": None, "code_feed": None}
    for name, groups in outdated.items():
        table: Table[Any, Raw] = Table(name, Raw)
        for transaction, key in in_commits(store, LIBRARY, table.scan(store, groups)):
            transaction[table][key] = None

    merges = (edit for edit in EDITS.scan(store).values() if isinstance(edit, CodesMerged))
    merged = {surviving_code(successors.get, edit.into) for edit in merges}
    for transaction, number in in_commits(store, LIBRARY, names.keys() | exclusions.keys()):
        label = Label(names.get(number, ""), frozenset(exclusions.get(number, ())), number in merged)
        transaction[LABELS][number] = label if number in names and label != Label() else None
        transaction[_NAMES][number] = transaction[_EXCLUSIONS][number] = None
