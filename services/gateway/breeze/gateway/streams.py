"""Sends events as an NDJSON response that ends in exactly one `done` or `error`."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Callable, Coroutine
from contextlib import aclosing
from typing import Any, TypeVar

from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from breeze.common.errors import BreezeError, handled, interrupted, unexpected
from breeze.common.metrics import ERRORS
from breeze.gateway.ndjson import HEARTBEAT, error_line, event_line
from breeze.v1.chat_pb2 import Event

logger = logging.getLogger(__name__)

T = TypeVar("T")

# Silence is noticed within two of these.
HEARTBEAT_SECONDS = 4
# A client that has read nothing for this long is hung up on.
UNREAD_SECONDS = 30
# In the scope: a `send` without the wrappers that only look at the start of a response.
SEND_BODY = "breeze.send_body"

_HEADERS = [
    (b"content-type", b"application/x-ndjson"),
    (b"cache-control", b"no-cache, no-transform"),
    (b"x-accel-buffering", b"no"),
]


async def while_connected(
    receive: Receive,
    work: Coroutine[Any, Any, T],
    tick: Callable[[], Coroutine[Any, Any, None]] | None = None,
) -> T:
    """Cancels `work` if the client hangs up. Meanwhile, calls `tick` every few seconds."""

    async def hang_up() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass

    working, watching = asyncio.create_task(work), asyncio.create_task(hang_up())
    try:
        while not (working.done() or watching.done()):
            ended, _ = await asyncio.wait(
                (working, watching), timeout=HEARTBEAT_SECONDS, return_when=asyncio.FIRST_COMPLETED
            )
            if tick and not ended:
                await tick()
        if working.done():
            return working.result()
        raise ClientDisconnect
    finally:
        working.cancel()
        watching.cancel()


class EventStream(Response):
    """A failure before `admitted` is raised, and so becomes an HTTP refusal."""

    def __init__(self, events: AsyncGenerator[Event]) -> None:
        self._events = events
        self._started = False
        self._quiet = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._send = send
        try:
            await while_connected(receive, self._relay(scope[SEND_BODY]), self._beat)
        except asyncio.CancelledError:
            # uvicorn cancels a request when the grace period is over.
            if not self._started:
                raise
            await self._end(error_line(interrupted()), 1)

    async def _relay(self, send: Send) -> None:
        try:
            async with aclosing(self._events) as events:
                last = b""
                async for event in events:
                    if not self._started:
                        await self._start(event.admitted.message_id)
                    if event.HasField("done"):
                        last = event_line(event)
                        break
                    if line := event_line(event):
                        await send({"type": "http.response.body", "body": line, "more_body": True})
                        self._quiet = False
                else:
                    raise BreezeError("reply_cut", "The reply ended unfinished. Try again.")
        except Exception as failure:
            if not self._started:
                raise
            if not isinstance(failure, BreezeError):
                logger.exception("a stream failed")
            error = handled(failure) if isinstance(failure, BreezeError) else unexpected()
            ERRORS.labels(error.code).inc()
            logger.info("a stream ended in an error", extra={"code": error.code})
            last = error_line(error)
        await self._end(last, UNREAD_SECONDS)

    async def _end(self, line: bytes, seconds: float) -> None:
        self._started = False
        await self._send_within(seconds, {"type": "http.response.body", "body": line})

    async def _send_within(self, seconds: float, message: Message) -> None:
        try:
            async with asyncio.timeout(seconds):
                await self._send(message)
        except TimeoutError:
            raise ClientDisconnect from None

    async def _start(self, message_id: str) -> None:
        named = [(b"x-message-id", message_id.encode())] if message_id else []
        await self._send(
            {"type": "http.response.start", "status": 200, "headers": _HEADERS + named}
        )
        self._started = True

    async def _beat(self) -> None:
        if self._started and self._quiet:
            beat = {"type": "http.response.body", "body": HEARTBEAT, "more_body": True}
            await self._send_within(UNREAD_SECONDS, beat)
        self._quiet = True
