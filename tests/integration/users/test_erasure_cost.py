"""An erasure reads and writes as much in a large library as in a small one."""

import json

import pytest

from stream_app import migration
from stream_app.core.errors import UnavailableError
from stream_app.core.events import DeadLetter, Rated, UserErased
from stream_app.core.versions import just_now
from stream_app.library.tables import (
    DEAD_LETTER_TOTALS,
    DEAD_LETTERS,
    LETTERS_BY_TERM,
    ONLY,
    SETTINGS,
    TERM_COUNTS,
    DeadLetterTotals,
)
from stream_app.library.transaction import Transaction
from stream_app.storage.partitions import LIBRARY
from tests.rig import Rig
from workers.learner.scrubber import PERSONAL, scrub_if_due


def letters_of(user):
    """One that can be read, and one that was cut short."""
    content = json.dumps({"user": user, "image": 7}).encode()
    return [DeadLetter(id=f"{user}/{end}", content=content[:end], cause="bad", time=1) for end in (None, -3)]


def cost_of_an_erasure(folder, size):
    """The rows read from the store, and the rows that SQLite changed in it."""
    folder.mkdir()
    users = [f"user-{number}@example.org" for number in range(size)]
    with Rig(folder) as rig:
        rig.store.pin(PERSONAL)
        rig.learn(*(Rated(user=user, image="0", rating=3, **just_now()) for user in users))
        rig.learn(*(letter for user in users for letter in letters_of(user)))
        rig.store.fold()
        counts = []

        def counting(call):
            def counted(*arguments):
                rows = call(*arguments)
                counts.append(len(rows))
                return rows

            return counted

        rig.store.read, rig.store.scan = counting(rig.store.read), counting(rig.store.scan)
        sql = rig.store._database._writer
        before = sql.total_changes
        rig.learn(UserErased(user=users[7], **just_now()))
        scrub_if_due(rig.log, rig.store)
        cost = sum(counts), sql.total_changes - before
        assert rig.store.scrubbed()
        assert len(DEAD_LETTERS.scan(rig.store)) == 2 * size - 2
        return cost


def test_three_times_the_users_and_dead_letters_cost_an_erasure_no_more_rows(tmp_path):
    small, large = (cost_of_an_erasure(tmp_path / str(size), size) for size in (1000, 3000))
    assert large[0] <= small[0] + 5
    assert large[1] <= small[1] + 5


@pytest.mark.parametrize("user", ["7", "a b", "ann@example.org", "李明", "é", "@", 'say "hi"', "🙂"])
def test_a_letter_that_cannot_be_read_goes_with_the_user_that_it_spells_out(tmp_path, user):
    contents = [b"\xe6 " + user.encode() + b"\x80", json.dumps([user]).encode(), b"ann b 77"]
    with Rig(tmp_path) as rig:
        rig.learn(*(DeadLetter(id=str(id_), content=each, cause="bad", time=1) for id_, each in enumerate(contents)))
        rig.learn(UserErased(user=user, **just_now()))
        assert DEAD_LETTERS.scan(rig.store).keys() == {"2"}


@pytest.mark.parametrize("commits", range(5))
def test_letters_of_format_1_are_indexed_once_though_the_migration_is_killed(tmp_path, monkeypatch, commits):
    monkeypatch.setattr(migration.format2, "TERMS_PER_COMMIT", 1)
    with Rig(tmp_path) as rig:
        transaction = Transaction(rig.store, LIBRARY, rig.store.checkpoints()[LIBRARY])
        settings = transaction[SETTINGS][ONLY] = rig.library.settings.replace(format=1)
        letters = {letter.id: letter for letter in letters_of("ann") + letters_of("bo")}
        transaction[DEAD_LETTERS].written |= letters
        size = sum(len(each.id) + len(each.content) + len(each.cause) for each in letters.values())
        transaction[DEAD_LETTER_TOTALS][ONLY] = DeadLetterTotals(4, size)
        transaction.commit()
        allowed = iter(range(commits))

        def commit_or_die(*arguments, commit=rig.store.commit):
            if next(allowed, None) is None:
                raise UnavailableError("killed")
            commit(*arguments)

        rig.store.commit = commit_or_die
        with pytest.raises(UnavailableError):
            migration.migrate(rig.store, settings)
    with Rig(tmp_path) as rig:
        groups = list(TERM_COUNTS.scan(rig.store))
        rig.learn(UserErased(user="ann", **just_now()))
        assert list(DEAD_LETTERS.scan(rig.store).values()) in (letters_of("bo"), letters_of("bo")[::-1])
        rig.learn(UserErased(user="bo", **just_now()))
        assert TERM_COUNTS.scan(rig.store) == LETTERS_BY_TERM.scan(rig.store, groups) == {}
        assert DEAD_LETTER_TOTALS.get(rig.store, ONLY).size == 0


def test_a_draft_lists_the_rows_written_between_two_listings(tmp_path):
    with Rig(tmp_path) as rig:
        draft = Transaction(rig.store, LIBRARY, rig.store.checkpoints()[LIBRARY])[LETTERS_BY_TERM]
        draft[1, "a"] = draft[2, "b"] = True
        assert list(draft.rows(1)) == [(1, "a")]
        draft.written |= {(1, "a"): None, (2, "c"): True, (2, "d"): True}
        assert (draft.rows(1), list(draft.rows(2))) == ({}, [(2, "b"), (2, "c"), (2, "d")])
