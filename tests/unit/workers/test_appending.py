import asyncio
import threading

import pytest

from stream_app.core.errors import UnavailableError
from stream_app.library.publishing import EVENTS_PER_MESSAGE
from workers.query import appending


class SlowLog:
    """Holds an append of "slow" until it is released, and refuses any that has "bad"."""

    def __init__(self):
        self.appended = []
        self.holds = threading.Event()
        self.released = threading.Event()

    def publish(self, events, **_):
        if "slow" in events:
            self.holds.set()
            assert self.released.wait(30)
        if "bad" in events:
            raise UnavailableError("its partition is away")
        self.appended.append(list(events))
        return {0: sum(map(len, self.appended))}


@pytest.fixture
def log(monkeypatch):
    monkeypatch.setattr(appending, "LONGEST_TURN", 30)
    monkeypatch.setattr(appending, "publish", SlowLog.publish)
    monkeypatch.setattr(appending, "publish", SlowLog.publish)
    return SlowLog()


def during_an_append(log, requests):
    async def outcomes():
        appender = appending.Appender(log, backlog=100)
        first = asyncio.create_task(appender.together(["slow"]))
        await asyncio.to_thread(log.holds.wait)
        tasks = [asyncio.create_task(request(appender)) for request in requests]
        await asyncio.sleep(0)
        log.released.set()
        await first
        return await asyncio.gather(*tasks, return_exceptions=True)

    return asyncio.run(outcomes())


def sending(*events):
    return lambda appender: appender.together(events)


def test_requests_that_come_during_an_append_share_the_next(log):
    receipts = during_an_append(log, [sending("a"), sending("b", "c"), sending("d")])
    assert log.appended == [["slow"], ["a", "b", "c", "d"]]
    assert receipts == [{0: 5}] * 3


def test_a_large_request_has_an_append_of_its_own(log):
    many = ["b"] * EVENTS_PER_MESSAGE
    during_an_append(log, [sending("a"), sending(*many), sending("c")])
    assert log.appended == [["slow"], ["a"], many, ["c"]]


def test_no_request_fails_for_the_events_of_another(log):
    before, refused, after = during_an_append(log, [sending("a"), sending("bad"), sending("c")])
    assert sorted(log.appended) == [["a"], ["c"], ["slow"]]
    assert [type(each) for each in (before, refused, after)] == [dict, UnavailableError, dict]


def test_a_request_that_is_cancelled_does_not_take_the_others_along(log):
    async def leaving(appender):
        asyncio.current_task().cancel()
        await appender.together(["a"])

    left, stayed = during_an_append(log, [leaving, sending("b")])
    assert isinstance(left, asyncio.CancelledError)
    assert stayed == {0: 3}


@pytest.mark.parametrize(("way", "turn"), [("at_once", 30), ("together", 0.001)])
def test_an_append_that_hangs_holds_up_no_other(log, monkeypatch, way, turn):
    monkeypatch.setattr(appending, "LONGEST_TURN", turn)

    async def overtake():
        appender = appending.Appender(log, backlog=100)
        first = asyncio.create_task(appender.together(["slow"]))
        await asyncio.to_thread(log.holds.wait)
        await getattr(appender, way)(["a"])
        log.released.set()
        await first

    asyncio.run(overtake())
    assert log.appended == [["a"], ["slow"]]
