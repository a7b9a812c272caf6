"""Downloads what a user links to, from public addresses only."""

import errno
import socket
from collections.abc import Sequence
from dataclasses import dataclass

import aiohttp

from breeze.common.worker_pool import WorkerPool
from breeze.orchestrator.tools.web.addresses import Network, may_connect

FETCH_SECONDS = 10
MAX_REDIRECTS = 5
# Signed links to images are much longer than links to pages.
MAX_URL = 8192
USER_AGENT = "Mozilla/5.0 (compatible; Breeze)"


class FetchFailed(Exception):
    """The text is for the user: a clause that gives the reason and holds no address."""


@dataclass(frozen=True)
class Download:
    body: bytearray
    # There was more than the caller would take.
    cut: bool
    media_type: str
    charset: str | None


def new_session(connector: aiohttp.TCPConnector | None = None) -> aiohttp.ClientSession:
    # All users share a session, so it must keep no cookies.
    return aiohttp.ClientSession(
        connector=connector,
        cookie_jar=aiohttp.DummyCookieJar(),
        headers={"User-Agent": USER_AGENT},
        timeout=aiohttp.ClientTimeout(total=FETCH_SECONDS),
        # Sites send long Content-Security-Policy headers.
        max_field_size=2**16,
    )


async def read_body(response: aiohttp.ClientResponse, max_bytes: int) -> Download:
    """The limit counts bytes after decompression."""
    body = bytearray()
    while len(body) <= max_bytes and (chunk := await response.content.read(2**16)):
        body += chunk
    cut = len(body) > max_bytes
    del body[max_bytes:]
    return Download(body, cut, response.content_type, response.charset)


class Fetcher:
    def __init__(self, allowed_networks: Sequence[Network]) -> None:
        self._allowed = allowed_networks
        # The check sits on the socket, where it sees every redirect and what DNS really answered.
        self._session = new_session(aiohttp.TCPConnector(socket_factory=self._open_socket))
        # Pages and images share these, which bounds the memory of all decoding together.
        self.workers = WorkerPool(2)

    async def get(self, url: str, max_bytes: int, *, accept: str) -> Download:
        if len(url) > MAX_URL:
            raise FetchFailed(f"its URL is longer than {MAX_URL} characters")
        try:
            async with self._session.get(
                url.strip(), headers={"Accept": accept}, max_redirects=MAX_REDIRECTS + 1
            ) as response:
                if response.status >= 300:
                    raise FetchFailed(f"the site answered with status {response.status}")
                return await read_body(response, max_bytes)
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise FetchFailed(_reason(error)) from None

    async def close(self) -> None:
        await self._session.close()
        await self.workers.close()

    def _open_socket(self, info: aiohttp.AddrInfoType) -> socket.socket:
        family, kind, protocol, _, address = info
        if not may_connect(str(address[0]), self._allowed):
            raise PermissionError(errno.EACCES, "not a public address")
        return socket.socket(family, kind, protocol)


def _reason(error: Exception) -> str:
    match error:
        case TimeoutError():
            return "the site took too long"
        case aiohttp.TooManyRedirects():
            return f"it redirects more than {MAX_REDIRECTS} times"
        case aiohttp.RedirectClientError():
            return "it redirects to something other than a web address"
        case aiohttp.ClientSSLError():
            return "the site's certificate or encryption is not valid"
        case aiohttp.ClientConnectorError(errno=errno.EACCES):
            return "it leads to an address that is neither public nor in FETCH_ALLOWED_NETWORKS"
        case aiohttp.ClientConnectorError():
            return "the site could not be reached"
        case ValueError():
            return "its URL is not valid"
        case _:
            return "the site's answer was broken"
