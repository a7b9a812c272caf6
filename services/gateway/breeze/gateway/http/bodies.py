"""Receives a request's body: within its limit, its deadline and the budget."""

import asyncio
from collections.abc import AsyncIterator

from starlette.requests import Request

from breeze.common.errors import InvalidInput, TooLarge
from breeze.common.limits import MAX_BODY_BYTES
from breeze.gateway.budget import SMALL_BYTES, Held

# A body may fall this far behind the slowest pace, and so be silent for no longer.
LATE_SECONDS = 30
SLOWEST_BYTES_PER_SECOND = 16 * 1024
# What a body holds while it is only passed on.
PASSING_BYTES = 4 * 2**20


class Body:
    def __init__(self, request: Request, held: Held) -> None:
        self._request, self._held = request, held
        self._stated = int(request.headers.get("content-length", 0))
        self.received = asyncio.Event()

    async def whole(self) -> bytearray:
        _check_size(self._stated, MAX_BODY_BYTES)
        body, room = bytearray(), self._stated or SMALL_BYTES
        await self._held.make_room(room)
        async for chunk in self._receive(MAX_BODY_BYTES):
            if len(body) + len(chunk) > room:
                await self._held.make_room(room := MAX_BODY_BYTES)
            body += chunk
        self._held.keep(len(body))
        return body

    async def chunks(self, limit: int) -> AsyncIterator[bytes]:
        """For a handler that passes the body on as it comes."""
        _check_size(self._stated, limit)
        await self._held.make_room(PASSING_BYTES)
        async for chunk in self._receive(limit):
            yield chunk

    async def _receive(self, limit: int) -> AsyncIterator[bytes]:
        chunks, size, slack = self._request.stream(), 0, float(LATE_SECONDS)
        clock = asyncio.get_running_loop().time
        while True:
            deadline = clock() + slack
            try:
                async with asyncio.timeout_at(deadline):
                    chunk = await anext(chunks, None)
            except TimeoutError:
                message = "The request arrived too slowly. Check the connection and try again."
                raise InvalidInput("request_timeout", message) from None
            if chunk is None:
                break
            slack = min(deadline - clock() + len(chunk) / SLOWEST_BYTES_PER_SECOND, LATE_SECONDS)
            _check_size(size := size + len(chunk), limit)
            if chunk:
                yield chunk
        self.received.set()


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(
            "body_too_large", f"The request is over the limit of {limit >> 20} MiB. Send less."
        )
