"""Following and stopping a reply, whichever store its writer saves to."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress

from bson import ObjectId

from breeze.common.errors import BreezeError, Unavailable, stopped_without_text
from breeze.store.database import Database, Document
from breeze.store.documents import done_fields, done_proto, not_found, object_id
from breeze.store.overflow import Overflow
from breeze.store.replies import Replies, text_of
from breeze.v1 import chat_pb2

# This store's own writes wake a follower at once; only another store's are found by polling.
POLL_SECONDS = 0.1
OUTAGE_SECONDS = 30
STOP_SECONDS = 2

_SHOWN = dict.fromkeys(["conversationId", "overflow", "failure", *done_fields(chat_pb2.Done())], 1)


async def _wait(change: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(POLL_SECONDS):
            await change.wait()


class Followers:
    def __init__(self, database: Database, replies: Replies, overflow: Overflow) -> None:
        self._database = database
        self._replies = replies
        self._overflow = overflow

    async def follow(
        self, conversation_id: ObjectId, reply_id: str
    ) -> AsyncIterator[chat_pb2.Event]:
        query = _reply(conversation_id, reply_id)
        sent = {"reasoning": 0, "content": 0}
        change = self._replies.next_change(query["_id"])
        reply = await self._read(query, sent)
        yield chat_pb2.Event(admitted=chat_pb2.Admitted(message_id=str(query["_id"])))
        blank = True
        while True:
            blank = blank and not reply["content"].strip()
            for field, kind in (("reasoning", "reasoning"), ("content", "text")):
                async for part in self._overflow.parts(reply, field):
                    if part["text"]:
                        yield chat_pb2.Event(**{kind: part["text"]})
            if reply.get("status") != "streaming":
                break
            sent = {field: count + len(reply[field]) for field, count in sent.items()}
            await _wait(change)
            change = self._replies.next_change(query["_id"])
            reply = await self._read_through_outage(query, sent)
        if "failure" in reply:
            raise BreezeError(reply["failure"]["code"], reply["failure"]["message"])
        if blank and reply.get("status") == "stopped":
            raise stopped_without_text()
        # A reply that a client saved itself has no record of how it ended.
        done = done_proto(reply) if "status" in reply else chat_pb2.Done(finish_reason="stop")
        yield chat_pb2.Event(done=done)

    async def stop(self, conversation_id: ObjectId, reply_id: str) -> None:
        """Returns when the reply has ended, so that the caller's next turn is not refused."""
        query = _reply(conversation_id, reply_id)
        await self._database.messages.update_one(
            {**query, "$or": [{"status": "streaming"}, {"lapsed": True}]},
            {"$set": {"stopRequested": True}},
        )
        deadline = time.monotonic() + STOP_SECONDS
        while time.monotonic() < deadline:
            change = self._replies.next_change(query["_id"])
            if (await self._read(query, {})).get("status") != "streaming":
                return
            await _wait(change)
        await self._replies.lapse(query, done_fields(chat_pb2.Done(finish_reason="stopped")))

    async def _read(self, query: Document, sent: dict[str, int]) -> Document:
        news = {name: {"$substrCP": [text_of(name), count, 2**30]} for name, count in sent.items()}
        for collection in (self._database.messages, self._database.withdrawn):
            if reply := await collection.find_one(query, _SHOWN | news):
                return reply
        raise not_found("reply")

    async def _read_through_outage(self, query: Document, sent: dict[str, int]) -> Document:
        deadline = time.monotonic() + OUTAGE_SECONDS
        while True:
            try:
                with self._database.available():
                    return await self._read(query, sent)
            except Unavailable:
                if time.monotonic() > deadline:
                    raise
            await asyncio.sleep(POLL_SECONDS)


def _reply(conversation_id: ObjectId, reply_id: str) -> Document:
    return {
        "_id": object_id(reply_id, "reply"),
        "conversationId": conversation_id,
        "role": "assistant",
    }
