import threading

from stream_app.core import priority


def gives_way_in_a_thread():
    thread = threading.Thread(target=priority.give_way)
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
    monkeypatch.setattr(priority._Ends, "urgency", 0)
    with priority.urgent():
        pass
    thread = gives_way_in_a_thread()
    thread.join(0.05)
    assert thread.is_alive()
    priority._Ends.urgency = 0
    priority.note_awaited()
    thread.join(60)


def test_work_that_is_awaited_does_not_give_way(monkeypatch):
    monkeypatch.setattr(priority, "LONGEST_PAUSE", 600)
    monkeypatch.setattr(priority, "LONGEST_URGENCY", 600)
    monkeypatch.setattr(priority, "LINGER", 600)
    monkeypatch.setattr(priority._Ends, "urgency", 0)
    awaited = threading.Event()

    def work():
        with priority.awaited_if(awaited.is_set):
            priority.give_way()

    with priority.urgent():
        thread = threading.Thread(target=work, daemon=True)
        thread.start()
        thread.join(0.05)
        assert thread.is_alive()
        awaited.set()
        with priority.urgent():
            thread.join(0.05)
        assert thread.is_alive(), "a query wakes no one"
        priority.note_awaited()
        thread.join(60)
        assert not thread.is_alive()


def test_only_unhurried_work_rests_and_only_beside_a_stream(monkeypatch):
    rests = []
    monkeypatch.setattr(priority.time, "sleep", rests.append)
    monkeypatch.setattr(priority, "STREAM_LASTS", 600)
    monkeypatch.setattr(priority._Ends, "stream", 0)
    with priority.unhurried():
        priority.give_way()
    priority.note_stream()
    priority.give_way()
    assert not rests
    with priority.unhurried():
        priority.give_way()
    assert len(rests) == 1
