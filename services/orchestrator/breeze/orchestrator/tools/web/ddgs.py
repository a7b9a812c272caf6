"""Search through the `ddgs` library, which blocks. Only workers import this."""

from ddgs import DDGS
from ddgs.exceptions import DDGSException

from breeze.common.workers.child import JobFailed


def search(query: bytes, max_results: int, proxy: str | None) -> list[dict[str, object]]:
    try:
        found = DDGS(proxy=proxy, timeout=4).text(query.decode(), max_results=max_results)
    except DDGSException:
        # The library does not tell being throttled from finding nothing.
        raise JobFailed("got no results from any engine") from None
    return [
        {"title": item.get("title"), "url": item.get("href"), "content": item.get("body")}
        for item in found
    ]
