"""What an archive's facts must pass before they are staged.

They are checked only for what would harm a library. Limits on what callers may send do not apply, since whatever an
earlier release accepted must restore.
"""

import re
from collections.abc import Sequence

import numpy as np

from stream_app.catalog.tables import ALIASES, IMAGES, SOURCES, vectors_in
from stream_app.core import clock, events
from stream_app.core.arrays import unit
from stream_app.core.errors import InvalidInputError
from stream_app.core.photos import FolderRestored
from stream_app.core.versions import Version, Write
from stream_app.library.library import Library
from stream_app.library.publishing import check_size
from stream_app.library.validation import accept_rating, accept_vector
from stream_app.models.retrieval.feedback import LAST_CODE
from stream_app.transfer.exporting import Fact

# The least cosine between two vectors of one picture. It allows for rounding, and for no other frame of a burst.
SAME_PICTURE = 0.99999


def accept_facts(library: Library, facts: Sequence[Fact], width: int | None) -> tuple[list[Fact], int | None]:
    """Returns the facts as this library takes them, and the width of vectors after them."""
    accepted = []
    for position, fact in enumerate(facts):
        try:
            accepted.append(_accept(library, fact, width))
        except InvalidInputError as error:
            raise InvalidInputError(f"facts[{position}]: {error}; the archive is damaged") from error
        if isinstance(fact, events.ImageAdded) and fact.vector:
            width = len(events.unpack_vector(fact.vector))
    if clashes := _clashes(library, [fact for fact in facts if isinstance(fact, events.ImageAdded)]):
        named = ", ".join(map(repr, clashes[:3])) + (", among others" if clashes[3:] else "")
        raise InvalidInputError(
            f"the archive and this library have different images under the id {named}; "
            "restore it into a new --data folder or --namespace"
        )
    return accepted, width


def _accept(library: Library, fact: Fact, width: int | None) -> Fact:
    _check_numbers(fact)
    if any(getattr(fact, field, None) == "" for field in ("id", "user", "image", "session")):
        raise InvalidInputError("an id is empty")
    if not all(re.fullmatch("[0-9a-f]{32}", each) for each in _hashes_in(fact)):
        raise InvalidInputError("a user's hash is malformed")
    if isinstance(fact, events.RatingEvent):
        check_size(fact)
    match fact:
        case events.Rated():
            accept_rating(fact.rating, library.settings.scale, "rating")
        case events.Moved(kind="rating", is_deletion=False):
            accept_rating(fact.stars, library.settings.scale, "stars")
        case events.FormerSecret() if len(fact.secret) != len(library.settings.secret):
            raise InvalidInputError("a secret is malformed")
        case events.Selected(author=str(author), user=str(user)):
            fact = fact.replace(author=library.user_hash(user), aliases=[author], user=None)
        case events.ImageAdded():
            if fact.vector:
                accept_vector(fact.vector, width, f"the vector of {fact.id!r}")
            digests = [each for each in (fact.upload, fact.source.digest if fact.source else None) if each is not None]
            if not all(re.fullmatch("[0-9a-f]{64}", each) for each in digests):
                raise InvalidInputError(f"the digest of {fact.id!r} is not SHA-256")
            # An archive names no file: photos are found again by their content.
            fact = fact.replace(source=fact.source and fact.source.replace(path=b""))
    return fact.replace(arrived=None) if isinstance(fact, Write) else fact


def _hashes_in(fact: Fact) -> list[str]:
    match fact:
        case events.PersonKnown():
            return [fact.hash, *fact.aliases, *(change.into for change in fact.person.changes if change.into)]
        case events.Moved():
            return [fact.to, fact.by or fact.to]
        case events.OfAnImage(by=hashed) | events.Selected(author=str(hashed)) if hashed:
            return [hashed]
    return []


def _check_numbers(fact: Fact) -> None:
    versions: list[Version] = []
    times: list[int] = [getattr(fact, "time", 0), getattr(fact, "stated", None) or 0]
    codes: list[int | None] = [getattr(fact, "code", None), getattr(fact, "into", None)]
    sizes: list[int] = []
    match fact:
        case events.Selected():
            versions = list(fact.versions.values())
            codes = [fact.page.code, fact.placement.code or None if fact.placement else None]
        case events.PersonKnown(person=person):
            times += [*person.erased_times, *(time for change in person.changes for time in change.stamp)]
        case events.ImageAdded():
            times.append(fact.first_time or 0)
            sizes = [
                fact.origin,
                fact.imported or 0,
                *((fact.source.size, fact.source.modified) if fact.source else ()),
            ]
        case FolderRestored():
            sizes = [file.size for file in fact.sample]
        case events.StarsRead() if not all(-1 <= stars <= 5 for stars in (fact.stars, fact.given)):
            raise InvalidInputError("stars: they are not from -1 to 5")
    times += [time for version in versions for time in (version.time, *version.stated)]
    if not (
        all(0 <= time <= clock.LAST for time in times)
        and all(code is None or 0 < code <= LAST_CODE for code in codes)
        and all(abs(size) < 2**63 for size in sizes)
    ):
        raise InvalidInputError("a number is out of range")


def _clashes(library: Library, images: Sequence[events.ImageAdded]) -> list[str]:
    """The ids under which the library has, or once had, another picture."""
    store = library.store
    keys = ALIASES.read(store, (image.id for image in images))
    rows = IMAGES.read(store, keys.values())
    sources = SOURCES.read(store, keys.values())
    vectors = vectors_in(library.settings.space).read(store, keys.values())

    def is_same(theirs: events.ImageAdded, key: int) -> bool:
        if theirs.origin and theirs.origin == rows[key].origin:
            return True
        digest = rows[key].upload or (sources[key].digest if key in sources else None)
        if digest and digest == (theirs.upload or (theirs.source and theirs.source.digest)):
            return True
        if not (theirs.vector and key in vectors):
            return not theirs.vector and key not in vectors and not digest
        one, two = unit(np.array([events.unpack_vector(theirs.vector), events.unpack_vector(vectors[key])], float))
        return bool(one @ two >= SAME_PICTURE)

    return [image.id for image in images if image.id in keys and not is_same(image, keys[image.id])]
