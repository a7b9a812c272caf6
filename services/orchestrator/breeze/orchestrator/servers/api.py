"""Short JSON calls to the routes that a model server has beside its completions."""

from typing import TypeVar

import aiohttp
import msgspec

from breeze.orchestrator.endpoint import Endpoint
from breeze.orchestrator.servers.refusals import refusal, unreachable

T = TypeVar("T")

# A CPU can take this long over a load or a full window, behind other turns, before it answers.
SILENCE_SECONDS = 900


class Version(msgspec.Struct):
    version: str


class Api:
    """A route is a whole URL, or a path from the server's root. With a body, it is a POST."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._root = endpoint.root
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(keepalive_timeout=4),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers=endpoint.headers,
        )

    async def call(
        self, route: str, answer: type[T], body: object = None, seconds: float = 10
    ) -> T:
        status, data = await self.send(route, body, seconds)
        if status != 200:
            if status == 404 and body is None:
                raise unreachable()
            raise refusal(status, data.decode(errors="replace"))
        try:
            return msgspec.json.decode(data, type=answer)
        except ValueError:
            raise unreachable() from None

    async def offered(self, route: str, answer: type[T], body: object = None) -> T | None:
        """None if the server does not have this route, or does not take this request."""
        status, data = await self.send(route, body, 30)
        if status in (429, 502, 503, 504):
            raise refusal(status, data.decode(errors="replace"))
        try:
            return msgspec.json.decode(data, type=answer) if status == 200 else None
        except ValueError:
            return None

    async def send(self, route: str, body: object = None, seconds: float = 10) -> tuple[int, bytes]:
        try:
            async with self._session.request(
                "GET" if body is None else "POST",
                self._root + route if route.startswith("/") else route,
                json=body,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(total=seconds, sock_connect=5),
            ) as response:
                return response.status, await response.read()
        except (aiohttp.ClientError, TimeoutError):
            raise unreachable() from None

    async def close(self) -> None:
        await self._session.close()
