"""A reply's events as OpenAI's chat completion, whole or in chunks."""

import secrets
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated, Any

from msgspec import Struct

from breeze.common.errors import BreezeError
from breeze.gateway.http.operations import doc
from breeze.gateway.http.responses import openai_refusal
from breeze.gateway.http.streams import one_line
from breeze.gateway.routes import footer
from breeze.gateway.routes.records import Source, Warning, reported
from breeze.v1.chat_pb2 import Done, Event, ToolCallDelta, Usage

Json = dict[str, Any]


class ChatCompletion(Struct, omit_defaults=True):
    """As in OpenAI's API. `sources` and `warnings` are as in a `done` event."""

    id: str
    object: str
    created: int
    model: str
    choices: list[Json]
    usage: Annotated[Json | None, doc("In a stream, in a last chunk of its own.")] = None
    sources: list[Source] = []
    warnings: list[Warning] = []


def _new_id() -> str:
    return f"chatcmpl-{secrets.token_hex(12)}"


def _usage(usage: Usage) -> Json:
    counts = {n: getattr(usage, n) for n in ("prompt_tokens", "completion_tokens", "total_tokens")}
    cached = {"prompt_tokens_details": {"cached_tokens": usage.cached_tokens}}
    return counts | (cached if usage.HasField("cached_tokens") else {})


def _reasoning(text: str) -> Json:
    """Clients read one key or the other."""
    return {"reasoning": text, "reasoning_content": text} if text else {}


def _tool_call(call: ToolCallDelta) -> Json:
    function = ({"name": call.name} if call.name else {}) | {"arguments": call.arguments}
    return ({"id": call.id, "type": "function"} if call.id else {}) | {"function": function}


async def whole(events: AsyncGenerator[Event], model: str, has_footer: bool) -> ChatCompletion:
    texts, thoughts, done = [], [], Done()
    pieces: dict[int, list[ToolCallDelta]] = {}
    async with aclosing(events):
        async for event in events:
            texts.append(event.text)
            thoughts.append(event.reasoning)
            if event.HasField("tool_call"):
                pieces.setdefault(event.tool_call.index, []).append(event.tool_call)
            done = event.done
    text = "".join(texts)
    text += footer.for_done(text, done) if has_footer else ""
    message: Json = {"role": "assistant", "content": text, **_reasoning("".join(thoughts))}
    if pieces:
        calls = [_tool_call(_joined(each)) for each in pieces.values()]
        message |= {"content": text or None, "tool_calls": calls}
    choices = [{"index": 0, "message": message, "finish_reason": done.finish_reason}]
    head = _new_id(), "chat.completion", int(time.time()), model
    return ChatCompletion(*head, choices, _usage(done.usage), *reported(done)[:2])


def _joined(pieces: list[ToolCallDelta]) -> ToolCallDelta:
    arguments = "".join(piece.arguments for piece in pieces)
    return ToolCallDelta(id=pieces[0].id, name=pieces[0].name, arguments=arguments)


class Chunks:
    """Server-sent events. Only a complete reply has a finish reason and ends in `[DONE]`."""

    media_type = "text/event-stream"
    heartbeat = b": waiting\n\n"
    # OpenAI's clients expect a status for a prompt that is too long, which shows only in the queue.
    patience_seconds: float = 20

    def __init__(self, model: str, with_usage: bool) -> None:
        self._head = _new_id(), "chat.completion.chunk", int(time.time()), model
        self._with_usage = with_usage
        self._role: Json = {"role": "assistant"}
        self._before_text, _, self._after_text = self._choice({"content": 0.5}).rpartition(b"0.5")

    def text(self, text: str) -> bytes:
        if self._role:
            return self._delta({"content": text})
        return self._before_text + one_line(text) + self._after_text

    def event(self, event: Event) -> bytes:
        if event.reasoning:
            return self._delta(_reasoning(event.reasoning))
        if event.HasField("tool_call"):
            call = {"index": event.tool_call.index, **_tool_call(event.tool_call)}
            return self._delta({"tool_calls": [call]})
        if not event.HasField("done"):
            return b""
        last = self._choice(self._role, event.done)
        if self._with_usage:
            last += _data(ChatCompletion(*self._head, [], _usage(event.done.usage)))
        return last + b"data: [DONE]\n\n"

    def error(self, error: BreezeError) -> bytes:
        return _data(openai_refusal(error)[0])

    def _delta(self, delta: Json) -> bytes:
        role, self._role = self._role, {}
        return self._choice(role | delta)

    def _choice(self, delta: Json, done: Done | None = None) -> bytes:
        choice = {"index": 0, "delta": delta, "finish_reason": done and done.finish_reason}
        extras = reported(done)[:2] if done else ([], [])
        return _data(ChatCompletion(*self._head, [choice], None, *extras))


def _data(value: object) -> bytes:
    return b"data: %b\n\n" % one_line(value)
