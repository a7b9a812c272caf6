"""A reply's life after it has begun. Its `status` is its one state:

    streaming    ->  stopping, or any of those below
    stopping     ->  stopped, or complete or failed if its writer ends it first
    interrupted  ->  streaming, if its writer was only slow; failed, if the user stops it
    complete, stopped, failed

An index allows one reply that is `openIn` a conversation. `beat` counts a reply's saves.
"""

import asyncio
from contextlib import suppress
from weakref import WeakValueDictionary

from bson import ObjectId
from google.protobuf.json_format import MessageToDict
from pymongo.errors import DuplicateKeyError

from breeze.common.errors import NotFound
from breeze.store.conversations import messages, versions
from breeze.store.conversations.order import anywhere, later
from breeze.store.conversations.records import DONE_KEYS, done_fields
from breeze.store.database import Database, Document
from breeze.store.documents import invalid, object_id
from breeze.v1.chat_pb2 import Warning
from breeze.v1.turns_pb2 import SaveReplyRequest, SaveReplyResponse

RUNNING = ("streaming", "stopping")
STOPPED = {"status": "stopped", "finishReason": "stopped"}
_REFUSALS = {
    "reply_deleted": "This reply was deleted while it was being written.",
    "stopped": "The reply was stopped.",
    "reply_taken_over": "Another server has taken over this reply. Open the chat again.",
}
_WHITE_SPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))
_KEYS = ("conversationId", "hiddenIn", "moved", "createdAt", "status", "openIn", "writer", "beat")


def text_of(field: str) -> Document:
    return {"$ifNull": [f"${field}", ""]}


STATE = {
    **dict.fromkeys((*_KEYS, "requestKey", "requestDigest", "questionId", "switches"), 1),
    "empty": versions.EMPTY,
    "answered": {"$ne": [{"$ltrim": {"input": text_of("content"), "chars": _WHITE_SPACE}}, ""]},
}


def reply_in(conversation_id: ObjectId, reply_id: str) -> Document:
    return {"_id": object_id(reply_id, "reply"), "role": "assistant", **anywhere(conversation_id)}


def refusal(code: str) -> SaveReplyResponse:
    return SaveReplyResponse(stop=True, refusal=Warning(code=code, message=_REFUSALS[code]))


def _continued(field: str, offset: int, text: str) -> Document:
    """Adds only what is new, so that a repeated or delayed save changes nothing."""
    known = {"$subtract": [{"$strLenCP": text_of(field)}, offset]}
    return {"$concat": [text_of(field), {"$substrCP": [{"$literal": text}, known, len(text)]}]}


def _outcome(request: SaveReplyRequest) -> Document:
    if request.HasField("done"):
        status = "stopped" if request.done.finish_reason == "stopped" else "complete"
        return {**done_fields(request.done), "status": status}
    known = done_fields(request.so_far) if request.HasField("so_far") else {}
    known.pop("finishReason", None)
    if request.HasField("failure"):
        return {**known, "status": "failed", "failure": MessageToDict(request.failure)}
    return known


class Replies:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._stored = database.messages
        self._changes: WeakValueDictionary[ObjectId, asyncio.Event] = WeakValueDictionary()

    def next_change(self, reply_id: ObjectId) -> asyncio.Event:
        """Is set when this store next writes to the reply."""
        return self._changes.setdefault(reply_id, asyncio.Event())

    def announce(self, reply_id: ObjectId) -> None:
        if change := self._changes.pop(reply_id, None):
            change.set()

    async def save(self, holder: ObjectId, request: SaveReplyRequest) -> SaveReplyResponse:
        query = reply_in(holder, request.reply_id)
        mine = {**query, "writer": request.writer}
        reply = await self._write({**mine, "status": {"$in": RUNNING}}, request)
        if not reply and (late := await self._stored.find_one(mine, STATE)):
            if late["status"] == "interrupted":
                await self._revive(holder, late)
            writable = {"status": {"$in": [*RUNNING, "interrupted"]}}
            reply = await self._write(mine | writable, request)
        if not (reply := reply or await self._stored.find_one(query, STATE)):
            return refusal("reply_deleted")
        if reply.get("writer") != request.writer:
            return refusal("reply_taken_over" if "writer" in reply else "stopped")
        if not await self.settle(reply):
            return refusal("reply_deleted")
        return SaveReplyResponse(stop=reply["status"] == "stopping")

    async def _write(self, query: Document, request: SaveReplyRequest) -> Document | None:
        changes: Document = {key: {"$literal": value} for key, value in _outcome(request).items()}
        if request.HasField("done"):
            changes["failure"] = "$$REMOVE"
        if "status" in changes:
            # A hidden reply stays open until it is settled, since it may have to be shown.
            changes["openIn"] = {"$cond": ["$hiddenIn", "$openIn", "$$REMOVE"]}
        no_gap: list[Document] = []
        for field, offset, text in (
            ("content", request.content_offset, request.content),
            ("reasoning", request.reasoning_offset, request.reasoning),
        ):
            if text:
                changes[field] = _continued(field, offset, text)
                no_gap += [{"$lte": [0, offset]}, {"$lte": [offset, {"$strLenCP": text_of(field)}]}]
        # The writer never sends acknowledged text again, so only a bare heartbeat may be lost.
        collection = self._stored if changes else self._database.unjournaled_messages
        changes["beat"] = {"$add": ["$beat", 1]}
        reply: Document | None = await collection.find_one_and_update(
            {**query, "$expr": {"$and": no_gap}}, [{"$set": changes}], STATE, return_document=True
        )
        if reply is None and no_gap and await self._stored.find_one(query, {"_id": 1}):
            raise invalid("An offset is outside the text that is saved.")
        return reply

    async def _revive(self, holder: ObjectId, reply: Document) -> None:
        """If the conversation has moved on, the reply grows where it is, and takes no turn."""
        if await messages.last(self._database, holder, later(reply)):
            await self._forget_positions(holder, reply)
        else:
            await self.reopen(holder, reply)

    async def reopen(self, holder: ObjectId, reply: Document, new_writer: str = "") -> bool:
        """False if another reply is open, or if this one has changed since it was read."""
        await self._forget_positions(holder, reply)
        afresh = {"writer": new_writer, "content": ""} if new_writer else {}
        gone = ["failure", *([*DONE_KEYS, "reasoning", "moved"] if afresh else [])]
        with suppress(DuplicateKeyError):
            reopened = await self._stored.update_one(
                {key: reply[key] for key in ("_id", "status", "beat")},
                {
                    "$set": {"status": "streaming", "openIn": holder, **afresh},
                    "$unset": dict.fromkeys(gone, ""),
                    "$inc": {"beat": 1},
                },
            )
            return bool(reopened.matched_count)
        return False

    async def _forget_positions(self, holder: ObjectId, reply: Document) -> None:
        await self._stored.update_many(
            anywhere(holder) | later(reply), {"$unset": {"position": ""}}
        )

    async def end(self, query: Document, ending: Document, *, final: bool) -> None:
        """Ends a reply in its writer's place. Unless that is `final`, the writer may come back."""
        changes = {"$set": ending, **({"$unset": {"writer": ""}} if final else {})}
        if reply := await self._stored.find_one_and_update(
            query, changes, STATE, return_document=True
        ):
            await self.settle(reply)

    async def settle(self, reply: Document) -> bool:
        """Does what the reply's state calls for, and tells its followers. Safe to repeat.

        False if it cannot be shown, since the Mongoose app has removed what led to it.
        """
        reachable = True
        if reply["answered"] and reply.keys() >= {"openIn", "hiddenIn"} and "moved" not in reply:
            try:
                await versions.show(self._database, reply["openIn"], reply["_id"])
            except NotFound:
                reachable = False
        if "openIn" in reply and reply["status"] not in RUNNING:
            await self._database.unjournaled_messages.update_one(
                {"_id": reply["_id"], "status": {"$nin": RUNNING}}, {"$unset": {"openIn": ""}}
            )
        self.announce(reply["_id"])
        return reachable
