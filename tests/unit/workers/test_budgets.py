import asyncio

import pytest
from litestar.exceptions import TooManyRequestsException

from workers.query.budgets import BURST, CALLS_AT_ONCE, CALLS_IN_LINE, Budget, payer
from workers.query.threads import UrgentThreads


def outcomes(calls, points):
    budget = Budget()
    running = [0]

    async def call():
        async with budget.turn():
            running.append(running[-1] + 1)
            await asyncio.sleep(0)
            budget.spend(points)
            running.append(running[-1] - 1)

    async def together():
        return await asyncio.gather(*(call() for _ in range(calls)), return_exceptions=True)

    refused = [isinstance(each, TooManyRequestsException) for each in asyncio.run(together())]
    return refused.count(False), max(running)


@pytest.mark.parametrize(
    ("calls", "points", "served"), [(50, 1, 50), (CALLS_IN_LINE + 50, 1, CALLS_IN_LINE), (50, 2 * BURST, CALLS_AT_ONCE)]
)
def test_calls_take_turns_and_those_in_line_are_refused_once_the_points_are_spent(calls, points, served):
    assert outcomes(calls, points) == (served, CALLS_AT_ONCE)


def test_a_token_pays_for_its_work_in_a_thread(monkeypatch):
    monkeypatch.setattr("workers.query.threads.time.thread_time", iter([0, 3]).__next__)
    spent = []
    monkeypatch.setattr(budget := Budget(), "spend", spent.append)
    paying = payer.set(budget)
    with UrgentThreads() as threads:
        threads.submit(int).result()
    payer.reset(paying)
    assert spent == [1500]
