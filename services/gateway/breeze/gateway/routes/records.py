"""The store's conversations, messages and files as the API shows them."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

import msgspec
from google.protobuf.timestamp_pb2 import Timestamp

from breeze.gateway.http.operations import Time, doc
from breeze.v1 import chat_pb2, files_pb2
from breeze.v1 import store_pb2 as pb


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
    instructions: str = ""


class Source(Record):
    """A web page has `url`, and a file `fileId`. A tool's result has neither."""

    title: str
    url: str = ""
    file_id: str = ""
    page: int = 0


class Warning(Record):
    code: str
    message: str
    hint: str = ""


class ToolUse(Record):
    name: str
    arguments: Any
    ok: bool


class Usage(Record):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int
    cached_tokens: int | None = None


class AttachedFile(Record):
    id: str
    name: str
    media_type: str
    bytes: int


class File(AttachedFile):
    warnings: list[Warning]
    created_at: Time
    pages: int = 0


class Switches(Record):
    """How a reply was asked for. A turn takes these keys as they are."""

    thinking: bool | None = None
    web_search: bool | Literal["always"] | None = None
    genui: str | None = None
    model: str | None = None
    system: str | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    response_format: Any = None
    timezone: str | None = None
    tools: bool | None = None


class Message(Record):
    id: str
    role: str
    content: str
    created_at: Time
    reasoning: str = ""
    images: list[str] = []
    image_count: Annotated[int, doc("In place of images, where the request asks so.")] = 0
    files: list[AttachedFile] = []
    versions: Annotated[list[str], doc("Its id and its alternatives', oldest first.")] = []
    pending_reply_id: Annotated[str, doc("An edit's running reply that has no text yet.")] = ""
    hidden: Annotated[bool, doc("In an export: not on the shown line.")] = False
    parent_id: Annotated[str, doc("The message that a hidden one follows.")] = ""
    status: Annotated[str, doc("Of a stored turn: streaming, complete, stopped or failed.")] = ""
    switches: Switches | None = None
    model: str = ""
    finish_reason: str = ""
    usage: Usage | None = None
    sources: list[Source] | None = None
    warnings: list[Warning] | None = None
    tools: list[ToolUse] = []
    error: Annotated[Warning | None, doc("Why the reply failed.")] = None
    tool_call_id: str = ""
    tool_calls: Annotated[Any, doc("On older messages that called tools.")] = None


def time(moment: Timestamp) -> str:
    return moment.ToDatetime().isoformat(timespec="milliseconds") + "Z"


def conversation(found: pb.Conversation) -> Conversation:
    flags = found.is_pinned, found.is_archived
    times = time(found.created_at), time(found.updated_at)
    return Conversation(found.id, found.title, *flags, *times, found.is_deleted, found.instructions)


def file(found: files_pb2.File) -> File:
    facts = found.id, found.name, found.media_type, found.bytes
    return File(*facts, _warnings(found.warnings), time(found.created_at), found.pages)


def token_counts(usage: chat_pb2.Usage) -> tuple[int, int, int, int | None]:
    cached = usage.cached_tokens if usage.HasField("cached_tokens") else None
    return usage.prompt_tokens, usage.completion_tokens, usage.total_tokens, cached


def reported(done: chat_pb2.Done) -> tuple[list[Source], list[Warning], list[ToolUse]]:
    return (
        [Source(each.title, each.url, each.file_id, each.page) for each in done.sources],
        _warnings(done.warnings),
        [ToolUse(each.name, _json(each.arguments_json or "{}"), each.ok) for each in done.tools],
    )


def message(found: pb.Message) -> Message:
    shown = Message(
        found.id,
        found.role,
        found.content,
        time(found.created_at),
        reasoning=found.reasoning,
        images=list(found.images),
        image_count=found.omitted_images,
        files=[AttachedFile(f.id, f.name, f.media_type, f.bytes) for f in found.files],
        versions=list(found.versions),
        pending_reply_id=found.pending_reply_id,
        hidden=found.hidden,
        parent_id=found.parent_id,
        status=found.status,
        tool_call_id=found.tool_call_id,
    )
    if found.tool_calls_json:
        shown.tool_calls = msgspec.Raw(found.tool_calls_json)
    if found.HasField("switches"):
        shown.switches = _switches(found.switches)
    if found.HasField("done"):
        shown.model, shown.finish_reason = found.done.model, found.done.finish_reason
        shown.usage = Usage(*token_counts(found.done.usage))
        shown.sources, shown.warnings, shown.tools = reported(found.done)
    if found.HasField("failure"):
        (shown.error,) = _warnings([found.failure])
    return shown


def _warnings(found: Iterable[chat_pb2.Warning]) -> list[Warning]:
    return [Warning(each.code, each.message, each.hint) for each in found]


def _json(text: str) -> Any:
    """A model may have written it, so it may be no JSON."""
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        return text


def _switches(found: chat_pb2.Switches) -> Switches | None:
    given = {field.name: value for field, value in found.ListFields()}
    if given.pop("always_search", False):
        given["web_search"] = "always"
    if form := given.pop("response_format_json", ""):
        given["response_format"] = _json(form)
    return Switches(**given) if given else None
