"""Asks a model what a turn needs before it is answered, and reads what the model decided."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

MAX_QUERIES = 3
MAX_URLS = 3
MAX_QUERY_CHARACTERS = 200

_MESSAGE_BYTES = 2000
_HISTORY_BYTES = 1500
_HISTORY_MESSAGES = 4

Json = dict[str, Any]


@dataclass(frozen=True)
class Offer:
    """What this turn can use. `urls` are those that the user wrote."""

    search: bool
    urls: list[str]
    widget: bool

    def __bool__(self) -> bool:
        return self.search or bool(self.urls) or self.widget


@dataclass(frozen=True)
class Decision:
    queries: list[str] = field(default_factory=list)
    urls: list[str] = field(default_factory=list)
    widget: bool = False


@dataclass(frozen=True)
class _Tool:
    name: str
    when: str
    argument: str | None = None

    def rule(self) -> str:
        argument = f'the argument "{self.argument}"' if self.argument else "no arguments"
        return f"Call {self.name}, with {argument}, if {self.when}."

    def definition(self) -> Json:
        fields = {self.argument: {"type": "string"}} if self.argument else {}
        parameters = {"type": "object", "properties": fields, "required": list(fields)}
        function = {"name": self.name, "description": f"Use if {self.when}."}
        return {"type": "function", "function": {**function, "parameters": parameters}}


_SEARCH = _Tool(
    "web_search", "the answer needs recent or live facts, or the user asks for a search", "query"
)
_FETCH = _Tool("fetch_url", "the answer needs the page at a URL that the user wrote", "url")
_WIDGET = _Tool("show_widget", "the user wants a chart, a table, a comparison or a dashboard")


@dataclass(frozen=True)
class _Kind:
    name: str
    search: bool = False
    widget: bool = False


# A small model gives one answer to every yes-or-no question, but it can sort requests into kinds.
_KINDS = (
    _Kind("chat"),
    _Kind("knowledge"),
    _Kind("writing"),
    _Kind("current events", search=True),
    _Kind("web search", search=True),
    _Kind("chart or table", widget=True),
    _Kind("live data chart", search=True, widget=True),
)


def _clipped(text: str, size: int) -> str:
    """Keeps both ends, since the request may stand before or after a pasted text."""
    data = (text if len(text) <= 2 * size else text[:size] + text[-size:]).encode()
    if len(data) <= size:
        return text
    half = (size - 5) // 2
    return f"{data[:half].decode(errors='ignore')} … {data[-half:].decode(errors='ignore')}"


def tool_request(
    offer: Offer, message: str, history: Sequence[tuple[str, str]], today: date
) -> Json:
    """For a model that does not answer the turn. What seldom changes comes first, for its cache."""
    offered = ((_SEARCH, offer.search), (_WIDGET, offer.widget), (_FETCH, offer.urls))
    tools = [tool for tool, usable in offered if usable]
    # Some templates garble the definitions, so the prompt describes the tools too.
    rules = [
        "Do not answer the user. Call the tools that the answer to the last message needs.",
        *(tool.rule() for tool in tools),
        *(["A query is a few keywords that make sense without the conversation."] * offer.search),
        "Chat, writing, code, maths and well-known facts need no tool: then say only NONE.",
        f"Today is {today.isoformat()}.",
    ]
    recent = [
        {"role": role, "content": _clipped(content, _HISTORY_BYTES // _HISTORY_MESSAGES)}
        for role, content in history[-_HISTORY_MESSAGES:]
        if content and not content.isspace()
    ]
    return {
        "messages": [
            {"role": "system", "content": "\n".join(rules)},
            *recent,
            {"role": "user", "content": _clipped(message, _MESSAGE_BYTES)},
        ],
        "tools": [tool.definition() for tool in tools],
        "temperature": 0,
    }


def schema_request(offer: Offer, prefix: list[Json], message: str) -> Json:
    """For the model that also answers: its cache of `prefix` and `message` serves both requests."""
    kinds = [k for k in _KINDS if k.search <= offer.search and k.widget <= offer.widget]
    read: Json = {"read": {"type": "boolean"}} if offer.urls else {}
    schema = _object({"kind": {"enum": [kind.name for kind in kinds if not kind.search]}, **read})
    # The schema is not shown to the model, so the instruction names every choice.
    names = ", ".join(f'"{kind.name}"' for kind in kinds)
    instruction = (
        "Do not answer yet. Which kind of request is that? "
        f'Reply as {{"kind": ...}} with one of: {names}.'
    )
    if offer.urls:
        instruction += ' Add "read": whether the answer needs the linked page.'
    if offer.search:
        instruction += ' For the web, add a "query" of keywords.'
        # Only a search pays for the tokens of a query.
        searches = {"enum": [kind.name for kind in kinds if kind.search]}
        query = {"type": "string", "minLength": 1, "maxLength": MAX_QUERY_CHARACTERS}
        schema = {"anyOf": [schema, _object({"kind": searches, **read, "query": query})]}
    return {
        "messages": [*prefix, {"role": "user", "content": f"{message}\n\n---\n{instruction}"}],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "decision", "schema": schema},
        },
        "temperature": 0,
    }


def _object(fields: Json) -> Json:
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }


def read_decision(offer: Offer, reply_message: Json) -> Decision:
    """Whatever is malformed, repeated or was not offered is left out."""
    queries: dict[str, str] = {}
    urls: list[str] = []
    widget = False
    for name, arguments in _calls(offer, reply_message):
        if name == _SEARCH.name and offer.search:
            if query := _query(_text(arguments, "query")):
                queries.setdefault(query.casefold(), query)
        elif name == _FETCH.name:
            wanted = _bare(_text(arguments, "url"))
            urls += [url for url in offer.urls if _bare(url) == wanted]
        elif name == _WIDGET.name:
            widget = offer.widget
    return Decision(
        list(queries.values())[:MAX_QUERIES], list(dict.fromkeys(urls))[:MAX_URLS], widget
    )


def _calls(offer: Offer, reply: object) -> Iterator[tuple[object, Json]]:
    message = _fields(reply)
    calls = message.get("tool_calls")
    for call in calls if isinstance(calls, list) else ():
        function = _fields(_fields(call).get("function"))
        yield function.get("name"), _fields(function.get("arguments"))
    decided = _fields(message.get("content"))
    kind = next((kind for kind in _KINDS if kind.name == decided.get("kind")), _KINDS[0])
    if kind.search:
        yield _SEARCH.name, decided
    if decided.get("read") is True:
        yield from ((_FETCH.name, {"url": url}) for url in offer.urls[:MAX_URLS])
    if kind.widget:
        yield _WIDGET.name, {}


def _fields(value: object) -> Json:
    """`value` as an object, be it one or the JSON of one; else empty."""
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return {}
    return value if isinstance(value, dict) else {}


def _text(arguments: Json, key: str) -> str:
    value = arguments.get(key)
    if isinstance(value, dict):
        # Small models echo the definition: {"type": "string", "value": "the text"}.
        value = value.get("value")
    return value if isinstance(value, str) else ""


def _query(text: str) -> str:
    words = " ".join(text.split())[:MAX_QUERY_CHARACTERS]
    # Not str.isprintable, which would drop the joiners of Persian and Indic words.
    return "".join(c for c in words if c >= " " and not "\ud800" <= c <= "\udfff").strip()


def _bare(url: str) -> str:
    """Models drop a URL's scheme, fragment or last slash when they copy it."""
    return url.strip().lower().split("://", 1)[-1].partition("#")[0].rstrip("/")
