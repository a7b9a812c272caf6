"""Reads a whole reply, and times its first token, over HTTP or gRPC."""

import json
import time
from collections.abc import AsyncIterable, AsyncIterator
from dataclasses import dataclass
from typing import Any

import aiohttp

from tests.fakes.client import KEY

Json = dict[str, Any]
# Text, or at the end the tokens in the prompt.
Pieces = AsyncIterator[str | int]


@dataclass
class Reply:
    wait: float = 0
    seconds: float = 0
    text: str = ""
    prompt_tokens: int = 0


def open_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(total=900),
        read_bufsize=2**22,
    )


async def read(pieces: Pieces) -> Reply:
    reply, start, texts = Reply(), time.monotonic(), []
    async for piece in pieces:
        if isinstance(piece, int):
            reply.prompt_tokens = piece
        elif piece:
            if not texts:
                reply.wait = time.monotonic() - start
            texts.append(piece)
    if not texts:
        raise RuntimeError("The reply has no text.")
    reply.seconds, reply.text = time.monotonic() - start, "".join(texts)
    return reply


async def over_http(
    session: aiohttp.ClientSession, port: int, body: Json, user: str = "ada"
) -> Pieces:
    url, headers = f"http://127.0.0.1:{port}/completion", {"X-API-Key": KEY, "X-User-Id": user}
    async with session.post(url, json=body, headers=headers) as response:
        async for line in response.content:
            event = json.loads(line)
            if event.get("type", "error") == "error":
                raise RuntimeError(event)
            done = event["type"] == "done"
            yield event["usage"]["prompt_tokens"] if done else event["content"]


async def over_grpc(call: AsyncIterable[Any]) -> Pieces:
    async for response in call:
        event = response.event
        yield event.done.usage.prompt_tokens if event.HasField("done") else event.text
