"""The step of format 3 that takes the topics out of each rating's row. They are found afresh, for whole people."""

from stream_app.core.arrays import Floats
from stream_app.core.privacy import STEP_PEOPLE, Step
from stream_app.core.records import Record
from stream_app.library.tables import ONLY, Settings
from stream_app.migration.commits import USERS_PER_COMMIT, begin, in_commits
from stream_app.models.taste.model import Model
from stream_app.models.taste.shared import Shared
from stream_app.models.taste.topics import TOPICS
from stream_app.storage.partitions import MODEL, MODEL_PARTS
from stream_app.storage.store import Store
from stream_app.storage.table import Table
from stream_app.taste.tables import COVERAGE, MODELS, PACKED_PROFILES, PROFILES, STATISTICS, Coverage
from stream_app.users.tables import CONTRIBUTIONS, DELTAS, TOTALS, Totals

TARGET_BYTES = 2  # A contribution began with its target.


class _OldModel(Record, frozen=True, kw_only=True):
    centre: Floats
    shared: Shared
    exposure: float = 1.0


def migrate(store: Store, settings: Settings) -> None:
    profiles = PROFILES.scan(store)
    for partition in range(settings.partitions):
        own = sorted(user for user in profiles if user % settings.partitions == partition)
        with_ratings = sum(profiles[user].ratings > 0 for user in own)
        for start in range(0, len(own), USERS_PER_COMMIT):
            transaction = begin(store, partition)
            for user in (some := own[start : start + USERS_PER_COMMIT]):
                transaction[PACKED_PROFILES][user] = (
                    profiles[user]._replace(edition=0, evidence=(0.0,) * TOPICS).packed()
                )
            for pair, row in CONTRIBUTIONS.scan(store, some).items():
                transaction[CONTRIBUTIONS][pair] = row[:TARGET_BYTES]
            totals = transaction[TOTALS][partition] or Totals()
            transaction[TOTALS][partition] = totals.replace(with_ratings=with_ratings, revisit_budget=totals.ratings)
            transaction.commit()
        wide = (row for row in DELTAS.scan(store, [partition]).items() if row[1].added[1].ndim > 1)
        for transaction, (key, delta) in in_commits(store, partition, wide):
            added, removed = ((images, values[:, 0].copy()) for images, values in (delta.added, delta.removed))
            transaction[DELTAS][key] = delta.replace(added=added, removed=removed)
    by_topic = (row for row in STATISTICS.scan(store).items() if row[1].ndim > 2)
    for transaction, (block, moments) in in_commits(store, MODEL_PARTS, by_topic):
        transaction[STATISTICS][block] = moments.sum(2)
    _keep_the_shared_layer(store, [user for user, profile in profiles.items() if profile.ratings])


def _keep_the_shared_layer(store: Store, raters: list[int]) -> None:
    old = Table[int, _OldModel](MODELS.name, _OldModel).get(store, ONLY)
    transaction = begin(store, MODEL)
    if old:
        transaction[MODELS][ONLY] = Model.blank(old.centre).replace(shared=old.shared, exposure=old.exposure)
    # The first step has the raters who are there already.
    step = Step(tuple(raters[:STEP_PEOPLE]))
    transaction[COVERAGE][ONLY] = (transaction[COVERAGE][ONLY] or Coverage()).replace(step=step)
    transaction.commit()
