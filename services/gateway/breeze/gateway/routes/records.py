"""The store's conversations and messages as the API shows them."""

from typing import Annotated, Any

import msgspec
from google.protobuf.timestamp_pb2 import Timestamp

from breeze.gateway.http.operations import Time, doc
from breeze.v1 import store_pb2 as pb
from breeze.v1.chat_pb2 import Done


class Record(msgspec.Struct, rename="camel", omit_defaults=True):
    pass


class Conversation(Record):
    id: str
    title: str
    is_pinned: bool
    is_archived: bool
    created_at: Time
    updated_at: Time
    is_deleted: Annotated[bool, doc("Hidden until set back.")] = False


class Source(Record):
    title: str
    url: str


class Warning(Record):
    code: str
    message: str


class Usage(Record):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int


class Message(Record):
    id: str
    role: str
    content: str
    created_at: Time
    reasoning: str = ""
    images: list[str] = []
    status: Annotated[str, doc("Of a stored turn: streaming, complete, stopped or failed.")] = ""
    tool_call_id: str = ""
    tool_calls: Annotated[Any, doc("On older messages that called tools.")] = None
    model: str | None = None
    finish_reason: str | None = None
    usage: Usage | None = None
    sources: list[Source] | None = None
    warnings: list[Warning] | None = None
    error: Annotated[Warning | None, doc("Why the reply failed.")] = None


def time(moment: Timestamp) -> str:
    return moment.ToDatetime().isoformat(timespec="milliseconds") + "Z"


def conversation(found: pb.Conversation) -> Conversation:
    times = time(found.created_at), time(found.updated_at)
    return Conversation(
        found.id, found.title, found.is_pinned, found.is_archived, *times, found.is_deleted
    )


def sources(done: Done) -> list[Source]:
    return [Source(source.title, source.url) for source in done.sources]


def warnings(done: Done) -> list[Warning]:
    return [Warning(warning.code, warning.message) for warning in done.warnings]


def message(found: pb.Message) -> Message:
    shown = Message(
        found.id,
        found.role,
        found.content,
        time(found.created_at),
        reasoning=found.reasoning,
        images=list(found.images),
        status=found.status,
        tool_call_id=found.tool_call_id,
    )
    if found.tool_calls_json:
        shown.tool_calls = msgspec.Raw(found.tool_calls_json)
    if found.HasField("done"):
        done, used = found.done, found.done.usage
        shown.model, shown.finish_reason = done.model, done.finish_reason
        shown.usage = Usage(used.prompt_tokens, used.completion_tokens, used.total_tokens)
        shown.sources, shown.warnings = sources(done), warnings(done)
    if found.HasField("failure"):
        shown.error = Warning(found.failure.code, found.failure.message)
    return shown
