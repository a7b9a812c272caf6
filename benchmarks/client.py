"""An HTTP client that costs very little, since it shares the machine with what is measured."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, cast

import httptools

from benchmarks import tokens


def request(method: str, path: str, headers: Mapping[str, str], body: object = None) -> bytes:
    content = b"" if body is None else json.dumps(body).encode()
    lines = [
        f"{method} {path} HTTP/1.1",
        "Host: 127.0.0.1",
        "Content-Type: application/json",
        f"Content-Length: {len(content)}",
        *(f"{name}: {value}" for name, value in headers.items()),
    ]
    return "\r\n".join(lines).encode() + b"\r\n\r\n" + content


@dataclass
class Exchange:
    """One request and its answer. Times are `time.monotonic()`."""

    sent: float = field(default_factory=time.monotonic)
    first_token: float | None = None
    ended: float | None = None
    status: int = 0
    tokens: int = 0
    longest_wait: float = 0
    headers: dict[bytes, bytes] = field(default_factory=dict)
    pieces: list[bytes] = field(default_factory=list)
    last_piece: bytes = b""

    @property
    def wait(self) -> float:
        """Seconds to the first token, or so far without one."""
        return (self.first_token or time.monotonic()) - self.sent

    @property
    def body(self) -> bytes:
        return b"".join(self.pieces)

    def json(self) -> Any:
        return json.loads(self.body)

    @property
    def last_event(self) -> dict[str, Any]:
        return json.loads(self.last_piece.splitlines()[-1])

    @property
    def error_code(self) -> str:
        """/v1 has OpenAI's shape."""
        return self.last_event.get("code") or self.last_event["error"]["code"]

    @property
    def failed(self) -> bool:
        return self.status >= 300 or b'"type":"error"' in self.last_piece


class Connection(asyncio.Protocol):
    """Keeps alive. Counts the stand-in's stamped tokens, and keeps the rest of an answer."""

    def __init__(self) -> None:
        self._parser = httptools.HttpResponseParser(self)
        self.data_received = self._parser.feed_data
        self._answered: asyncio.Future[None] | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        if self._answered and not self._answered.done():
            self._answered.set_exception(ConnectionError("closed before the answer ended"))

    async def send(
        self, data: bytes, exchange: Exchange | None = None, *, abandon: bool = False
    ) -> Exchange:
        """Returns at the end of the answer or, with `abandon`, at its first token."""
        self._exchange, self._abandon = exchange or Exchange(), abandon
        self._answered = asyncio.get_running_loop().create_future()
        self._transport.write(data)
        await self._answered
        return self._exchange

    def on_header(self, name: bytes, value: bytes) -> None:
        self._exchange.headers[name.lower()] = value

    def on_headers_complete(self) -> None:
        self._exchange.status = self._parser.get_status_code()

    def on_body(self, piece: bytes) -> None:
        exchange = self._exchange
        exchange.last_piece = piece
        if count := piece.count(tokens.MARK):
            now = time.monotonic()
            exchange.tokens += count
            exchange.longest_wait = max(exchange.longest_wait, tokens.age(piece, now))
            if exchange.first_token is None:
                exchange.first_token = now
                if self._abandon:
                    self.on_message_complete()
        else:
            exchange.pieces.append(piece)

    def on_message_complete(self) -> None:
        self._exchange.ended = time.monotonic()
        if self._answered and not self._answered.done():
            self._answered.set_result(None)


@asynccontextmanager
async def connect(port: int) -> AsyncIterator[Connection]:
    loop = asyncio.get_running_loop()
    transport, connection = await loop.create_connection(Connection, "127.0.0.1", port)
    try:
        yield connection
    finally:
        transport.abort()
