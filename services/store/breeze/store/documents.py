"""Ids, times and the protos of stored documents."""

import hashlib
import json
from datetime import UTC, datetime

from bson import ObjectId

from breeze.common.errors import InvalidInput, NotFound
from breeze.common.text import Text
from breeze.store.database import Document
from breeze.v1 import chat_pb2, store_pb2

DEFAULT_TITLE = "New Chat"


def not_found(kind: str) -> NotFound:
    return NotFound("not_found", f"There is no such {kind}. Check the id and the user.")


def object_id(text: str, kind: str) -> ObjectId:
    if not ObjectId.is_valid(text := text.strip()):
        raise not_found(kind)
    return ObjectId(text)


def user_id(text: str) -> ObjectId:
    if not text.strip():
        raise InvalidInput("missing_user", "No user is named. Send the user's id as X-User-Id.")
    return object_id(text, "user")


def digest(*texts: str | Text) -> bytes:
    hashed = hashlib.sha256()
    for text in texts:
        hashed.update(b"%d:" % len(text))
        for piece in text.slices() if isinstance(text, Text) else [text]:
            hashed.update(piece.encode())
    return hashed.digest()[:16]


def now() -> datetime:
    """As BSON keeps it and the driver returns it: whole milliseconds of UTC, with no zone."""
    moment = datetime.now(UTC)
    return moment.replace(microsecond=moment.microsecond // 1000 * 1000, tzinfo=None)


def stamped(fields: Document) -> Document:
    """A new document with the keys that Mongoose adds."""
    moment = now()
    return {"_id": ObjectId(), **fields, "createdAt": moment, "updatedAt": moment, "__v": 0}


def _times(document: Document) -> Document:
    created = document.get("createdAt") or document["_id"].generation_time
    return {"created_at": created, "updated_at": document.get("updatedAt") or created}


def user_proto(user: Document) -> store_pb2.User:
    return store_pb2.User(
        id=str(user["_id"]),
        name=user.get("name", ""),
        email=user.get("email", ""),
        is_demo=bool(user.get("isDemo")),
        **_times(user),
    )


def conversation_proto(conversation: Document) -> store_pb2.Conversation:
    return store_pb2.Conversation(
        id=str(conversation["_id"]),
        title=conversation.get("title") or DEFAULT_TITLE,
        is_pinned=bool(conversation.get("isPinned")),
        is_archived=bool(conversation.get("isArchived")),
        is_deleted=bool(conversation.get("isDeleted")),
        **_times(conversation),
    )


def message_proto(message: Document) -> store_pb2.Message:
    calls = message.get("toolCalls")
    return store_pb2.Message(
        id=str(message["_id"]),
        role=message.get("role", ""),
        content=message.get("content", ""),
        reasoning=message.get("reasoning", ""),
        images=message.get("images"),
        created_at=_times(message)["created_at"],
        status=message.get("status", ""),
        done=done_proto(message) if "finishReason" in message else None,
        failure=message.get("failure"),
        replaces_id=str(message["replaces"]["from"]["_id"]) if "replaces" in message else "",
        tool_calls_json=json.dumps(calls, default=str) if calls else "",
        tool_call_id=message.get("toolCallId", ""),
    )


def done_proto(reply: Document) -> chat_pb2.Done:
    usage = reply["usage"]
    return chat_pb2.Done(
        model=reply["model"],
        finish_reason=reply["finishReason"],
        usage=chat_pb2.Usage(
            prompt_tokens=usage["promptTokens"],
            completion_tokens=usage["completionTokens"],
            total_tokens=usage["totalTokens"],
        ),
        sources=reply["sources"],
        warnings=reply["warnings"],
    )


def done_fields(done: chat_pb2.Done) -> Document:
    return {
        "status": "stopped" if done.finish_reason == "stopped" else "complete",
        "model": done.model,
        "finishReason": done.finish_reason,
        "usage": {
            "promptTokens": done.usage.prompt_tokens,
            "completionTokens": done.usage.completion_tokens,
            "totalTokens": done.usage.total_tokens,
        },
        "sources": [{"title": source.title, "url": source.url} for source in done.sources],
        "warnings": [{"code": each.code, "message": each.message} for each in done.warnings],
    }


def failure_fields(code: str, message: str) -> Document:
    return {"status": "failed", "failure": {"code": code, "message": message}}
