import itertools
import random
import sqlite3
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from stream_app.core.errors import SetupError, UnavailableError
from stream_app.storage.memory import MemoryStore
from stream_app.storage.partitions import LIBRARY
from stream_app.storage.sqlite import store as sqlite_store
from stream_app.storage.sqlite.copying import copy_open
from stream_app.storage.sqlite.database import Database
from stream_app.storage.sqlite.journal import Tail, record_of
from stream_app.storage.sqlite.log import SqliteLog
from stream_app.storage.sqlite.statements import Prepared
from stream_app.storage.sqlite.store import SqliteStore
from stream_app.storage.store import Checkpoint

KEYS = {
    "numbered": list(range(12)),
    "named": list("abcdef"),
    "paired": [(group, key) for group in range(4) for key in range(4)],
    "mixed": [(group, key) for group in range(4) for key in "ab"],
}


def contents(store):
    scanned = {name: store.scan(name, range(4) if name in ("paired", "mixed") else None) for name in KEYS}
    return scanned, {name: store.read(name, keys) for name, keys in KEYS.items()}, store.checkpoints()


def commit(store, partition, writes):
    store.commit(partition, Checkpoint(store.checkpoints().get(partition, Checkpoint()).commits + 1), writes)


@pytest.mark.parametrize("seed", range(3))
def test_the_store_reads_the_same_through_folds_restarts_and_folds_cut_short(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(sqlite_store, "ROWS_PER_FOLD", 3)
    choices, model, store = random.Random(seed), MemoryStore(), SqliteStore(tmp_path)

    def fail_now_and_then(prepared, sql, run=Prepared.run):
        run(prepared, sql)
        if choices.random() < 0.15:
            raise UnavailableError("the disk is full")

    for _ in range(120):
        writes = {
            name: {key: choices.choice([None, choices.randbytes(2)]) for key in choices.sample(KEYS[name], 3)}
            for name in choices.sample(sorted(KEYS), 2)
        }
        partition = choices.choice([0, 0, 0, 0, 1, LIBRARY])
        commit(store, partition, writes)
        commit(model, partition, writes)
        if choices.random() < 0.2:
            with monkeypatch.context() as patch, suppress(UnavailableError):
                patch.setattr(Prepared, "run", fail_now_and_then)
                store.fold()
        if choices.random() < 0.3:
            store.tend()
        if choices.random() < 0.15:
            store.close()
            with monkeypatch.context() as patch:
                patch.setattr(Prepared, "run", fail_now_and_then)
                store = SqliteStore(tmp_path)
        assert contents(store) == contents(model)
    store.close()


def test_a_reader_never_sees_a_row_go_back_while_commits_and_folds_go_on(tmp_path):
    with closing(SqliteStore(tmp_path)) as store, ThreadPoolExecutor(2) as pool:
        writing = pool.submit(lambda: [commit(store, 0, {"rows": {1: number.to_bytes(2)}}) for number in range(300)])

        def fold():
            while not writing.done():
                store.fold()

        folding = pool.submit(fold)
        seen = []
        while not writing.done():
            seen.append(store.read("rows", [1]).get(1, b""))
        writing.result(), folding.result()
        assert seen == sorted(seen)
        assert store.read("rows", [1]) == {1: (299).to_bytes(2)}


def test_a_fold_empties_the_journal_and_a_damaged_one_is_named(tmp_path):
    with closing(SqliteStore(tmp_path)) as store:
        commit(store, 0, {"rows": {1: b"a"}})
        store.fold()
        commit(store, 0, {"rows": {2: b"b"}})
    with closing(sqlite3.connect(tmp_path / "store.db")) as sql, sql:
        assert sql.execute("UPDATE journal SET record = x'c1'").rowcount == 1
    with pytest.raises(SetupError, match="journal is damaged; restore"):
        SqliteStore(tmp_path)


def test_a_scrub_does_not_take_the_stores_own_checkpoints_for_another_program(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite_store, "STEPS_PER_CHECKPOINT", 1)

    def scrub():
        for erasures in range(1, 41):
            store.scrub([], erasures)

    with closing(SqliteStore(tmp_path)) as store, ThreadPoolExecutor(1) as pool:
        scrubbing = pool.submit(scrub)
        while not scrubbing.done():
            commit(store, 0, {"rows": {1: bytes(100_000)}})
            store.tend()
        scrubbing.result()
        assert store.scrubbed() == 40


@pytest.mark.parametrize("restarts", [False, True])
def test_a_direct_commit_stands_wherever_a_fold_or_a_scrub_has_failed(tmp_path, monkeypatch, restarts):
    monkeypatch.setattr(sqlite_store, "ROWS_PER_FOLD", 2)
    monkeypatch.setattr(sqlite_store, "RECORDS_PER_SWEEP", 1)
    for steps in itertools.count():
        folder, allowed = tmp_path / str(steps), iter(range(steps))
        folder.mkdir()
        model, store = MemoryStore(), SqliteStore(folder)
        store.pin(["named"])
        for each, number in itertools.product([model, store], range(3)):
            commit(each, 0, {"numbered": {0: bytes([number]), number + 1: b"a"}, "named": {"a": bytes(number + 1)}})

        def or_fail(write, allowed=allowed):
            def failing(*arguments):
                if next(allowed, None) is None:
                    raise UnavailableError("the disk is full")
                return write(*arguments)

            return failing

        with monkeypatch.context() as patch, suppress(UnavailableError):
            patch.setattr(Database, "write", or_fail(Database.write))
            patch.setattr(Database, "writing", or_fail(Database.writing))
            store.scrub([], 1)
        if restarts:
            store.close()
            store = SqliteStore(folder)
        for each in model, store:
            commit(each, LIBRARY, {"numbered": {0: b"direct", 1: None}, "named": {"a": None}})
            commit(each, 0, {"numbered": {2: b"later"}})
        store.close()
        with closing(SqliteStore(folder)) as store:
            assert contents(store) == contents(model)
            if store.scrubbed():
                break
    assert steps > 8


def test_a_copy_made_between_any_two_steps_of_a_fold_or_a_sweep_is_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite_store, "ROWS_PER_FOLD", 2)
    monkeypatch.setattr(sqlite_store, "RECORDS_PER_SWEEP", 1)
    model, copies = MemoryStore(), []

    def copy():
        copies.append(tmp_path / str(len(copies)))
        copies[-1].mkdir()
        copy_open(tmp_path, copies[-1])

    with closing(SqliteLog(tmp_path)), closing(SqliteStore(tmp_path)) as store:
        store.pin(["named"])
        for each, number in itertools.product([model, store], range(3)):
            commit(each, 0, {"numbered": {0: bytes([number]), number + 1: b"a"}, "named": {"a": bytes(number + 1)}})
        store.fold(pause=copy)
        for _ in range(2):  # It sweeps once nothing was committed since the last time.
            store.tend(copy)
    assert len(copies) > 5
    for folder in copies:
        with closing(SqliteStore(folder)) as copied:
            assert contents(copied) == contents(model)


@pytest.mark.parametrize("groups", [100, 20_000])
def test_a_tail_knows_about_how_much_memory_it_takes(groups):
    choices, tail = random.Random(0), Tail()
    tracemalloc.start()
    try:
        for number in range(100):
            pairs = [(1000 + choices.randrange(groups), choices.randrange(10**6)) for _ in range(200)]
            writes = {name: {pair: choices.randbytes(25) for pair in pairs} for name in ("ratings", "contributions")}
            writes["profiles"] = {group: choices.randbytes(90) for group, _ in pairs}
            tail.add(number, writes, len(record_of(writes)))
        taken, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert tail.size == pytest.approx(taken, rel=0.2)
