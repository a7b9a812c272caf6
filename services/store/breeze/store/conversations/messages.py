"""Finds and adds the messages of a conversation whose owner has been checked.

A new message names its predecessor in `after`, which is unique. So of two writers that saw the
same last message only one wins, and nothing ever appears behind a reader who is paging.
"""

import asyncio

from bson import ObjectId
from pymongo.errors import DuplicateKeyError

from breeze.common.errors import Conflict, TooLarge
from breeze.common.history import byte_length
from breeze.store.conversations import attachments, bodies, conversations
from breeze.store.conversations.order import MILLISECOND, NEWEST_FIRST, anywhere, within
from breeze.store.database import MESSAGE_ORDER, Database, Document
from breeze.store.documents import ATTEMPTS, contended, digest, invalid, not_found, now, object_id
from breeze.store.files import blobs
from breeze.store.quota import Quota
from breeze.v1 import store_pb2

PROMPT_ROLES = ("user", "assistant")
ROLES = (*PROMPT_ROLES, "system", "data", "tool")
# About what a message and its reply take beside their text.
OVERHEAD_BYTES = 1000
CONTENT_BYTES = {
    "$cond": [
        {"$in": ["$role", PROMPT_ROLES]},
        {"$ifNull": ["$overflow.content", {"$strLenBytes": {"$ifNull": ["$content", ""]}}]},
        0,
    ]
}
_KEYS = ("role", "createdAt", "position", "openIn", "conversationId", "hiddenIn", "parent")
_OUTLINE = {**dict.fromkeys((*_KEYS, "switches"), 1), "bytes": CONTENT_BYTES}


def new_message(conversation_id: ObjectId, role: str) -> Document:
    empty = {"content": "", "images": [], "toolCalls": [], "__v": 0}
    return {"_id": ObjectId(), "conversationId": conversation_id, "role": role, **empty}


def following(message: Document, last: Document | None) -> Document:
    """Times never tie, since the Mongoose routes sort and delete by time alone."""
    if last is None:
        return {**message, "after": message["conversationId"], "createdAt": now()}
    moment = max(now(), last["createdAt"] + MILLISECOND)
    return {**message, "after": last["_id"], "createdAt": moment}


def weight(message: Document, body: dict[str, list[str]]) -> int:
    texts = (text for items in (message["images"], *body.values()) for text in items)
    return OVERHEAD_BYTES + sum(map(byte_length, texts))


async def request_key(kind: str, holder: ObjectId, key: str, what: list[str]) -> Document:
    """The keys that tie a message to its request, and that to `what` it asked for."""
    if not key:
        return {}
    large = sum(map(len, what)) > bodies.SLICE_CHARACTERS
    hashed = await asyncio.to_thread(digest, *what) if large else digest(*what)
    return {"requestKey": digest(kind, str(holder), key), "requestDigest": hashed}


def key_reused() -> Conflict:
    return Conflict(
        "idempotency_key_reused",
        "This message was sent under the key of a different one. Send it again.",
        hint="Each message needs an Idempotency-Key of its own.",
    )


async def last(database: Database, conversation_id: ObjectId, *bounds: Document) -> Document | None:
    """Of the shown line, without its text."""
    return await database.messages.find_one(
        within(conversation_id, *bounds), _OUTLINE, sort=NEWEST_FIRST, hint=MESSAGE_ORDER
    )


async def get(
    database: Database, conversation_id: ObjectId, message: object, fields: Document = _OUTLINE
) -> Document:
    """Shown or hidden. By default without its text."""
    query = {"_id": object_id(str(message), "message"), **anywhere(conversation_id)}
    if found := await database.messages.find_one(query, fields):
        return found
    raise not_found("message")


async def append(
    database: Database,
    quota: Quota,
    conversation: Document,
    request: store_pb2.AppendMessageRequest,
) -> Document:
    holder, images = conversation["_id"], list(request.images)
    if (role := request.role.strip().lower()) not in ROLES:
        raise invalid(f"role must be one of {', '.join(ROLES)}.")
    if not (request.HasField("content") or images or request.files):
        raise invalid("content may be left out only beside an image or a file.")
    body = {"content": [request.content], "reasoning": [request.reasoning], "images": images}
    user, files = conversation["user"], attachments.file_ids(request.files)
    what = [role, *(text for items in body.values() for text in items), *map(str, files)]
    key = await request_key("message", holder, request.idempotency_key, what)
    message = new_message(holder, role) | key | await attachments.attach(database, user, files)
    try:
        await quota.admit(user, weight(message, body))
    except TooLarge:
        # A repeat of the message that filled the storage adds nothing.
        if not (key and await database.messages.find_one(key, {"_id": 1})):
            raise
    message = await bodies.fill(database, message, body)
    async with database.lock(holder):
        stored = await _insert(database, message)
    if "overflow" in message and stored["_id"] != message["_id"]:
        await blobs.remove(database, holder, [message["_id"]])
    if stored.get("requestDigest") != message.get("requestDigest"):
        raise key_reused()
    if not await conversations.commit(database, conversation, [message]):
        await database.messages.update_one({"_id": stored["_id"]}, {"$unset": {"position": ""}})
    return {
        "_id": stored["_id"],
        "role": role,
        "createdAt": stored["createdAt"],
        "files": message.get("files", ()),
    }


async def _insert(database: Database, message: Document) -> Document:
    """Returns the earlier message instead, if there is one with the same request key."""
    for _ in range(ATTEMPTS):
        before = await last(database, message["conversationId"])
        document = following(message, before)
        if before is None:
            document["position"] = 0
        elif "position" in before and "openIn" not in before:
            document["position"] = before["position"] + before["bytes"]
        try:
            await database.unjournaled_messages.insert_one(document)
            return document
        except DuplicateKeyError:
            same, fields = {"requestKey": message.get("requestKey")}, ["createdAt", "requestDigest"]
            if same["requestKey"] and (first := await database.messages.find_one(same, fields)):
                return first
    raise contended()
