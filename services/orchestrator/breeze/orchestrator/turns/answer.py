"""Relays one streamed model call into a reply."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import aiohttp

from breeze.common.errors import BreezeError, Unavailable
from breeze.orchestrator.chat.reply import Reply
from breeze.orchestrator.filters.reasoning import ReasoningSplitter
from breeze.orchestrator.filters.remote_images import ImageGuard
from breeze.orchestrator.filters.widgets.stream import WidgetFilter
from breeze.orchestrator.servers.chunks import ChunkReader
from breeze.orchestrator.servers.completions import SILENCE_SECONDS, ModelClient
from breeze.orchestrator.servers.pacer import Pacer

# Once tokens flow, a pause this long means that the model hangs.
STALL_SECONDS = 120


class _Filters:
    """What a model's output passes through on its way into the reply."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply
        self.splitter = ReasoningSplitter()
        self.widgets = WidgetFilter()
        self.guards = (ImageGuard(), ImageGuard()) if reply.done.sources else None

    def feed(self, reasoning: str, content: str) -> None:
        thought, text = self.splitter.feed(content)
        self._add(reasoning + thought, self.widgets.feed(text))

    def finish(self) -> None:
        thought, text = self.splitter.finish()
        self._add(thought, self.widgets.feed(text) + self.widgets.finish())
        if self.guards:
            self.reply.add(self.guards[0].finish(), self.guards[1].finish())
        self.reply.done.warnings.extend(self.widgets.warnings)

    def _add(self, reasoning: str, text: str) -> None:
        if self.guards:
            reasoning, text = self.guards[0].feed(reasoning), self.guards[1].feed(text)
        self.reply.add(reasoning, text)


async def stream_answer(
    client: ModelClient,
    body: dict[str, Any],
    reply: Reply,
    pacer: Pacer,
    on_first_token: Callable[[], None],
) -> None:
    """Returns only if the reply is whole and has text."""
    chunks, filters = ChunkReader(), _Filters(reply)
    try:
        async with asyncio.timeout(SILENCE_SECONDS) as deadline, client.open(body) as response:
            # In a task of its own, since every wake-up resumes all the coroutines of its task.
            await asyncio.create_task(
                _relay(response, chunks, filters, pacer, deadline, on_first_token)
            )
    except TimeoutError:
        raise Unavailable("model_timeout", "The model stopped answering. Try again.") from None
    finally:
        filters.finish()
    _conclude(reply, chunks)


async def _relay(
    response: aiohttp.ClientResponse,
    chunks: ChunkReader,
    filters: _Filters,
    pacer: Pacer,
    deadline: asyncio.Timeout,
    on_first_token: Callable[[], None],
) -> None:
    clock, read, reply = asyncio.get_running_loop().time, response.content.readany, filters.reply
    link, renew_at = response.connection, 0.0
    # Whether the reply is whole shows in its finish reason.
    with pacer.stream(link.transport if link else None) as rest, suppress(aiohttp.ClientError):
        while data := await read():
            reasoning, content = chunks.feed(data)
            if not (reasoning or content):
                continue
            filters.feed(reasoning, content)
            # Moving the deadline for every token would cost more than relaying it.
            if (now := clock()) > renew_at:
                if not renew_at:
                    on_first_token()
                renew_at = now + 10
                deadline.reschedule(now + STALL_SECONDS)
            if (reply.text or reply.reasoning) and not chunks.finish_reason and response.connection:
                rest()


def _conclude(reply: Reply, chunks: ChunkReader) -> None:
    reason = chunks.finish_reason
    if reason not in ("stop", "length"):
        raise Unavailable(
            "reply_cut", "The model stopped before the reply was complete. Try again."
        )
    if not reply.text.strip():
        if reply.reasoning and reason == "length":
            raise BreezeError(
                "reasoning_exhausted",
                "The model spent its whole budget on reasoning and wrote no answer. "
                "Turn thinking off, or ask a narrower question.",
            )
        raise BreezeError("empty_reply", "The model wrote no answer. Try again, or rephrase.")
    reply.done.finish_reason = reason
    reply.done.usage.CopyFrom(chunks.usage)
    if reason == "length":
        reply.warn("length_limit", "The reply was cut at the length limit. Ask to continue.")
