"""One HTTP connection, which hands an answer's bytes to their reader as they come.

An HTTP library wakes a task for them, which under load costs a fifth of the orchestrator's CPU.
"""

import asyncio
from collections.abc import Callable
from contextvars import copy_context
from enum import Enum, auto
from functools import partial
from typing import cast

import httptools

from breeze.orchestrator.servers.wire.pacer import Pacer

# How long the end of a body may follow its last event, for the connection to be used again.
END_SECONDS = 0.02


class Next(Enum):
    """When the reader of a stream wants more."""

    AT_ONCE = auto()
    PACED = auto()
    NEVER = auto()


class Connection(asyncio.Protocol):
    def __init__(self) -> None:
        self._pieces: list[bytes] = []
        self.on_body = self._pieces.append
        self._parser = httptools.HttpResponseParser(self)
        self._loop = asyncio.get_running_loop()
        # Of the latest request: the answer's status, and the end of its body.
        self._status: asyncio.Future[int] = self._loop.create_future()
        self._end: asyncio.Future[None] = self._loop.create_future()
        self._answering = self._whole = False
        self._deliver: Callable[[], None] | None = None

    @property
    def reusable(self) -> bool:
        unsent = self._transport.is_closing() or self._transport.get_write_buffer_size()
        return self._whole and not unsent

    async def send(self, head: bytes, content: bytes) -> int:
        """The status of the answer, or zero if the connection ended before it."""
        self._status, self._end = self._loop.create_future(), self._loop.create_future()
        self._answering, self._whole = True, False
        self._pieces.clear()
        if self._transport.is_closing():
            return 0
        self._transport.resume_reading()
        self._transport.writelines((head, content))
        return await self._status

    async def pour(self, take: Callable[[bytes], Next], pacer: Pacer) -> None:
        """A connection that breaks only ends the stream: `take` knows whether it was whole."""
        pieces, end = self._pieces, self._end

        def deliver() -> None:
            data = b"".join(pieces)
            pieces.clear()
            if end.cancelled():
                return
            try:
                wanted = take(data)
            except Exception as error:
                self._deliver = None
                if end.done():
                    raise
                end.set_exception(error)
                return
            if wanted is Next.NEVER:
                self._deliver = None
                if self._answering:
                    self._loop.call_later(END_SECONDS, _settle, end)
            elif wanted is Next.PACED and self._answering:
                rest()

        with pacer.stream(self._transport) as rest:
            # In the reader's context, not in that of whoever opened the connection.
            self._deliver = partial(copy_context().run, deliver)
            try:
                if pieces:
                    deliver()
                await end
            finally:
                # An error in the future would form a cycle that holds the whole request.
                self._deliver = None
                end = self._end = self._loop.create_future()

    def close(self) -> None:
        self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if not self._answering:
            # Such as a 408, which must not pass for the answer to the next request.
            return self.close()
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self.close()
        if self._pieces and self._deliver:
            self._deliver()
        if not self._answering:
            _settle(self._end)
        return None

    def on_headers_complete(self) -> None:
        if (status := self._parser.get_status_code()) >= 200 and not self._status.done():
            self._status.set_result(status)

    def on_message_complete(self) -> None:
        if self._status.done():
            self._answering, self._whole = False, self._parser.should_keep_alive()

    def connection_lost(self, exc: Exception | None) -> None:
        self._answering = False
        if not self._status.done():
            self._status.set_result(0)
        _settle(self._end)


def _settle(end: asyncio.Future[None]) -> None:
    if not end.done():
        end.set_result(None)
