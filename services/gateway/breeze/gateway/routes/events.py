"""A reply's events as lines of JSON."""

from typing import Annotated

import msgspec
from msgspec import Struct

from breeze.common.errors import BreezeError
from breeze.gateway.http.callers import Header
from breeze.gateway.http.operations import Answer, doc
from breeze.gateway.routes.records import Source, Warning, sources, warnings
from breeze.v1.chat_pb2 import Done, Event


class _Event(Struct, tag_field="type", omit_defaults=True):
    content: str


class TextEvent(_Event, tag="text"):
    """A piece of the reply. An empty one is a heartbeat."""

    status: Annotated[str, doc("What the turn waits for.")] = ""


class ReasoningEvent(_Event, tag="reasoning"):
    """A piece of the reasoning."""


class TokenCounts(Struct):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int


class DoneEvent(_Event, tag="done"):
    """The reply is complete. `[1]` in its text is the first source."""

    model: str
    finish_reason: str
    usage: TokenCounts
    sources: list[Source]
    warnings: list[Warning]


class ErrorEvent(_Event, tag="error"):
    """The reply has failed. `content` and `message` are the same sentence."""

    code: str
    message: str


_Line = TextEvent | ReasoningEvent | DoneEvent | ErrorEvent
_encode = msgspec.json.encode


def _line(event: _Line) -> bytes:
    line = _encode(event) + b"\n"
    if line.isascii():
        return line
    # JSON allows U+2028, U+2029 and U+0085 as they are, but some readers end a line at them.
    line = line.replace(b"\xe2\x80\xa8", rb"\u2028").replace(b"\xe2\x80\xa9", rb"\u2029")
    return line.replace(b"\xc2\x85", rb"\u0085")


def _done(done: Done) -> DoneEvent:
    used = done.usage
    usage = TokenCounts(used.prompt_tokens, used.completion_tokens, used.total_tokens)
    return DoneEvent("", done.model, done.finish_reason, usage, sources(done), warnings(done))


class Ndjson:
    media_type = "application/x-ndjson"
    heartbeat = b'{"type":"text","content":""}\n'

    def text(self, text: str) -> bytes:
        return _line(TextEvent(text))

    def event(self, event: Event) -> bytes:
        if event.reasoning:
            return _line(ReasoningEvent(event.reasoning))
        if event.status:
            return _line(TextEvent("", event.status))
        return _line(_done(event.done)) if event.HasField("done") else b""

    def error(self, error: BreezeError) -> bytes:
        return _line(ErrorEvent(error.message, error.code, error.message))


EVENTS = Answer(_Line, Ndjson.media_type)
STORED_EVENTS = Answer(_Line, Ndjson.media_type, [Header("X-Message-Id", "The id of the reply.")])
