"""kafka-python loses track of a rebalance that outlasts the poll in which it began.

If new partitions caused it, no later poll finishes it, and the consumer never reads again. If it
ends between two polls, its result is thrown away and the whole group is rebalanced anew.
"""

from functools import cache
from typing import Any

from kafka.coordinator.base import BaseCoordinator


@cache
def finish_slow_joins() -> None:
    join = BaseCoordinator.join_group_async

    async def join_or_resume(coordinator: Any, timeout_ms: float | None = None) -> Any:
        if coordinator.need_rejoin():
            coordinator.request_rejoin()  # unlike the other reasons, this lasts until it has joined
        task = coordinator._join_task
        if task is not None and task.succeeded() and coordinator.rebalance_in_progress():
            # The client takes the result only of a task that has yet to end.
            coordinator._join_task = coordinator._manager.call_soon(_result_of, task)
        return await join(coordinator, timeout_ms)

    BaseCoordinator.join_group_async = join_or_resume


async def _result_of(task: Any) -> Any:
    return task.value
