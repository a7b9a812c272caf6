"""The openai SDK's way to the network. Only this file and the pacer see the socket.

Unlike the SDK's own aiohttp transport, it can pace a stream, uses no proxy, and sends none of the
headers that the SDK takes from OPENAI_* variables.
"""

import asyncio
import io
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress
from enum import Enum, auto

import aiohttp
import httpx2

from breeze.orchestrator.servers.pacer import Pacer

# How long the end of a body may follow its last event, for the connection to be used again.
END_SECONDS = 0.02


class Next(Enum):
    """When the reader of a stream wants more."""

    AT_ONCE = auto()
    PACED = auto()
    NEVER = auto()


class Body(httpx2.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse, pacer: Pacer) -> None:
        self._response, self._pacer = response, pacer

    async def __aiter__(self) -> AsyncIterator[bytes]:
        yield await self._response.read()

    async def pour(self, take: Callable[[bytes], Next]) -> None:
        """A connection that breaks only ends the stream: `take` knows whether it was whole."""
        response = self._response
        link, read = response.connection, response.content.readany
        with self._pacer.stream(link and link.transport) as rest, suppress(aiohttp.ClientError):
            while (data := await read()) and (wanted := take(data)) is not Next.NEVER:
                if wanted is Next.PACED and response.connection:
                    rest()
            if response.connection:
                with suppress(TimeoutError):
                    await asyncio.wait_for(read(), END_SECONDS)

    async def aclose(self) -> None:
        """Closes a connection whose answer is unfinished, which stops the model."""
        self._response.close()


class Transport(httpx2.AsyncBaseTransport):
    def __init__(self, login: Mapping[str, str]) -> None:
        headers = {"Content-Type": "application/json", "Accept-Encoding": "identity", **login}
        self._pacer = Pacer()
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers=headers,
            timeout=aiohttp.ClientTimeout(sock_connect=5),
        )

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        response = await self._post(str(request.url), request.content)
        body = Body(response, self._pacer)
        return httpx2.Response(response.status, stream=body, extensions={"body": body})

    async def _post(self, url: str, content: bytes, retries: int = 3) -> aiohttp.ClientResponse:
        # aiohttp wants a large body as a file, which it writes in pieces.
        sent = content if len(content) < 2**20 else io.BytesIO(content)
        try:
            return await self._session.post(url, data=sent, allow_redirects=False)
        except (
            aiohttp.ServerDisconnectedError,
            aiohttp.ClientOSError,
            ConnectionResetError,
        ) as error:
            # llama-server closes a connection just after a stream, when it may be in use again.
            if not retries or isinstance(error, aiohttp.ClientConnectorError):
                raise
        return await self._post(url, content, retries - 1)

    async def aclose(self) -> None:
        await self._session.close()
