"""A log and a file of sessions that are lost or damaged, and faults that only look like it."""

import random
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import pytest
from msgspec import msgpack

from stream_app.core.errors import SetupError, UnavailableError
from stream_app.storage.log import Message
from stream_app.storage.sqlite import log as sqlite_log
from stream_app.storage.sqlite import sessions
from stream_app.storage.sqlite.compression import compressed
from stream_app.storage.sqlite.database import Database
from stream_app.storage.sqlite.log import SqliteLog
from stream_app.storage.sqlite.recovery import mend_log
from stream_app.storage.sqlite.store import SqliteStore
from tests.stored import stored

PAGE = 4096
LEARNED = {0: 10}
PAYLOADS = {
    offset: msgpack.encode([random.Random(offset).randbytes(10_000 if offset % 20 == 0 else 300).hex()])
    for offset in range(1, 201)
}
UNLEARNED = {offset: payload for offset, payload in PAYLOADS.items() if offset > LEARNED[0]}


def append(log, offsets):
    log.append([Message(0, PAYLOADS[offset], 1) for offset in offsets])


@pytest.fixture(params=[1, 2], ids="format {}".format)
def log_format(request, monkeypatch):
    if request.param == 1:
        monkeypatch.setattr(sqlite_log, "PAGE_SIZE", PAGE)
        monkeypatch.setattr(sqlite_log, "compressed", bytes)


@pytest.fixture
def file(tmp_path, log_format):
    with closing(SqliteLog(tmp_path)) as log:
        append(log, PAYLOADS)
    return tmp_path / "log.db"


@pytest.fixture
def page(file):
    """The size of the file's pages."""
    return int.from_bytes(file.read_bytes()[16:18])


def place_of(file, offset):
    """A place inside a message's payload."""
    forms = PAYLOADS[offset], compressed(PAYLOADS[offset])
    return max(file.read_bytes().rfind(form[100:120]) for form in forms)


def overwrite(file, place, content):
    with file.open("r+b") as opened:
        opened.seek(place)
        opened.write(content)


def mended(folder):
    """What a learner would read. The log must then take a new message after it, and need no more mending."""
    mend_log(folder, LEARNED)
    with closing(SqliteLog(folder)) as log:
        entries = {entry.offset: entry.payload for entry in log.read(0, LEARNED[0], 10_000, 0)}
        assert log.append([Message(0, b"new", 1)]) == {0: max(entries, default=LEARNED[0]) + 1}
    before = (folder / "log.db").stat().st_ino
    mend_log(folder, LEARNED)
    assert (folder / "log.db").stat().st_ino == before
    return entries


def test_a_sound_log_is_left_alone(file, caplog):
    assert mended(file.parent) == UNLEARNED
    assert not caplog.text


@pytest.mark.parametrize(("number", "place", "length"), [(0, 0, 100), (0, 18, 1), (0, 0, 0), (2, 0, 0), (3, 0, 0)])
def test_damage_outside_the_messages_loses_none_and_the_file_is_set_aside(file, page, caplog, number, place, length):
    overwrite(file, number * page + place, b"\xff" * (length or page))
    damaged = file.read_bytes()
    assert mended(file.parent) == UNLEARNED
    [aside] = file.parent.glob("log.damaged-*")
    assert (aside / "log.db").read_bytes() == damaged
    assert aside.stat().st_mode & 0o077 == 0
    assert "not yet learned may be lost; 190 could be read" in caplog.text


def test_a_schema_that_is_damaged_but_still_parses_loses_no_message(file):
    overwrite(file, file.read_bytes().index(b"INTEGER NOT NULL") + len("INTEGER NOT"), b"\xff")
    assert mended(file.parent) == UNLEARNED


def test_a_changed_byte_in_a_payload_loses_only_that_message(file):
    overwrite(file, place_of(file, 100), b"?")
    with closing(SqliteLog(file.parent)) as log, pytest.raises(UnavailableError, match="restart Eyeful"):
        log.read(0, 99, 1, 0)
    assert mended(file.parent) == {offset: payload for offset, payload in UNLEARNED.items() if offset != 100}


def test_the_messages_on_both_sides_of_a_bad_page_are_kept(file, page):
    overwrite(file, place_of(file, 110) // page * page, bytes(page))
    kept = mended(file.parent)
    assert kept.items() < UNLEARNED.items()
    assert UNLEARNED.keys() - kept.keys() <= {*range(95, 125)}


def test_a_log_that_is_cut_short_keeps_its_beginning(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    kept = mended(file.parent)
    assert kept.items() < UNLEARNED.items()
    assert kept.keys() >= {*range(11, 80)}


@pytest.mark.parametrize("seed", range(20))
def test_random_damage_never_yields_a_wrong_message(file, page, seed):
    chance = random.Random(seed)
    for _ in range(3):
        number = chance.randrange(chance.choice([5, file.stat().st_size // page]))
        place = number * page + chance.choice([0, 8, page - 300, chance.randrange(page)])
        overwrite(file, place, chance.randbytes(chance.choice([1, 16, 300])))
    assert mended(file.parent).items() <= UNLEARNED.items()


def test_an_older_log_goes_on_from_the_store_and_is_not_kept(tmp_path):
    with closing(SqliteLog(tmp_path)) as log:
        append(log, range(1, 5))
    assert PAYLOADS[3] in stored(tmp_path)
    assert mended(tmp_path) == {}
    assert PAYLOADS[3] not in stored(tmp_path)


def test_a_stale_wal_hides_no_message(tmp_path, log_format):
    with closing(SqliteLog(tmp_path)) as log:
        append(log, range(1, 16))
        stale = (tmp_path / "log.db-wal").read_bytes()
        append(log, range(16, 201))
    (tmp_path / "log.db-wal").write_bytes(stale)
    assert mended(tmp_path) == UNLEARNED


def test_a_wal_whose_file_is_lost_is_read(tmp_path, tmp_path_factory, log_format):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    with closing(SqliteLog(elsewhere)) as log:
        append(log, PAYLOADS)
        shutil.copy(elsewhere / "log.db-wal", tmp_path)
    assert mended(tmp_path) == UNLEARNED


@pytest.mark.parametrize("log_format", [1], indirect=True)
def test_a_log_from_before_checksums_is_sound(file, caplog):
    with closing(sqlite3.connect(file)) as sql:
        sql.execute("ALTER TABLE messages DROP COLUMN checksum")
    assert mended(file.parent) == UNLEARNED
    assert not caplog.text


def test_a_locked_log_is_not_taken_for_a_damaged_one(file, monkeypatch):
    connect = sqlite3.connect
    with closing(connect(file)) as other, monkeypatch.context() as patch:
        other.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        patch.setattr(sqlite3, "connect", lambda *path, **options: connect(*path, **options | {"timeout": 0}))
        with pytest.raises(SetupError, match="another program has locked it"):
            mend_log(file.parent, LEARNED)
    assert not [*file.parent.glob("log.damaged-*")]
    assert mended(file.parent) == UNLEARNED


@pytest.mark.parametrize("damage", ["header", "page", "value", "cut"])
def test_a_damaged_session_is_forgotten_and_new_ones_are_kept(tmp_path, damage):
    file = tmp_path / "sessions.db"
    with closing(SqliteStore(tmp_path)) as store:
        store.sessions.put("old", b"a horse in a field", 60)
    if damage == "cut":
        file.write_bytes(file.read_bytes()[: 2 * sessions.PAGE_SIZE])
    else:
        places = {"header": 0, "page": sessions.PAGE_SIZE, "value": file.read_bytes().index(b"horse")}
        overwrite(file, places[damage], b"house")
    with closing(SqliteStore(tmp_path)) as store:
        assert store.sessions.get("old") is None
        store.sessions.put("new", b"a lake", 60)
        assert store.sessions.get("new") == b"a lake"


def test_a_checkpoint_waits_for_the_write_that_is_under_way(tmp_path):
    with closing(Database(tmp_path / "a.db", "CREATE TABLE rows (value)", if_damaged="")) as database:
        with ThreadPoolExecutor(1) as pool:
            with database.writing() as sql:
                sql.execute("INSERT INTO rows VALUES ('written')")
                checkpoint = pool.submit(database.checkpoint)
                wait([checkpoint], timeout=0.2)
            checkpoint.result()
        assert b"written" in (tmp_path / "a.db").read_bytes()
