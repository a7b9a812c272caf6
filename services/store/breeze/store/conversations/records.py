"""Conversations and messages between their documents and their protos."""

import json
import re
from functools import cache
from typing import Any

from google.protobuf.json_format import MessageToDict

from breeze.store.conversations.bodies import own_images
from breeze.store.database import Document
from breeze.store.documents import times
from breeze.v1 import chat_pb2, store_pb2
from breeze.v1.files_pb2 import File

DEFAULT_TITLE = "New Chat"
DONE_KEYS = [field.camelcase_name for field in chat_pb2.Done.DESCRIPTOR.fields]
# The states of a reply that callers know by another name.
_STATUSES = {"stopping": "streaming", "interrupted": "failed"}


@cache
def _field(key: str) -> str:
    return re.sub("[A-Z]", r"_\g<0>", key).lower()


def fields(document: Document) -> Any:
    """Undoes the camel case of `MessageToDict`, at a tenth of the cost of `ParseDict`."""
    return {_field(key): value for key, value in document.items()}


def status_of(message: Document) -> str:
    state: str = message.get("status", "")
    return _STATUSES.get(state, state)


def conversation_proto(conversation: Document) -> store_pb2.Conversation:
    return store_pb2.Conversation(
        id=str(conversation["_id"]),
        title=conversation.get("title") or DEFAULT_TITLE,
        is_pinned=bool(conversation.get("isPinned")),
        is_archived=bool(conversation.get("isArchived")),
        is_deleted=bool(conversation.get("isDeleted")),
        instructions=conversation.get("instructions", ""),
        **times(conversation),
    )


def message_proto(message: Document) -> store_pb2.Message:
    calls, status = message.get("toolCalls"), status_of(message)
    known = status != "streaming" and ("finishReason" in message or "usage" in message)
    return store_pb2.Message(
        id=str(message["_id"]),
        role=message.get("role", ""),
        content=message.get("content", ""),
        reasoning=message.get("reasoning", ""),
        images=own_images(message),
        files=[File(**fields(file) | {"id": str(file["id"])}) for file in message.get("files", ())],
        created_at=times(message)["created_at"],
        status=status,
        done=done_proto(message) if known else None,
        failure=message.get("failure"),
        switches=fields(message["switches"]) if message.get("switches") else None,
        tool_calls_json=json.dumps(calls, default=str) if calls else "",
        tool_call_id=message.get("toolCallId", ""),
    )


def done_proto(reply: Document) -> chat_pb2.Done:
    return chat_pb2.Done(
        model=reply.get("model", ""),
        finish_reason=reply.get("finishReason", ""),
        usage=fields(reply.get("usage", {})),
        sources=map(fields, reply.get("sources", ())),
        warnings=reply.get("warnings"),
        tools=map(fields, reply.get("tools", ())),
    )


def done_fields(done: chat_pb2.Done) -> Document:
    usage = MessageToDict(done.usage, always_print_fields_with_no_presence=True)
    return {"model": "", "sources": [], "warnings": [], **MessageToDict(done), "usage": usage}
