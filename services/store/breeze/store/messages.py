"""The messages of a conversation whose owner has been checked.

A new message names its predecessor in `after`, which is unique. So of two writers that saw the
same last message only one wins, and nothing ever appears behind a reader who is paging.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator
from weakref import WeakValueDictionary

from bson import ObjectId
from pymongo.errors import BulkWriteError, DuplicateKeyError

from breeze.common.errors import Conflict, InvalidInput
from breeze.common.parts import TEXT_FIELDS, Tails, message_texts
from breeze.store.conversations import Conversations
from breeze.store.database import MESSAGE_ORDER, Database, Document, reading
from breeze.store.documents import digest, message_proto, not_found, now, object_id
from breeze.store.history import CONTENT_BYTES, PROMPT_ROLES
from breeze.store.order import (
    MILLISECOND,
    NEWEST_FIRST,
    OLDEST_FIRST,
    check_page_size,
    earlier,
    later,
    page_token,
    place,
    read_page_token,
    within,
)
from breeze.store.overflow import Overflow, divide, is_large
from breeze.v1 import store_pb2

ROLES = (*PROMPT_ROLES, "system", "data", "tool")
BATCH_BYTES = 2**20
BATCH_MESSAGES = 500
ATTEMPTS = 100

_DUPLICATE_KEY = 11000
_OUTLINE = {"role": 1, "createdAt": 1, "position": 1, "open": 1, "bytes": CONTENT_BYTES}


def new_message(conversation_id: ObjectId, role: str) -> Document:
    return {
        "_id": ObjectId(),
        "conversationId": conversation_id,
        "role": role,
        "content": "",
        "images": [],
        "toolCalls": [],
        "__v": 0,
    }


def following(message: Document, last: Document | None) -> Document:
    """Times never tie, since the Mongoose routes sort and delete by time alone."""
    if last is None:
        return {**message, "after": message["conversationId"], "createdAt": now()}
    moment = max(now(), last["createdAt"] + MILLISECOND)
    return {**message, "after": last["_id"], "createdAt": moment}


def contended() -> Conflict:
    return Conflict("conflict", "Too many writes to this conversation at once. Try again.")


class Messages:
    def __init__(
        self, database: Database, conversations: Conversations, overflow: Overflow
    ) -> None:
        self._database = database
        self._messages = database.messages
        self._conversations = conversations
        self._overflow = overflow
        self._locks: WeakValueDictionary[ObjectId, asyncio.Lock] = WeakValueDictionary()

    def lock(self, conversation_id: ObjectId) -> asyncio.Lock:
        """Spares this store's writers from retrying. Between stores, the indexes decide."""
        return self._locks.setdefault(conversation_id, asyncio.Lock())

    async def last(self, conversation_id: ObjectId, *conditions: Document) -> Document | None:
        """Without its text."""
        return await self._messages.find_one(
            within(conversation_id, *conditions), _OUTLINE, sort=NEWEST_FIRST, hint=MESSAGE_ORDER
        )

    async def get(self, conversation_id: ObjectId, message_id: str) -> Document:
        """Without its text."""
        query = {"_id": object_id(message_id, "message"), "conversationId": conversation_id}
        if found := await self._messages.find_one(query, _OUTLINE):
            return found
        raise not_found("message")

    async def append(
        self, conversation_id: ObjectId, request: store_pb2.AppendMessageRequest, tails: Tails
    ) -> Document:
        message, chunks = await asyncio.to_thread(_requested, conversation_id, request, tails)
        await self._overflow.save(chunks)
        async with self.lock(conversation_id):
            stored = await self._insert(message)
        if "overflow" in message and stored["_id"] != message["_id"]:
            await self._overflow.remove(conversation_id, [message["_id"]])
        if stored.get("requestDigest") != message.get("requestDigest"):
            raise Conflict(
                "idempotency_key_reused",
                "This Idempotency-Key was used for a different message. Send a new key.",
            )
        await self._conversations.commit(conversation_id)
        return {"role": message["role"], **place(stored)}

    async def _insert(self, message: Document) -> Document:
        """Returns the earlier message instead, if there is one with the same request key."""
        for _ in range(ATTEMPTS):
            last = await self.last(message["conversationId"])
            document = following(message, last)
            if last is None:
                document["position"] = 0
            elif "position" in last and "open" not in last:
                document["position"] = last["position"] + last["bytes"]
            try:
                await self._database.unjournaled_messages.insert_one(document)
                return document
            except DuplicateKeyError:
                if (key := message.get("requestKey")) and (
                    first := await self._messages.find_one(
                        {"requestKey": key}, {"createdAt": 1, "requestDigest": 1}
                    )
                ):
                    return first
        raise contended()

    async def insert_turn(self, question: Document | None, reply: Document) -> bool:
        """False if another writer came first. The reply leads, since it is the likelier to lose."""
        try:
            await self._database.unjournaled_messages.insert_many(
                [reply, question] if question else [reply]
            )
        except BulkWriteError as error:
            if error.details["writeErrors"][0]["code"] != _DUPLICATE_KEY:
                raise
            if error.details["nInserted"]:
                await self._messages.delete_one({"_id": reply["_id"]})
            return False
        return True

    async def page(self, conversation_id: ObjectId, size: int, token: str) -> tuple[Document, str]:
        """The query for one page, and the token of the next."""
        check_page_size(size)
        bounds = []
        if token:
            moment, last_id, _ = read_page_token(token)
            bounds.append(later({"createdAt": moment, "_id": last_id}))
        query = within(conversation_id, *bounds)
        if not size:
            return query, ""
        edge = await self._messages.find(
            query, {"createdAt": 1}, sort=OLDEST_FIRST, skip=size - 1, limit=2, hint=MESSAGE_ORDER
        ).to_list(None)
        if len(edge) < 2:
            return query, ""
        query = within(conversation_id, *bounds, earlier(edge[0], inclusive=True))
        return query, page_token(edge[0]["createdAt"], edge[0]["_id"])

    async def batches(self, query: Document, limit: int = 0) -> AsyncIterator[Document]:
        """The `messages` or the `part` of each response of a stream. There is at least one."""
        batch: list[store_pb2.Message] = []
        size = 0
        async with reading(
            self._messages,
            query,
            sort=OLDEST_FIRST,
            hint=MESSAGE_ORDER,
            limit=limit,
            batch_size=BATCH_MESSAGES,
        ) as cursor:
            async for stored in cursor:
                large = is_large(stored)
                batch.append(message_proto(_without_text(stored) if large else stored))
                batch[-1].in_parts = large
                size += batch[-1].ByteSize()
                if large or size > BATCH_BYTES or len(batch) == BATCH_MESSAGES:
                    yield {"messages": batch}
                    batch, size = [], 0
                for field in TEXT_FIELDS if large else ():
                    async for part in self._overflow.parts(stored, field):
                        yield {"part": part}
        yield {"messages": batch}

    async def remove_from(self, conversation_id: ObjectId, message_id: str) -> int:
        async with self.lock(conversation_id):
            first = await self.get(conversation_id, message_id)
            # The named message goes last, so that a removal that was cut short can be repeated.
            count = await self.remove(conversation_id, later(first))
            count += await self.remove(conversation_id, {"_id": first["_id"]})
        await self._conversations.commit(conversation_id)
        return count

    async def remove(self, conversation_id: ObjectId, *conditions: Document) -> int:
        chunked = within(conversation_id, *conditions, {"overflow": {"$exists": True}})
        ids = await self._messages.distinct("_id", chunked)
        removed = await self._messages.delete_many(within(conversation_id, *conditions))
        await self._overflow.remove(conversation_id, ids)
        return removed.deleted_count


def _without_text(message: Document) -> Document:
    return {key: value for key, value in message.items() if key not in TEXT_FIELDS}


def _requested(
    conversation_id: ObjectId, request: store_pb2.AppendMessageRequest, tails: Tails
) -> tuple[Document, Iterator[Document]]:
    tails.check(content=1, reasoning=1, images=len(request.images))
    texts = message_texts(request, tails)
    if (role := request.role.strip().lower()) not in ROLES:
        raise InvalidInput("invalid_request", f"role must be one of {', '.join(ROLES)}.")
    if not (request.HasField("content") or texts["content"][0].size or request.images):
        raise InvalidInput("invalid_request", "content may be left out only beside an image.")
    message = new_message(conversation_id, role)
    if request.idempotency_key:
        message["requestKey"] = digest("message", str(conversation_id), request.idempotency_key)
        message["requestDigest"] = digest(role, *(t for field in TEXT_FIELDS for t in texts[field]))
    return divide(message, texts)
