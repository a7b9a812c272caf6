"""The pages of earlier turns that may be read again."""

from collections.abc import Sequence

from breeze.orchestrator.chat.message import Message
from breeze.orchestrator.tools.deciding.offer import Link
from breeze.orchestrator.tools.web.urls import is_web_url, page_key, user_urls

MAX_LINKS = 8
MAX_TITLE = 60
# Looking for URLs takes time, so it stops after this much of what the user wrote.
MAX_SCANNED = 200_000


def earlier_links(history: Sequence[Message], message: str) -> list[Link]:
    """Those that `message` names by their site, then the latest. Never one that a model wrote."""
    links: dict[str, Link] = {}
    room = MAX_SCANNED
    for earlier in reversed(history):
        found = [Link(s.url, s.title[:MAX_TITLE]) for s in earlier.sources if is_web_url(s.url)]
        if earlier.role == "user" and room > 0 and "://" in earlier.content:
            room -= len(earlier.content)
            found += map(Link, user_urls(earlier.content))
        for link in found:
            links.setdefault(page_key(link.url), link)
    said = message[:MAX_SCANNED].lower()
    named_first = sorted(links, key=lambda key: key.partition(":")[0] not in said)
    return [links[key] for key in named_first[:MAX_LINKS]]
