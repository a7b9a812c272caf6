"""Downloads what a user links to, from public addresses only."""

import asyncio
import errno
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import aiohttp
from yarl import URL

from breeze.orchestrator.fetching.addresses import Network, may_connect
from breeze.orchestrator.fetching.proxy import Proxy, pinned

FETCH_SECONDS = 10
MAX_REDIRECTS = 5
# Signed links to images are much longer than links to pages.
MAX_URL = 8192
USER_AGENT = "Mozilla/5.0 (compatible; Breeze)"
TOO_MANY_REDIRECTS = f"it redirects more than {MAX_REDIRECTS} times"


class FetchFailed(Exception):
    """The text is for the user: a clause that gives the reason and holds no address."""

    def __init__(self, reason: str, hint: str = "", status: int = 0) -> None:
        super().__init__(reason)
        self.hint, self.status = hint, status


@dataclass(frozen=True)
class Download:
    body: bytearray
    # There was more than the caller would take.
    cut: bool
    # Where it came from, after redirects, and two of its headers.
    url: str
    content_type: str
    refresh: str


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


async def read_body(response: aiohttp.ClientResponse, max_bytes: int) -> tuple[bytearray, bool]:
    """The body, and whether it was cut. The limit counts bytes after decompression."""
    body = bytearray()
    while len(body) <= max_bytes and (chunk := await response.content.read(2**16)):
        body += chunk
    cut = len(body) > max_bytes
    del body[max_bytes:]
    return body, cut


class Fetcher:
    def __init__(self, allowed_networks: Sequence[Network], proxy: Proxy | None = None) -> None:
        self._allowed = allowed_networks
        self._proxy = proxy or Proxy()
        # The check sits on the socket, where it sees what DNS really answered.
        self._direct = new_session(aiohttp.TCPConnector(socket_factory=self._open_socket))
        self._proxied = new_session()

    async def get(self, url: str, max_bytes: int, *, accept: str) -> Download:
        if len(url) > MAX_URL:
            raise FetchFailed(f"its URL is longer than {MAX_URL} characters")
        try:
            async with asyncio.timeout(FETCH_SECONDS):
                return await self._follow(URL(url.strip()), max_bytes, {"Accept": accept})
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise _failure(error) from None

    async def close(self) -> None:
        await self._direct.close()
        await self._proxied.close()

    async def _follow(self, url: URL, max_bytes: int, headers: dict[str, str]) -> Download:
        for _ in range(MAX_REDIRECTS + 1):
            if url.scheme not in ("http", "https"):
                raise FetchFailed("it leads to something other than a web address")
            async with await self._open(url, headers) as response:
                status, header = response.status, response.headers.get
                if status < 300:
                    body, cut = await read_body(response, max_bytes)
                    kind, refresh = header("Content-Type", ""), header("Refresh", "")
                    return Download(body, cut, str(url), kind, refresh)
                if status >= 400 or not (location := header("Location")):
                    raise FetchFailed(f"the site answered with status {status}", status=status)
                url = url.join(URL(location))
        raise FetchFailed(TOO_MANY_REDIRECTS)

    async def _open(self, url: URL, headers: dict[str, str]) -> aiohttp.ClientResponse:
        if not url.raw_host or not (proxy := self._proxy.to(url)):
            return await self._direct.get(url, headers=headers, allow_redirects=False)
        found = await asyncio.get_running_loop().getaddrinfo(
            url.raw_host, url.port, type=socket.SOCK_STREAM
        )
        addresses = [str(address[0]) for *_, address in sorted(found, key=lambda info: info[0])]
        for address in addresses:
            self._check(address)
        headers = headers | {"Host": str(url.host_port_subcomponent)}
        *tries, last = pinned(url, addresses[0])
        for each in tries:
            with suppress(aiohttp.ClientError):
                return await self._proxied.get(
                    each, headers=headers, proxy=proxy, allow_redirects=False
                )
        return await self._proxied.get(last, headers=headers, proxy=proxy, allow_redirects=False)

    def _open_socket(self, info: aiohttp.AddrInfoType) -> socket.socket:
        family, kind, protocol, _, address = info
        self._check(str(address[0]))
        return socket.socket(family, kind, protocol)

    def _check(self, address: str) -> None:
        if not may_connect(address, self._allowed):
            raise PermissionError(errno.EACCES, "not a public address")


def _failure(error: Exception) -> FetchFailed:
    match error:
        case TimeoutError():
            return FetchFailed("the site took too long")
        case aiohttp.ClientProxyConnectionError() | aiohttp.ClientHttpProxyError():
            hint = "The proxy in WEB_PROXY is down, or refused this site."
            return FetchFailed("the site could not be reached", hint)
        case aiohttp.ClientSSLError():
            return FetchFailed("the site's certificate or encryption is not valid")
        case OSError(errno=errno.EACCES):
            hint = "FETCH_ALLOWED_NETWORKS allows private networks."
            return FetchFailed("it leads to an address that is not public", hint)
        case aiohttp.ClientConnectorError() | socket.gaierror():
            return FetchFailed("the site could not be reached")
        case ValueError():
            return FetchFailed("its URL is not valid")
        case _:
            return FetchFailed("the site's answer was broken")
