"""An image's tags, its fields, and whether it is hidden.

Each has a version of its own, as has each tag that is added or removed by itself. So the order of arrival is no matter.
"""

import heapq
from collections.abc import Mapping

from stream_app.core.events import Labelling
from stream_app.core.fields import Value
from stream_app.core.versions import Version
from stream_app.state.tables.images import Edit, Labels

REMOVALS_KEPT = 100  # how many of an image's removed fields, and of its removed tags, shut out earlier writes


def relabelled(labels: Labels, event: Labelling) -> Labels:
    if event.tags is not None:
        labels = _with_tags_replaced(labels, event.tags, event)
    if event.add_tags or event.remove_tags:
        labels = _with_tags_edited(labels, event)
    if event.fields:
        labels = labels.replace(field_edits=_edited(labels.field_edits, event.fields, event))
    if event.hidden is not None:
        version = labels.hidden_version.despite(event)
        if labels.hidden_version.yields_to(event):
            version = labels.hidden_version.after(event)
            labels = labels.replace(hidden=event.hidden)
        labels = labels.replace(hidden_time=version.time, hidden_stated=version.stated)
    return labels


def _with_tags_replaced(labels: Labels, tags: list[str], event: Labelling) -> Labels:
    """The edits of single tags that were done later still apply. The version of the whole remembers the others."""
    if not labels.tags_version.yields_to(event):
        return _with_tags_version(labels, labels.tags_version.despite(event))
    later = {tag: edit for tag, edit in labels.tag_edits.items() if not edit.version.yields_to(event)}
    replaced = {time for tag, edit in labels.tag_edits.items() if tag not in later for time in edit.version.known}
    version = labels.tags_version.after(event.replace(replaced=(*event.replaced, *replaced)) if replaced else event)
    return _with_tags_version(labels.replace(tags=_applied(tags, later), tag_edits=later), version)


def _with_tags_edited(labels: Labels, event: Labelling) -> Labels:
    if not labels.tags_version.yields_to(event):
        return _with_tags_version(labels, labels.tags_version.despite(event))
    changes = dict.fromkeys(event.add_tags, True) | dict.fromkeys(event.remove_tags)
    edits = _edited(labels.tag_edits, changes, event)
    # A removal counts even if it is too old to be kept.
    return labels.replace(tags=_applied([tag for tag in labels.tags if tag not in changes], edits), tag_edits=edits)


def _with_tags_version(labels: Labels, version: Version) -> Labels:
    return labels.replace(tags_time=version.time, tags_stated=version.stated)


def _applied(tags: list[str], edits: Mapping[str, Edit]) -> tuple[str, ...]:
    untouched = [tag for tag in dict.fromkeys(tags) if tag not in edits]
    return (*untouched, *(tag for tag, edit in edits.items() if edit.value))


def _edited(before: Mapping[str, Edit], changes: Mapping[str, Value | None], event: Labelling) -> dict[str, Edit]:
    """The edits after an event's changes, in the order of their names."""
    edits = dict(before)
    first = Version().after(event)
    for name, value in changes.items():
        edit = edits.get(name)
        if edit is None:
            edits[name] = Edit(value, first.time, first.stated)
        elif edit.version.yields_to(event):
            version = edit.version.after(event)
            edits[name] = Edit(value, version.time, version.stated)
        else:
            edits[name] = edit.replace(stated=edit.version.despite(event).stated)
    removals = [(edit.time, name) for name, edit in edits.items() if edit.value is None]
    for _, name in heapq.nsmallest(len(removals) - REMOVALS_KEPT, removals):
        del edits[name]
    return dict(sorted(edits.items()))
