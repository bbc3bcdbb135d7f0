"""The threads that requests run on."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from typing import ParamSpec, TypeVar

from stream_app.catalog.replica import Replica
from workers.query.budgets import SECONDS_PER_POINT, payer
from workers.runtime.priority import urgent

Arguments = ParamSpec("Arguments")
Outcome = TypeVar("Outcome")


_unrefreshed = ContextVar[Replica | None]("unrefreshed", default=None)


def refresh_first(replica: Replica) -> None:
    """Has the request's first work in a thread begin by refreshing the replica, which then serves all of it."""
    _unrefreshed.set(replica)


class UrgentThreads(ThreadPoolExecutor):
    """Threads to which background work gives way. A token pays for the processor time that it takes on them."""

    def submit(
        self, work: Callable[Arguments, Outcome], /, *arguments: Arguments.args, **keywords: Arguments.kwargs
    ) -> Future[Outcome]:
        replica = _unrefreshed.get()
        _unrefreshed.set(None)
        budget = payer.get()

        def run() -> Outcome:
            with urgent():
                if replica:
                    replica.refresh()
                start = time.thread_time()
                try:
                    return work(*arguments, **keywords)
                finally:
                    if budget:
                        budget.spend((time.thread_time() - start) / SECONDS_PER_POINT)

        return super().submit(run)


# An upload or the status may wait for a log that is away, and must not take a thread from the reads meanwhile.
upload_threads = UrgentThreads(thread_name_prefix="upload")
status_threads = UrgentThreads(thread_name_prefix="status")


async def run_on(
    threads: UrgentThreads,
    work: Callable[Arguments, Outcome],
    /,
    *arguments: Arguments.args,
    **keywords: Arguments.kwargs,
) -> Outcome:
    """Runs `work` on one of these threads, in the request's context."""
    context = copy_context()
    return await asyncio.wrap_future(threads.submit(lambda: context.run(work, *arguments, **keywords)))


async def use_urgent_threads() -> None:
    """Makes `sync_to_thread` use them."""
    asyncio.get_running_loop().set_default_executor(UrgentThreads(thread_name_prefix="request"))
