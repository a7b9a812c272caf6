"""A reply's events as lines of JSON."""

from typing import Annotated

from msgspec import Struct

from breeze.common.errors import BreezeError
from breeze.gateway.http.callers import Header
from breeze.gateway.http.operations import Answer, doc
from breeze.gateway.http.streams import one_line
from breeze.gateway.routes.records import Source, ToolUse, Warning, reported, token_counts
from breeze.v1.chat_pb2 import Done, Event


class _Event(Struct, tag_field="type", omit_defaults=True):
    content: str


class Progress(Struct):
    step: int
    steps: int


class TextEvent(_Event, tag="text"):
    """A piece of the reply. An empty one is a heartbeat."""

    status: Annotated[str, doc("What the turn waits for.")] = ""
    tool: Annotated[str, doc("With the status tool: its name.")] = ""
    progress: Annotated[Progress | None, doc("With the status reading.")] = None


class ReasoningEvent(_Event, tag="reasoning"):
    """A piece of the reasoning."""


class TokenCounts(Struct, omit_defaults=True):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int
    cached_tokens: int | None = None


class DoneEvent(_Event, tag="done"):
    """The reply is complete. `[1]` in its text is the first source."""

    model: str
    finish_reason: str
    usage: TokenCounts
    sources: list[Source]
    warnings: list[Warning]
    tools: list[ToolUse] = []


class ErrorEvent(_Event, tag="error"):
    """The reply has failed. `content` and `message` are the same sentence."""

    code: str
    message: str
    hint: str = ""


def _line(event: _Event) -> bytes:
    return one_line(event) + b"\n"


def _done(done: Done) -> DoneEvent:
    usage = TokenCounts(*token_counts(done.usage))
    return DoneEvent("", done.model, done.finish_reason, usage, *reported(done))


class Ndjson:
    media_type = "application/x-ndjson"
    heartbeat = b'{"type":"text","content":""}\n'
    patience_seconds: float = 0

    def text(self, text: str) -> bytes:
        return b'{"type":"text","content":%b}\n' % one_line(text)

    def event(self, event: Event) -> bytes:
        if event.reasoning:
            return _line(ReasoningEvent(event.reasoning))
        if event.status:
            read = event.progress
            progress = Progress(read.step, read.steps) if read.steps else None
            return _line(TextEvent("", event.status, event.tool, progress))
        return _line(_done(event.done)) if event.HasField("done") else b""

    def error(self, error: BreezeError) -> bytes:
        return _line(ErrorEvent(error.message, error.code, error.message, error.hint))


_LINE = TextEvent | ReasoningEvent | DoneEvent | ErrorEvent
EVENTS = Answer(_LINE, Ndjson.media_type)
STORED_EVENTS = Answer(_LINE, Ndjson.media_type, [Header("X-Message-Id", "The id of the reply.")])
