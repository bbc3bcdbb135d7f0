"""Which rating of an image by one user stands, after another rating or a deletion."""

from stream_app.core.events import Moved, OfAnImage, Rated, Rating
from stream_app.core.versions import Write


def value_of(event: OfAnImage) -> float | None:
    return event.rating if isinstance(event, Rated | Moved) else None


def is_table_row(event: OfAnImage) -> bool:
    """Whether it comes straight from a table without times, and not from stored state."""
    return bool(event.imported) and event.arrived is not None


def settled(old: Rating | None, event: OfAnImage, likes: bool) -> Rating:
    """The rating or tombstone after an event."""
    if old and is_table_row(event) and value_of(event) in old.imported and not old.version.stands_by(event):
        return old  # The file was edited elsewhere, and this row is as it was.
    return combined(old, value_of(event), event, event.imported, likes)


def combined(old: Rating | None, value: float | None, write: Write, imported: tuple[float, ...], likes: bool) -> Rating:
    """The later write wins, and a tombstone wins a tie. A like outranks a showing, whichever is the later."""
    if old is None and write.time == write.done and not write.replaced:  # the usual case, by the shortest way
        return Rating(value, write.time, write.time if value is None else -1, (), imported)
    old = old or Rating(None, -1)
    version = old.version
    if version.has_replaced(write):
        return old
    wins = later = version.yields_to(write, on_a_tie=old.value is not None or value is None)
    if likes and value is not None and old.value is not None and value != old.value:
        wins = value > old.value and (later or write.done > old.deleted)

    if not wins:
        deleted = max(old.deleted, min(write.done, old.time - 1)) if value is None else old.deleted
        return old.replace(deleted=deleted, stated=version.despite(write).stated, imported=old.imported or imported)
    if imported and version.stands_by(write):
        imported = tuple(dict.fromkeys(old.imported + imported))  # One table has several rows for the pair.
    version = version.after(write)
    deleted = version.time if value is None else min(old.deleted, version.time - 1)
    return Rating(value, version.time, deleted, version.stated, imported or old.imported)
