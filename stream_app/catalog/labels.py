"""An image's tags, its fields, and whether it is hidden.

Each has a version of its own, as has each tag that is added or removed by itself. So the order of arrival is no matter.
"""

import heapq
import zlib
from collections.abc import Iterable, Mapping

from msgspec import msgpack

from stream_app.catalog.tables import Edit, Labels
from stream_app.core.events import Labelling
from stream_app.core.fields import Value
from stream_app.core.spelling import composed
from stream_app.core.versions import Version

REMOVALS_KEPT = 100  # how many of an image's removed fields, and of its removed tags, shut out earlier writes


def relabelled(labels: Labels, event: Labelling) -> Labels:
    """The labels after a write. On a tie, hiding wins, as does a removal, and the edit of one tag over all the tags."""
    if event.tags is not None:
        labels = _with_tags_replaced(labels, list(map(composed, event.tags)), event)
    if (event.add_tags or event.remove_tags) and labels.tags_version.after(event, wins_a_tie=True):
        changes = dict.fromkeys(event.add_tags, True) | dict.fromkeys(event.remove_tags)
        edits = _edited(labels.tag_edits, changes, event)
        # A removal counts even if it is too old to be kept.
        labels = labels.replace(tags=_applied(labels.tags, edits, without=changes), tag_edits=edits)
    if event.fields:
        labels = labels.replace(field_edits=_edited(labels.field_edits, event.fields, event))
    if event.hidden is not None and (version := labels.hidden_version.after(event, wins_a_tie=event.hidden)):
        labels = labels.replace(hidden=event.hidden, hidden_time=version.time, hidden_stated=version.stated)
    return labels


def _with_tags_replaced(labels: Labels, tags: list[str], event: Labelling) -> Labels:
    """The edits of single tags that were done later still apply."""
    checksum = zlib.crc32(msgpack.encode(tags))
    version = labels.tags_version.after(event, wins_a_tie=checksum >= labels.tags_checksum)
    if version is None:
        return labels
    later = {tag: edit for tag, edit in labels.tag_edits.items() if not edit.version.after(event, wins_a_tie=False)}
    labels = labels.replace(tags_time=version.time, tags_stated=version.stated, tags_checksum=checksum)
    return labels.replace(tags=_applied(tags, later), tag_edits=later)


def _applied(tags: Iterable[str], edits: Mapping[str, Edit], without: Iterable[str] = ()) -> tuple[str, ...]:
    edited = {*map(composed, edits), *map(composed, without)}
    untouched = [tag for tag in dict.fromkeys(tags) if composed(tag) not in edited]
    return (*untouched, *(tag for tag, edit in edits.items() if edit.value))


def _edited(before: Mapping[str, Edit], changes: Mapping[str, Value | None], event: Labelling) -> dict[str, Edit]:
    """The edits after an event's changes, by their composed names and in the order of those."""
    edits = {composed(name): edit for name, edit in sorted(before.items(), key=lambda each: each[1].time)}
    first = Version().after(event, wins_a_tie=True)
    for name, value in changes.items():
        edit = edits.get(name := composed(name))
        version = edit.version.after(event, wins_a_tie=_rank(value) >= _rank(edit.value)) if edit else first
        if version:
            edits[name] = Edit(value, version.time, version.stated)
    removals = [(edit.time, name) for name, edit in edits.items() if edit.value is None]
    for _, name in heapq.nsmallest(len(removals) - REMOVALS_KEPT, removals):
        del edits[name]
    return dict(sorted(edits.items()))


def _rank(value: Value | None) -> tuple[bool, bytes]:
    return value is None, msgpack.encode(value)
