"""Child processes that parse large requests. They do nothing else, so a refusal stays quick."""

from typing import Any

from breeze.common.errors import Unavailable
from breeze.common.parts import Tails
from breeze.common.worker import JobFailed
from breeze.common.worker_pool import Data, WorkerPool

# Past this size even a thread holds the GIL for too long over a request.
WHOLE_BYTES = 6 * 2**20


class Parsers:
    def __init__(self) -> None:
        self._workers = WorkerPool(2)

    async def run(self, job: str, data: Data, *arguments: object) -> tuple[Any, Tails]:
        """`job` returns a message, and the strings that it has cut off."""
        try:
            message, tails = await self._workers.run(job, data, *arguments)
        except JobFailed:
            raise Unavailable(
                "parser_failed",
                "The server could not read so large a request, perhaps for lack of memory. "
                "Try again, or send less.",
            ) from None
        return message, tails

    async def close(self) -> None:
        await self._workers.close()
