"""Work that outlives the call that started it."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Any, TypeVar

from breeze.common.errors import BreezeError, interrupted, unexpected

logger = logging.getLogger(__name__)

T = TypeVar("T")


def failure(task: "asyncio.Task[None]") -> BreezeError | None:
    """How a turn's task ended, in words for the user."""
    try:
        error = task.exception()
    except asyncio.CancelledError:
        # Only now does the task let go of it, and with it of the whole turn.
        return interrupted()
    if error is None or isinstance(error, BreezeError):
        return error
    logger.error("a turn failed", exc_info=error)
    return unexpected()


class Tasks:
    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task

    async def drain(self, seconds: float) -> None:
        """Waits for all tasks, and for those that they start; then cancels what is left."""
        loop = asyncio.get_running_loop()
        deadline = loop.time() + seconds
        while self._running and loop.time() < deadline:
            await asyncio.wait(self._running, timeout=deadline - loop.time())
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)
