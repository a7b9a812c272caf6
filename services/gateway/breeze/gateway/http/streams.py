"""Sends a reply's events as a response that ends in exactly one `done` or one error."""

import asyncio
import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Protocol

from msgspec.json import encode
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from breeze.common.errors import BreezeError, handled, interrupted, unexpected
from breeze.common.running.metrics import ERRORS
from breeze.v1.chat_pb2 import Event

logger = logging.getLogger(__name__)

# Silence is noticed within two of these.
HEARTBEAT_SECONDS = 4


def one_line(value: object) -> bytes:
    """JSON allows U+2028, U+2029 and U+0085 as they are, but some readers end a line at them."""
    line = encode(value)
    if line.isascii():
        return line
    line = line.replace(b"\xe2\x80\xa8", rb"\u2028").replace(b"\xe2\x80\xa9", rb"\u2029")
    return line.replace(b"\xc2\x85", rb"\u0085")


class Format(Protocol):
    """How the events of one reply are written."""

    media_type: str
    heartbeat: bytes
    # After its admission, a turn that has written nothing may still be refused for this long.
    patience_seconds: float

    def text(self, text: str) -> bytes: ...
    def event(self, event: Event) -> bytes:
        """Any other event. One that is not shown gives no bytes."""

    def error(self, error: BreezeError) -> bytes: ...


class EventStream(Response):
    """A failure before the response has begun is raised, and so becomes an HTTP refusal."""

    def __init__(self, events: AsyncGenerator[Event], written: Format) -> None:
        self._events, self._format = events, written
        self._begun = self._quiet = False
        self.raw_headers = [
            (b"content-type", written.media_type.encode()),
            (b"cache-control", b"no-cache, no-transform"),
            (b"x-accel-buffering", b"no"),
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with aclosing(self._events):
            if message_id := (await anext(self._events)).admitted.message_id:
                self.raw_headers.append((b"x-message-id", message_id.encode()))
            if not self._format.patience_seconds:
                await self._begin(send)
            beating = asyncio.create_task(self._beat(send))
            try:
                # In a task of its own, since every wake-up resumes all the coroutines of its task.
                last = await asyncio.create_task(self._relay(send))
            except asyncio.CancelledError:
                # Either the client has gone, or the gateway stops and its grace period is over.
                with suppress(TimeoutError):
                    async with asyncio.timeout(1):
                        await self._end(send, self._format.error(interrupted()))
                raise
            finally:
                beating.cancel()
        await self._end(send, last)

    async def _relay(self, send: Send) -> bytes:
        """Returns the last line."""
        written = self._format
        try:
            async for event in self._events:
                if text := event.text:
                    line = written.text(text)
                elif event.HasField("done"):
                    return written.event(event)
                elif not (line := written.event(event)):
                    continue
                if not self._begun:
                    await self._begin(send)
                await send({"type": "http.response.body", "body": line, "more_body": True})
                self._quiet = False
            raise BreezeError("reply_cut", "The reply ended unfinished. Try again.")
        except Exception as failure:
            if not self._begun:
                raise
            if not isinstance(failure, BreezeError):
                logger.exception("a stream failed")
            error = handled(failure) if isinstance(failure, BreezeError) else unexpected()
        ERRORS.labels(error.code).inc()
        logger.info("a stream ended in an error", extra={"code": error.code})
        return written.error(error)

    async def _begin(self, send: Send) -> None:
        if not self._begun:
            self._begun = True
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})

    async def _end(self, send: Send, line: bytes) -> None:
        await self._begin(send)
        await send({"type": "http.response.body", "body": line})

    async def _beat(self, send: Send) -> None:
        await asyncio.sleep(self._format.patience_seconds or HEARTBEAT_SECONDS)
        await self._begin(send)
        while True:
            if self._quiet:
                beat = self._format.heartbeat
                await send({"type": "http.response.body", "body": beat, "more_body": True})
            self._quiet = True
            await asyncio.sleep(HEARTBEAT_SECONDS)
