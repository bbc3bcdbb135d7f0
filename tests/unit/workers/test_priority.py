import threading

from fasteners import ReaderWriterLock

from stream_app.storage.memory import MemoryStore
from workers.runtime import priority


def gives_way_in_a_thread(**terms):
    def work():
        with priority.background(**terms):
            priority.YieldingStore(MemoryStore()).read("rows", [1])

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


def test_background_work_stands_still_until_urgent_work_ends(monkeypatch):
    monkeypatch.setattr(priority, "LONGEST_PAUSE", 600)
    monkeypatch.setattr(priority, "LONGEST_URGENCY", 600)
    with priority.urgent():
        thread = gives_way_in_a_thread()
        thread.join(0.05)
        assert thread.is_alive()
    thread.join(60)
    assert not thread.is_alive()


def test_urgent_work_that_never_ends_does_not_stop_the_background(monkeypatch):
    monkeypatch.setattr(priority, "LONGEST_URGENCY", 600)
    with priority.urgent():
        thread = gives_way_in_a_thread()
        thread.join(60)
        assert not thread.is_alive()


def test_long_work_ceases_to_be_urgent(monkeypatch):
    monkeypatch.setattr(priority, "LONGEST_PAUSE", 600)
    monkeypatch.setattr(priority, "LONGEST_URGENCY", 0)
    with priority.urgent():
        thread = gives_way_in_a_thread()
        thread.join(60)
        assert not thread.is_alive()


def test_urgency_outlasts_its_block(monkeypatch):
    monkeypatch.setattr(priority, "LONGEST_PAUSE", 600)
    monkeypatch.setattr(priority, "LONGEST_URGENCY", 600)
    monkeypatch.setattr(priority, "LINGER", 600)
    monkeypatch.setattr(priority._Deadlines, "urgency", 0)
    with priority.urgent():
        pass
    thread = gives_way_in_a_thread(is_awaited=lambda: False)
    thread.join(0.05)
    assert thread.is_alive()
    priority._Deadlines.urgency = 0
    thread.join(60)
    assert not thread.is_alive()


def test_work_that_is_awaited_does_not_give_way(monkeypatch):
    monkeypatch.setattr(priority, "LONGEST_PAUSE", 600)
    monkeypatch.setattr(priority, "LONGEST_URGENCY", 600)
    monkeypatch.setattr(priority, "LINGER", 600)
    monkeypatch.setattr(priority._Deadlines, "urgency", 0)
    awaited = threading.Event()

    with priority.urgent():
        thread = gives_way_in_a_thread(is_awaited=awaited.is_set)
        thread.join(0.05)
        assert thread.is_alive()
        awaited.set()
        thread.join(60)
        assert not thread.is_alive()


def test_a_thread_that_holds_the_replicas_lock_does_not_pause(monkeypatch):
    pauses, lock = [], ReaderWriterLock()
    monkeypatch.setattr(priority.time, "sleep", pauses.append)
    with priority.urgent(), priority.background(lock), lock.write_lock():
        priority.give_way()
    assert not pauses


def test_only_slow_work_rests_and_only_beside_a_stream(monkeypatch):
    rests = []
    monkeypatch.setattr(priority.time, "sleep", rests.append)
    monkeypatch.setattr(priority, "STREAM_LASTS", 600)
    monkeypatch.setattr(priority._Deadlines, "stream", 0)
    monkeypatch.setattr(priority._Deadlines, "urgency", 0)
    for is_streaming, is_slow in (False, True), (True, False), (True, True):
        if is_streaming:
            priority.note_stream()
        with priority.background(is_slow=is_slow):
            priority.give_way()
        assert len(rests) == (is_streaming and is_slow)
