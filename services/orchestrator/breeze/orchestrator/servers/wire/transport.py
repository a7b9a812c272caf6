"""The openai SDK's transport, and its pool of connections.

Unlike the SDK's own, it can pace a stream, uses no proxy, and sends none of the headers that the
SDK takes from OPENAI_* variables.
"""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Callable
from functools import partial

import aiohappyeyeballs
import httpx2

from breeze.orchestrator.endpoint import Endpoint
from breeze.orchestrator.servers.wire.connection import Connection, Next
from breeze.orchestrator.servers.wire.pacer import Pacer

CONNECT_SECONDS = 5
# Less than the five seconds after which llama-server and vLLM close an idle connection.
IDLE_SECONDS = 4
ATTEMPTS = 4


class Body(httpx2.AsyncByteStream):
    def __init__(self, connection: Connection, pacer: Pacer, release: Callable[[], None]) -> None:
        self._connection, self._pacer, self._release = connection, pacer, release

    async def __aiter__(self) -> AsyncIterator[bytes]:
        pieces: list[bytes] = []

        def take(data: bytes) -> Next:
            pieces.append(data)
            return Next.AT_ONCE

        await self.pour(take)
        yield b"".join(pieces)

    async def pour(self, take: Callable[[bytes], Next]) -> None:
        await self._connection.pour(take, self._pacer)

    async def aclose(self) -> None:
        self._release()


class Transport(httpx2.AsyncBaseTransport):
    def __init__(self, endpoint: Endpoint) -> None:
        self._url = url = httpx2.URL(endpoint.url)
        self._tls = ssl.create_default_context() if url.scheme == "https" else None
        headers = {
            "Host": url.netloc.decode(),
            "User-Agent": "Breeze",
            "Content-Type": "application/json",
            "Accept-Encoding": "identity",
        } | endpoint.headers
        self._headers = "".join(f"{name}: {value}\r\n" for name, value in headers.items()).encode()
        self._pacer = Pacer()
        self._idle: dict[Connection, asyncio.TimerHandle] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        facts = request.url.raw_path, self._headers, len(request.content)
        head = b"POST %b HTTP/1.1\r\n%bContent-Length: %d\r\n\r\n" % facts
        # llama-server closes a connection just after a stream, when it may be in use again.
        for _ in range(ATTEMPTS):
            connection = self._take_idle() or await self._connect()
            try:
                status = await connection.send(head, request.content)
            except BaseException:
                connection.close()
                raise
            if status:
                body = Body(connection, self._pacer, partial(self._release, connection))
                return httpx2.Response(status, stream=body, extensions={"body": body})
        raise httpx2.RemoteProtocolError("The server closed the connection.")

    async def aclose(self) -> None:
        while connection := self._take_idle():
            connection.close()

    async def _connect(self) -> Connection:
        loop, host = asyncio.get_running_loop(), self._url.raw_host.decode()
        port = self._url.port or (443 if self._tls else 80)
        name = host if self._tls else None
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                found = await loop.getaddrinfo(host, port, type=socket.SOCK_STREAM)
                opened = await aiohappyeyeballs.start_connection(found, happy_eyeballs_delay=0.25)
                _, connection = await loop.create_connection(
                    Connection, sock=opened, ssl=self._tls, server_hostname=name
                )
        except OSError as error:
            raise httpx2.ConnectError("The server cannot be reached.") from error
        return connection

    def _take_idle(self) -> Connection | None:
        while self._idle:
            connection, timer = self._idle.popitem()
            timer.cancel()
            if connection.reusable:
                return connection
        return None

    def _release(self, connection: Connection) -> None:
        """Closes a connection whose answer is unfinished, which stops the model."""

        def expire() -> None:
            self._idle.pop(connection, None)
            connection.close()

        if connection.reusable:
            self._idle[connection] = asyncio.get_running_loop().call_later(IDLE_SECONDS, expire)
        else:
            connection.close()
