"""The forward proxy, and how to ask it for a page without losing the address check."""

from collections.abc import Sequence
from dataclasses import dataclass

from yarl import URL


@dataclass(frozen=True)
class Proxy:
    url: str | None = None
    # Hosts that are reached directly, each with its subdomains.
    bypass: Sequence[str] = ()

    def to(self, url: URL) -> str | None:
        host = f".{url.host}".lower()
        direct = any(host.endswith("." + name.lstrip("*.")) for name in self.bypass)
        return None if direct else self.url


def pinned(url: URL, address: str) -> list[URL]:
    """What to ask a proxy for, in order, once `address` has passed as that of the URL's host.

    The proxy looks a name up again, and may be given a private address. With TLS that host would
    lack the name's certificate; without it, only asking for the address itself is safe. But many
    proxies then drop the site's name, so TLS is tried first, as browsers do.
    """
    if url.scheme == "https":
        return [url]
    by_address = url.with_host(address)
    if url.is_default_port() and by_address != url:
        return [url.with_port(None).with_scheme("https"), by_address]
    return [by_address]
