"""The steps from format 1 to format 2."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from stream_app.catalog.tables import EARLY_DELETIONS, IMAGES, IMPORTS, UPLOADS
from stream_app.core.privacy import STEP_PEOPLE
from stream_app.core.versions import Version
from stream_app.library.letter_index import TERM_BYTES, LetterIndex, terms
from stream_app.library.tables import DEAD_LETTER_TOTALS, DEAD_LETTERS, ONLY, DeadLetterTotals, Settings, group_of
from stream_app.migration import commits
from stream_app.migration.commits import begin, in_commits
from stream_app.storage.partitions import LIBRARY, MODEL
from stream_app.storage.store import Store
from stream_app.storage.table import Table
from stream_app.taste.tables import COVERAGE, MODELS, PACKED_PROFILES, PROFILES, Coverage, Profile
from stream_app.users.tables import PENDING, RATINGS, ROSTER, SLOTS, TOTALS, WAITING, Totals

TERMS_PER_COMMIT = 20_000


class _OldProfile(NamedTuple):
    version: int
    ratings: int
    pending: int
    offset: float
    topic_counts: tuple[float, ...]


_OLD_PROFILES: Table[int, _OldProfile] = Table("profiles", _OldProfile)
_OLD_WAITING: Table[tuple[int, str], bool] = Table("waiting", bool)  # by partition and "user key:image id"
_OLD_EARLY_DELETIONS: Table[str, int] = Table("early_deletions", int)
_INDEXED: Table[int, str] = Table("indexed_letters", str)  # the last id, in order, of the letters that are indexed


def migrate(store: Store, settings: Settings) -> None:
    for partition in range(settings.partitions):
        _pack_profiles(store, settings, partition)
        _mark_imported_ratings(store, settings, partition)
        _index_users(store, settings, partition)
    _withhold_a_small_crowds_model(store)
    _index_dead_letters(store, settings)
    _index_images(store)


def _users(store: Store, settings: Settings, partition: int) -> Iterator[int]:
    return (user for user in sorted(PACKED_PROFILES.scan(store)) if user % settings.partitions == partition)


def _pack_profiles(store: Store, settings: Settings, partition: int) -> None:
    own = (row for row in _OLD_PROFILES.scan(store).items() if row[0] % settings.partitions == partition)
    while some := list(islice(own, commits.USERS_PER_COMMIT)):
        transaction = begin(store, partition)
        for user, old in some:
            transaction[PACKED_PROFILES][user] = Profile(
                old.version, old.version, old.ratings, old.pending, offset=old.offset
            ).packed()
            transaction[_OLD_PROFILES][user] = None
        transaction.commit()


def _mark_imported_ratings(store: Store, settings: Settings, partition: int) -> None:
    """Marks the ratings from tables without times, which have the time of their file's first import."""
    times = set(IMPORTS.scan(store).values())
    users = _users(store, settings, partition)
    while times and (some := list(islice(users, commits.USERS_PER_COMMIT))):
        transaction = begin(store, partition)
        for table in RATINGS, PENDING:
            transaction[table].written |= {  # type: ignore[misc]
                pair: rating.replace(imported=(rating.value,))
                for pair, rating in table.scan(store, some).items()
                if rating.time in times and rating.value is not None
            }
        transaction.commit()


def _index_users(store: Store, settings: Settings, partition: int) -> None:
    if not TOTALS.get(store, partition):
        return
    profiles = PROFILES.read(store, _users(store, settings, partition))
    raters = sorted(user for user, profile in profiles.items() if profile.ratings)
    for transaction, (slot, user) in in_commits(store, partition, enumerate(raters)):
        transaction[ROSTER][partition, slot] = user
        transaction[SLOTS][user] = slot
    for transaction, row in in_commits(store, partition, _OLD_WAITING.scan(store, [partition])):
        if transaction[_OLD_WAITING][row] is not None:  # A process beside this one may have moved and counted it.
            key, _, id_ = row[1].partition(":")
            transaction[WAITING][group_of(partition, id_), int(key)] = id_
            transaction[_OLD_WAITING][row] = None
            totals = transaction[TOTALS][partition] or Totals()
            transaction[TOTALS][partition] = totals.replace(waiting=totals.waiting + 1)
    transaction = begin(store, partition)
    transaction[TOTALS][partition] = (transaction[TOTALS][partition] or Totals()).replace(raters=len(raters), cursor=0)
    transaction.commit()


def _withhold_a_small_crowds_model(store: Store) -> None:
    transaction = begin(store, MODEL)
    all_totals: list[Totals] = list(TOTALS.scan(store).values())
    if sum(totals.raters for totals in all_totals) < STEP_PEOPLE and (coverage := transaction[COVERAGE][ONLY]):
        transaction[MODELS][ONLY] = None
        transaction[COVERAGE][ONLY] = Coverage(saved=coverage.saved)
        transaction.commit()


def _index_dead_letters(store: Store, settings: Settings) -> None:
    """Indexes the letters in the order of their ids. Terms would count twice, so it keeps its place."""
    letters = DEAD_LETTERS.scan(store)
    ids = sorted(letters)
    while True:
        transaction = begin(store, LIBRARY)
        last = transaction[_INDEXED][ONLY]
        start = 0 if last is None else bisect_right(ids, last)
        if start == len(ids):
            return
        index = LetterIndex(transaction, settings.secret)
        added = 0
        for id_ in ids[start:]:
            index.add(letters[id_])
            transaction[_INDEXED][ONLY] = id_
            added += len(terms(letters[id_].content))
            if added >= TERMS_PER_COMMIT:
                break
        totals = transaction[DEAD_LETTER_TOTALS][ONLY] or DeadLetterTotals()
        transaction[DEAD_LETTER_TOTALS][ONLY] = totals.replace(size=totals.size + TERM_BYTES * added)
        transaction.commit()


def _index_images(store: Store) -> None:
    for transaction, (id_, time) in in_commits(store, LIBRARY, _OLD_EARLY_DELETIONS.scan(store).items()):
        transaction[EARLY_DELETIONS][id_] = Version(time)
        transaction[_OLD_EARLY_DELETIONS][id_] = None
    uses = Counter(image.upload for image in IMAGES.scan(store).values() if image.upload)
    for transaction, (upload, count) in in_commits(store, LIBRARY, uses.items()):
        transaction[UPLOADS][upload] = count
