"""Sends a reply's events as a response that ends in exactly one `done` or one error."""

import asyncio
import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Protocol

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from breeze.common.errors import BreezeError, handled, interrupted, unexpected
from breeze.common.metrics import ERRORS
from breeze.v1.chat_pb2 import Event

logger = logging.getLogger(__name__)

# Silence is noticed within two of these.
HEARTBEAT_SECONDS = 4


class Format(Protocol):
    """How the events of one reply are written."""

    media_type: str
    heartbeat: bytes

    def text(self, text: str) -> bytes: ...
    def event(self, event: Event) -> bytes:
        """Any other event. One that is not shown gives no bytes."""

    def error(self, error: BreezeError) -> bytes: ...


class EventStream(Response):
    """A failure before the first event is raised, and so becomes an HTTP refusal."""

    def __init__(self, events: AsyncGenerator[Event], written: Format) -> None:
        self._events, self._format = events, written
        self._quiet = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with aclosing(self._events):
            first = await anext(self._events)
            headers = [
                (b"content-type", self._format.media_type.encode()),
                (b"cache-control", b"no-cache, no-transform"),
                (b"x-accel-buffering", b"no"),
            ]
            if message_id := first.admitted.message_id:
                headers.append((b"x-message-id", message_id.encode()))
            await send({"type": "http.response.start", "status": 200, "headers": headers})
            beating = asyncio.create_task(self._beat(send))
            try:
                last = await self._relay(send)
            except asyncio.CancelledError:
                # Either the client has gone, or the gateway stops and its grace period is over.
                with suppress(TimeoutError):
                    async with asyncio.timeout(1):
                        last = self._format.error(interrupted())
                        await send({"type": "http.response.body", "body": last})
                raise
            finally:
                beating.cancel()
        await send({"type": "http.response.body", "body": last})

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
                await send({"type": "http.response.body", "body": line, "more_body": True})
                self._quiet = False
            error = BreezeError("reply_cut", "The reply ended unfinished. Try again.")
        except BreezeError as failure:
            error = handled(failure)
        except Exception:
            logger.exception("a stream failed")
            error = unexpected()
        ERRORS.labels(error.code).inc()
        logger.info("a stream ended in an error", extra={"code": error.code})
        return written.error(error)

    async def _beat(self, send: Send) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            if self._quiet:
                beat = self._format.heartbeat
                await send({"type": "http.response.body", "body": beat, "more_body": True})
            self._quiet = True
