"""Wipes from the SQLite files what erasures and expired sessions have left in their unused space."""

import time

from stream_app.state.tables.dead_letters import LETTERS, MAILBOX, Mailbox
from stream_app.state.tables.keys import ONLY
from stream_app.state.tables.ratings import TALLIES
from stream_app.state.tables.restores import STAGED
from stream_app.state.tables.users import USERS
from stream_app.storage.sqlite.log import SqliteLog
from stream_app.storage.sqlite.store import SqliteStore
from workers.runtime.supervisor import Shift

POLL = 0.5
# It rewrites the tables that hold ids, which delays the learners, so it takes at most this share of the time.
DUTY = 1 / 20


def scrub(log: SqliteLog, store: SqliteStore, shift: Shift) -> None:
    while shift.goes_on():
        start = time.monotonic()
        _scrub_if_due(log, store)
        shift.wait(max(POLL, (time.monotonic() - start) / DUTY))
    _scrub_if_due(log, store)


def _scrub_if_due(log: SqliteLog, store: SqliteStore) -> None:
    store.forget_expired()
    tallies, mailbox = TALLIES.scan(store).values(), MAILBOX.get(store, ONLY) or Mailbox()
    if (erasures := mailbox.erasures + sum(tally.erasures for tally in tallies)) != store.scrubbed():
        for partition, checkpoint in store.checkpoints().items():
            log.trim(partition, checkpoint.offset)
        log.scrub()
        store.scrub([USERS.name, LETTERS.name, STAGED.name], erasures)
