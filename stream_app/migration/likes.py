"""The step of format 3 that has the feed learn every stored like again, now that high stars are likes too."""

from typing import Any

from msgspec import Raw

from stream_app.feed.tables import LIKERS, LIKES, POPULARITIES, RANKER, TRENDS, queue_likes
from stream_app.library.tables import Settings
from stream_app.migration.commits import in_commits, once_for_each
from stream_app.storage.partitions import FEED_PARTITION
from stream_app.storage.store import Store
from stream_app.storage.table import Table
from stream_app.taste.tables import PACKED_PROFILES
from stream_app.users.activity import Changes
from stream_app.users.tables import RATINGS, TOTALS, Totals

_QUEUED: Table[int, int] = Table("requeued_users", int)  # by partition, how many users' likes have been queued


def migrate(store: Store, settings: Settings) -> None:
    for name in (each.name for each in (LIKES, LIKERS, POPULARITIES, TRENDS, RANKER)):
        table: Table[Any, Raw] = Table(name, Raw)
        for transaction, key in in_commits(store, FEED_PARTITION, table.scan(store)):
            transaction[table][key] = None
    users = sorted(PACKED_PROFILES.scan(store))
    for partition in range(settings.partitions):
        own = [user for user in users if user % settings.partitions == partition]
        for transaction, some in once_for_each(store, partition, own, _QUEUED):
            stored = RATINGS.scan(store, some)
            changes = Changes.of(dict.fromkeys(stored), [*stored.values()], settings.scale)
            totals = transaction[TOTALS][partition] or Totals()
            transaction[TOTALS][partition] = queue_likes(transaction, partition, totals, changes, settings.scale)
