"""Which of a user's ratings, interactions and deletions for one image stands.

A weaker statement never replaces a stronger one, and among equals the later wins. From the weakest: a showing, a click
or a keep, an approval or a dislike, and stars.
"""

from stream_app.core.events import Interacted, Moved, OfAnImage, Rated, Rating
from stream_app.core.interactions import APPROVALS, Interaction, implied_rating
from stream_app.core.scale import Scale
from stream_app.core.versions import Write

_STRENGTHS: dict[Interaction | None, int] = {
    "shown": 0,
    "click": 1,
    "keep": 1,
    **dict.fromkeys((*APPROVALS, "dislike"), 2),
    None: 3,
}


def statement(event: OfAnImage, scale: Scale) -> Rating:
    """The row that an event would leave if it were the user's first for the image."""
    if isinstance(event, Rated):
        return Rating(event.rating, event.time, -1, (), event.imported)
    if isinstance(event, Interacted):
        value = implied_rating(event.interaction, scale)
        # On the scale of likes, a like is stored as the rating 1 and a showing as the rating 0.
        is_plain = scale.likes and event.interaction in ("like", "shown")
        return Rating(value, event.time, -1, (), event.imported, None if is_plain else event.interaction)
    if isinstance(event, Moved) and (event.rating is not None or event.interaction):
        return Rating(event.rating, event.time, -1, (), event.imported, event.interaction)
    return Rating(None, event.time, event.time, (), event.imported)


def is_table_row(event: OfAnImage) -> bool:
    """Whether an event comes straight from a table without times, and not from stored state."""
    return bool(event.imported) and event.arrived is not None


def settled(old: Rating | None, event: OfAnImage, scale: Scale) -> Rating:
    """The row after an event."""
    new = statement(event, scale)
    if old is None and event.time == event.done and not event.replaced:  # the usual case, by the shortest way
        return new
    if old and is_table_row(event) and event.imported[0] in old.imported and not old.version.stands_by(event):
        return old  # The file was edited elsewhere, and this row is as it was.
    return combined(old or Rating(None, -1), new, event, scale)


def combined(old: Rating, new: Rating, write: Write, scale: Scale) -> Rating:
    """The row after a write that states `new`. A tombstone wins a tie."""
    version = old.version
    if version.has_replaced(write):
        return old
    is_later = version.yields_to(write, on_a_tie=old.stands or not new.stands)
    wins = is_later
    if old.stands and new.stands:
        was, now = old.interaction_on(scale), new.interaction_on(scale)
        is_since_deletion = is_later or write.done > old.deleted
        if _strength(was, scale) != _strength(now, scale):
            wins = _strength(now, scale) > _strength(was, scale) and is_since_deletion
        elif was in APPROVALS and now in APPROVALS and is_since_deletion:
            # The row has the strongest approval, and the time of the last, which a dislike must come after.
            strongest = old if APPROVALS.index(was) >= APPROVALS.index(now) else new
            old = old.replace(interaction=strongest.interaction)
            new = new.replace(interaction=strongest.interaction)

    if not wins:
        deleted = old.deleted if new.stands else max(old.deleted, min(write.done, old.time - 1))
        imported = tuple(dict.fromkeys(old.imported + new.imported)) if _is_same_table(old, write) else old.imported
        return old.replace(deleted=deleted, stated=version.despite(write).stated, imported=imported or new.imported)
    imported = tuple(dict.fromkeys(old.imported + new.imported)) if _is_same_table(old, write) else new.imported
    version = version.after(write)
    deleted = min(old.deleted, version.time - 1) if new.stands else version.time
    return new.replace(time=version.time, deleted=deleted, stated=version.stated, imported=imported or old.imported)


def _strength(interaction: Interaction | None, scale: Scale) -> int:
    # With likes, a showing is also how a person says no, which an earlier keep must not shut out.
    return _STRENGTHS["shown" if scale.likes and interaction == "keep" else interaction]


def _is_same_table(old: Rating, write: Write) -> bool:
    """Whether the write may be from the same imported file as the old row, which then lists the pair twice."""
    return old.version.stands_by(write)
