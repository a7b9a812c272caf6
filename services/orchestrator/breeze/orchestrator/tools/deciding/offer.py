"""What a model may choose from, and what it chose. Its reply is untrusted."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from breeze.orchestrator.servers.protocol import Json
from breeze.orchestrator.tools.tool import Tool

SEARCH, FETCH, WIDGET = "web_search", "fetch_url", "show_widget"

MAX_QUERIES = 3
MAX_URLS = 3
MAX_CALLS = 5
MAX_QUERY_CHARACTERS = 200


class Link(NamedTuple):
    url: str
    title: str = ""


class Call(NamedTuple):
    name: str
    arguments: Json


@dataclass(frozen=True)
class Offer:
    search: bool = False
    # Those of the newest message.
    urls: Sequence[str] = ()
    widget: bool = False
    # What the user wrote, or a search gave, in earlier turns.
    links: Sequence[Link] = ()
    # MCP and table tools, the likeliest first.
    tools: Sequence[Tool] = ()
    # Tools have run, and the model sees their results.
    later: bool = False

    def __bool__(self) -> bool:
        return any((self.search, self.urls, self.widget, self.links, self.tools))

    @property
    def readable(self) -> list[str]:
        return [*self.urls, *(link.url for link in self.links)]


@dataclass(frozen=True)
class Decision:
    queries: list[str] = field(default_factory=list)
    urls: list[str] = field(default_factory=list)
    widget: bool = False
    calls: list[Call] = field(default_factory=list)


def accepted(offer: Offer, asked: Iterable[Call]) -> Decision:
    """Whatever is malformed, repeated or was not offered is left out."""
    queries: dict[str, str] = {}
    urls: dict[str, None] = {}
    calls: list[Call] = []
    widget = False
    for call in asked:
        if call.name == SEARCH and offer.search:
            if query := as_query(_text(call.arguments, "query")):
                queries.setdefault(query.casefold(), query)
        elif call.name == FETCH:
            wanted = _bare(_text(call.arguments, "url"))
            urls |= {url: None for url in offer.readable if _bare(url) == wanted}
        elif call.name == WIDGET:
            widget = offer.widget
        elif call not in calls and any(tool.name == call.name for tool in offer.tools):
            calls.append(call)
    return Decision(
        list(queries.values())[:MAX_QUERIES], list(urls)[:MAX_URLS], widget, calls[:MAX_CALLS]
    )


def fields(value: object) -> Json | None:
    """`value` as an object, be it one or the JSON of one."""
    try:
        found = json.loads(value) if isinstance(value, str) else value
        # Python reads NaN and halves of surrogate pairs, which cannot be sent on.
        json.dumps(found, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


def as_query(text: str) -> str:
    words = " ".join(text.split())[:MAX_QUERY_CHARACTERS]
    # Not str.isprintable, which would drop the joiners of Persian and Indic words.
    return "".join(character for character in words if character >= " ").strip()


def _text(arguments: Json, key: str) -> str:
    value = arguments.get(key)
    if isinstance(value, dict):
        # Small models echo the definition: {"type": "string", "value": "the text"}.
        value = value.get("value")
    return value if isinstance(value, str) else ""


def _bare(url: str) -> str:
    """Models drop a URL's scheme, fragment or last slash when they copy it."""
    return url.strip().lower().split("://", 1)[-1].partition("#")[0].rstrip("/")
