"""The fields of a turn, stored or not, and the replica that they need."""

import asyncio
from collections.abc import Iterable
from itertools import dropwhile, takewhile
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from breeze.common.errors import InvalidInput
from breeze.common.history import cut_history
from breeze.common.limits import MAX_HISTORY_MESSAGES, MAX_IMAGES
from breeze.common.roles import answer_role
from breeze.gateway.http.callers import SESSION_ID
from breeze.gateway.http.operations import Call, doc
from breeze.gateway.replicas.routing import Need, conversation_key
from breeze.gateway.routes import footer
from breeze.v1 import chat_pb2

# To measure a longer history would hold up every stream.
THREAD_CHARACTERS = 1_000_000

Count = Annotated[int, Meta(ge=1, le=2**31 - 1)]
Images = Annotated[list[str], doc("Bare base64, data URLs or http(s) URLs.", maxItems=MAX_IMAGES)]


class EarlierSource(Struct):
    title: str | None = None
    url: str | None = None


class HistoryMessage(Struct):
    role: Annotated[str, doc("user or assistant; at the start also system.")] | None = None
    content: str | None = None
    sources: Annotated[list[EarlierSource], doc("As in the reply's done.")] | None = None


History = Annotated[list[HistoryMessage], doc("Oldest first.", maxItems=MAX_HISTORY_MESSAGES)]


class Upcoming(Struct):
    """What decides a turn's model and the start of its prompt."""

    thinking: Annotated[bool, doc("Reason before answering.")] | None = None
    model: Annotated[str, doc("An installed model. Empty, the roles choose.")] | None = None
    files: Annotated[list[str], doc("Ids of the user's files.")] | None = None
    timezone: Annotated[str, doc("An IANA name, which decides what today is.")] | None = None


class Question(Upcoming):
    message: Annotated[str, doc("May be empty only beside an image or a file.")] | None = None
    images: Images | None = None
    web_search: Annotated[bool | str, doc("true, false, always or auto.")] | None = None
    genui: Annotated[str, doc("Widgets.", enum=["auto", "on", "off"])] | None = None
    system: Annotated[str, doc("Instructions.")] | None = None
    temperature: float | None = None
    max_tokens: Count | None = None
    response_format: Annotated[dict[str, Any], doc("As in OpenAI's API.")] | None = None
    tools: Annotated[bool, doc("false offers no MCP tool.")] | None = None

    def turn(self, call: Call) -> dict[str, Any]:
        """The fields of a `CompletionRequest`. What was not given stays unset."""
        fields = {name: getattr(self, name) for name in Question.__struct_fields__}
        if (form := fields.pop("response_format")) is not None:
            fields["response_format_json"] = msgspec.json.encode(form).decode()
        fields["web_search"], fields["always_search"] = _searching(self.web_search)
        return fields | {"user_id": call.user_id, "session_id": call.header(SESSION_ID)}

    def need(self, key: str, *, cached: bool = True) -> Need:
        widgets = (self.genui or "").strip().lower() == "on"
        role = answer_role(
            images=bool(self.images), widgets=widgets, thinking=bool(self.thinking), evidence=False
        )
        return Need(key, role, cached, self.model or "")


def _searching(asked: bool | str | None) -> tuple[bool | None, bool | None]:
    """Whether the turn may search, and whether it must."""
    if not isinstance(asked, str):
        return asked, None if asked is None else False
    if (word := asked.strip().lower()) not in ("always", "auto"):
        raise InvalidInput("invalid_field", 'web_search must be true, false, "always" or "auto".')
    return (True, True) if word == "always" else (None, False)


def _role(message: HistoryMessage) -> str:
    return (message.role or "").strip().lower()


async def for_the_model(history: list[HistoryMessage] | None) -> list[chat_pb2.HistoryMessage]:
    """Without footers, and cut to what a window can use."""
    # One message past the limit is enough for the orchestrator to refuse it.
    history = (history or [])[: MAX_HISTORY_MESSAGES + 1]
    if sum(len(each.content or "") for each in history) > THREAD_CHARACTERS:
        return await asyncio.to_thread(_cut, history)
    return _cut(history)


def _cut(history: list[HistoryMessage]) -> list[chat_pb2.HistoryMessage]:
    texts, sources = [], []
    for each in history:
        text = each.content or ""
        text, listed = footer.take_off(text) if _role(each) == "assistant" else (text, [])
        given = [chat_pb2.Source(title=s.title or "", url=s.url or "") for s in each.sources or ()]
        texts.append((each.role or "", text))
        sources.append(given or listed)
    cut = cut_history(texts)
    for message, cited in zip(cut, sources, strict=True):
        if cited:
            message.sources.extend(cited)
    return cut


def chat_key(call: Call, messages: Iterable[HistoryMessage]) -> str:
    """By its session id, or else by its user and opening question: chats share system prompts."""
    if session := call.header(SESSION_ID):
        return conversation_key(session)
    asked = dropwhile(lambda each: _role(each) != "user", messages)
    texts = (each.content or "" for each in takewhile(lambda each: _role(each) == "user", asked))
    return conversation_key(
        "\n".join([call.user_id, *(text[:500] + text[-500:] for text in texts)])
    )
