"""The `eyeful` command, for a consumer group on the mock cluster.

The mock turns away a follower that asks for its partitions after the leader has handed them out, so the leader waits.
"""

import asyncio

from aiokafka.consumer.group_coordinator import GroupCoordinator

from workers.cli import main

assign = GroupCoordinator._perform_assignment


async def assign_late(*arguments):
    await asyncio.sleep(0.5)
    return await assign(*arguments)


if __name__ == "__main__":
    GroupCoordinator._perform_assignment = assign_late
    main()
