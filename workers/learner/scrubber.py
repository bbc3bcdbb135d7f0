"""The scrubber, which wipes what erasures and expired sessions have left in the SQLite files' unused space."""

import time
from contextlib import suppress

from stream_app.core.errors import UnavailableError
from stream_app.library.tables import DEAD_LETTER_TOTALS, DEAD_LETTERS, ONLY, STAGED, DeadLetterTotals
from stream_app.photos.stored_culls import CULLS
from stream_app.search.tables import JUDGMENTS, SELECTIONS
from stream_app.storage.sqlite.log import SqliteLog
from stream_app.storage.sqlite.store import SqliteStore
from stream_app.users.tables import TOTALS, USERS
from workers.runtime.priority import background, give_way
from workers.runtime.supervisor import StopToken

POLL = 0.5
# It folds the journal and rewrites the log, which delays the learners, so it takes at most this share of the time.
DUTY = 1 / 20
# The tables whose values have ids or words.
PERSONAL = [USERS.name, DEAD_LETTERS.name, SELECTIONS.name, JUDGMENTS.name, CULLS.name]


def scrub(log: SqliteLog, store: SqliteStore, stop: StopToken) -> None:
    """The loop that scrubs the files after each erasure, and checks once more as it stops."""
    with suppress(UnavailableError):  # On a full disk the library can still be read. A scrub tries again.
        store.pin(PERSONAL)
    while stop.running():
        start = time.monotonic()
        scrub_if_due(log, store)
        stop.wait(max(POLL, (time.monotonic() - start) / DUTY))
    scrub_if_due(log, store)


def fold_journal(store: SqliteStore, stop: StopToken) -> None:
    """The loop that folds the store's journal when it is full, so that no commit has to wait for that."""
    while stop.running():
        with background(is_slow=True):
            store.tend(give_way)
        stop.wait(POLL)


def scrub_if_due(log: SqliteLog, store: SqliteStore) -> None:
    store.sessions.forget_expired()
    dead_letters = DEAD_LETTER_TOTALS.get(store, ONLY) or DeadLetterTotals()
    erasures = dead_letters.erasures + sum(totals.erasures for totals in TOTALS.scan(store).values())
    if erasures != store.scrubbed():
        for partition, checkpoint in store.checkpoints().items():
            log.trim(partition, checkpoint.offset)
        log.scrub()
        store.pin(PERSONAL)
        # Empty but during a restore. Pinned, it would keep the room of a whole archive for good.
        store.scrub([STAGED.name], erasures)
