"""A library's facts as events, from which another library can be rebuilt in any setting."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from stream_app import clock, events
from stream_app.errors import InvalidInputError
from stream_app.intake import LONGEST_ID, accept_rating, accept_time, accept_vector
from stream_app.library import Library
from stream_app.retrieval.feedback import LAST_CODE
from stream_app.storage import layout
from stream_app.storage.layout import ONLY, Summary
from stream_app.taste.scale import Scale

Fact = (
    events.ImageAdded
    | events.ImageLabelled
    | events.StarsRead
    | events.Rated
    | events.RatingDeleted
    | events.Selected
    | events.CodeEdit
    | events.ImageDeleted
    | events.Refused
    | events.FileImported
)

_AT_ONCE = 256


class Export:
    """The library may change while it is read. What it held at the start is all there."""

    def __init__(self, library: Library) -> None:
        self._store, self._vectors = library.store, layout.vectors_in(library.settings.encoder)
        self._ids: list[str] = []
        self._deletions: list[events.ImageDeleted] = []

    def facts(self) -> Iterator[Fact]:
        """Deletions come last, since the selections were made while their images were there."""
        selections, edits = layout.SELECTIONS.scan(self._store), layout.EDITS.scan(self._store)
        yield from self._new_images()
        yield from sorted([*map(self._selected, selections, selections.values()), *edits.values()], key=_time)
        yield from self._ratings()
        for id_, labels in layout.EARLY_LABELS.scan(self._store).items():
            yield from _labelled(id_, labels)
        yield from layout.LETTERS.scan(self._store).values()
        yield from (events.FileImported(digest=d, time=time) for d, time in layout.IMPORTS.scan(self._store).items())
        yield from self._deletions
        yield from (
            events.ImageDeleted(id=i, time=time) for i, time in layout.EARLY_DELETIONS.scan(self._store).items()
        )

    def ratings(self) -> Iterator[Fact]:
        self._ids = [image.id for _, image in sorted(layout.IMAGES.scan(self._store).items())]
        return (fact for fact in self._ratings() if isinstance(fact, events.Rated))

    def _new_images(self) -> Iterator[Fact]:
        count, store = (layout.SUMMARY.get(self._store, ONLY) or Summary()).keys, self._store
        aliases = defaultdict(list)
        for id_, key in layout.ALIASES.scan(store).items():
            aliases[key].append(id_)
        for start in range(len(self._ids), count, _AT_ONCE):
            keys = range(start, min(start + _AT_ONCE, count))
            images, vectors = layout.IMAGES.read(store, keys), self._vectors.read(store, keys)
            sources, stars = layout.SOURCES.read(store, keys), layout.STARS.read(store, keys)
            for key, image in sorted(images.items()):
                self._ids.append(image.id)
                yield from _labelled(image.id, image.labels)
                yield events.ImageAdded(
                    id=image.id,
                    vector=b"" if image.stale else vectors[key],
                    time=image.time,
                    source=sources.get(key),
                    upload=image.upload,
                    aspect=image.aspect,
                    lost=image.lost,
                    former_ids=[id_ for id_ in aliases[key] if id_ != image.id],
                )
                if key in stars:
                    yield stars[key].but(id=image.id)
                if image.deleted:
                    self._deletions.append(events.ImageDeleted(id=image.id, time=image.time))

    def _ratings(self) -> Iterator[Fact]:
        users = (user for user in layout.USERS.scan(self._store).values() if user.id is not None)
        while names := {user.key: str(user.id) for user in islice(users, _AT_ONCE)}:
            # A rating moves from pending to learned, so in this order it cannot slip between the two reads.
            pending, learned = layout.PENDING.scan(self._store, [*names]), layout.RATINGS.scan(self._store, [*names])
            if any(image >= len(self._ids) for _, image in learned):
                yield from self._new_images()
            rows = {**pending, **{(user, self._ids[image]): rating for (user, image), rating in learned.items()}}
            for (user, image), rating in rows.items():
                if rating.deleted >= 0:
                    yield events.RatingDeleted(user=names[user], image=image, time=rating.deleted)
                if rating.value is not None:
                    yield events.Rated(user=names[user], image=image, rating=rating.value, time=rating.time)

    def _selected(self, session: str, selection: layout.Selection) -> events.Selected:
        shown, set_b, selected, rejected = (
            [self._ids[key] for key in keys]
            for keys in (selection.shown, selection.set_b, selection.selected, selection.rejected)
        )
        image = None if selection.query_image is None else self._ids[selection.query_image]
        return events.Selected(
            session=session,
            query=events.Query(image=image, vector=selection.query_vector, text=selection.query_text),
            page=events.Page(shown=shown, set_b=set_b, code=selection.shown_code),
            selected=selected,
            rejected=rejected,
            time=selection.time,
        )


def _labelled(id_: str, labels: layout.Labels) -> Iterator[events.ImageLabelled]:
    if labels.tags_time >= 0:
        yield events.ImageLabelled(id=id_, tags=list(labels.tags), time=labels.tags_time)
    if labels.hidden_time >= 0:
        yield events.ImageLabelled(id=id_, hidden=labels.hidden, time=labels.hidden_time)


def accept(fact: Fact, scale: Scale, width: int | None) -> Fact:
    """An archive is a caller's input like any other. It names no file: photos are found again by their content."""
    names = [getattr(fact, field, "-") for field in ("id", "user", "image", "session")]
    if not all(0 < len(name) <= LONGEST_ID for name in (*names, *getattr(fact, "former_ids", ()))):
        raise InvalidInputError(f"an id is empty or has over {LONGEST_ID} characters; the archive is damaged")
    accept_time(_time(fact) / clock.SECOND, clock.stamp(), "time")
    codes = [getattr(each, field, None) for each in (fact, getattr(fact, "page", None)) for field in ("code", "into")]
    sizes = [getattr(getattr(fact, "source", None), field, 0) for field in ("size", "modified")]
    if not all(code is None or 0 < code <= LAST_CODE for code in codes) or not all(abs(each) < 2**63 for each in sizes):
        raise InvalidInputError("a number is out of range; the archive is damaged")
    match fact:
        case events.StarsRead() if not -1 <= fact.stars <= 5:
            raise InvalidInputError("stars: they are not from -1 to 5; the archive is damaged")
        case events.Rated():
            accept_rating(fact.rating, scale, "rating")
        case events.RatingDeleted() | events.ImageDeleted():
            return fact.but(outright=False)
        case events.ImageAdded():
            if fact.vector:
                accept_vector(fact.vector, width, f"the vector of {fact.id!r}")
            digests = [each for each in (fact.upload, fact.source.digest if fact.source else None) if each is not None]
            if not all(re.fullmatch("[0-9a-f]{64}", each) for each in digests):
                raise InvalidInputError(f"the digest of {fact.id!r} is not SHA-256; the archive is damaged")
            return fact.but(source=fact.source and fact.source.but(path=b""))
    return fact


def _time(fact: Fact) -> int:
    return 0 if isinstance(fact, events.StarsRead) else fact.time
