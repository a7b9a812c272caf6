"""Following and stopping a reply, whichever store its writer saves to."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from weakref import WeakValueDictionary

from bson import ObjectId

from breeze.common.errors import BreezeError, Unavailable, stopped_without_text
from breeze.store.conversations import bodies
from breeze.store.conversations.records import DONE_KEYS, done_proto, fields
from breeze.store.database import Database, Document
from breeze.store.documents import not_found
from breeze.store.turns.replies import RUNNING, STATE, STOPPED, Replies, reply_in, text_of
from breeze.v1 import chat_pb2

# This store's own writes wake a follower at once; only another store's are found by polling.
POLL_SECONDS = 0.1
OUTAGE_SECONDS = 30
STOP_SECONDS = 2

_KINDS = {"reasoning": "reasoning", "content": "text"}
_KEYS = ("conversationId", "hiddenIn", "overflow", "status", "openIn", "writer", "failure")
_SHOWN = dict.fromkeys((*_KEYS, *DONE_KEYS), 1)


class _Watch:
    """One reply as it was last read, for all its followers. Whoever needs news first reads it."""

    def __init__(self, database: Database, replies: Replies, query: Document) -> None:
        self.reply: Document = dict.fromkeys(_KINDS, "")
        self._database, self._replies, self._query = database, replies, query
        self._reading, self._change, self._read_at = asyncio.Lock(), asyncio.Event(), 0.0

    async def now(self) -> Document:
        self._replies.announce(self._query["_id"])
        async with self._reading:
            return await self._read()

    async def after(self, seen: Document) -> Document:
        async with self._reading:
            while self.reply is seen:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._change.wait(), POLL_SECONDS)
                try:
                    with self._database.available():
                        await self._read()
                except Unavailable:
                    self._change.clear()
                    if time.monotonic() > self._read_at + OUTAGE_SECONDS:
                        raise
        return self.reply

    async def _read(self) -> Document:
        self._change, known = self._replies.next_change(self._query["_id"]), self.reply
        news = {f: {"$substrCP": [text_of(f), len(known[f]), 2**30]} for f in _KINDS}
        if not (reply := await self._database.messages.find_one(self._query, _SHOWN | news)):
            raise not_found("reply")
        if _begun_anew(known, reply):
            self.reply = dict.fromkeys(_KINDS, "")
            return await self._read()
        for field in _KINDS:
            whole = await bodies.text(self._database, reply, field)
            reply[field] = whole if field in reply.get("overflow", ()) else known[field] + whole
        self.reply, self._read_at = reply, time.monotonic()
        return reply


def _begun_anew(before: Document, after: Document) -> bool:
    return "status" in before and after.get("writer") not in (None, before.get("writer"))


def _running(reply: Document) -> bool:
    """A reply that has ended is still open until its version is shown."""
    return "openIn" in reply


class Followers:
    def __init__(self, database: Database, replies: Replies) -> None:
        self._database = database
        self._replies = replies
        self._watches: WeakValueDictionary[tuple[ObjectId, ObjectId], _Watch] = (
            WeakValueDictionary()
        )

    def _watch(self, holder: ObjectId, query: Document) -> _Watch:
        watch = _Watch(self._database, self._replies, query)
        return self._watches.setdefault((holder, query["_id"]), watch)

    async def follow(self, holder: ObjectId, reply_id: str) -> AsyncIterator[chat_pb2.Event]:
        watch = self._watch(holder, reply_in(holder, reply_id))
        reply, sent = await watch.now(), dict.fromkeys(_KINDS, "")
        yield chat_pb2.Event(admitted=chat_pb2.Admitted(message_id=str(reply["_id"])))
        while True:
            for field, kind in _KINDS.items():
                start = 0 if _begun_anew(sent, reply) else len(sent[field])
                for piece in bodies.slices(reply[field][start:]):
                    yield chat_pb2.Event(**fields({kind: piece}))
            if not _running(reply):
                break
            sent, reply = reply, await watch.after(reply)
        if "failure" in reply:
            raise BreezeError(**reply["failure"])
        if reply.get("status") == "stopped" and not reply["content"].strip():
            raise stopped_without_text()
        # A reply that a client saved itself has no record of how it ended.
        done = done_proto(reply) if "status" in reply else chat_pb2.Done(finish_reason="stop")
        yield chat_pb2.Event(done=done)

    async def stop(self, holder: ObjectId, reply_id: str) -> None:
        """Returns when the reply has ended for good, so that the next turn is not refused."""
        watch = self._watch(holder, query := reply_in(holder, reply_id))
        await self._database.messages.update_one(
            query | {"status": "streaming"}, {"$set": {"status": "stopping"}}
        )
        reply, deadline = await watch.now(), time.monotonic() + STOP_SECONDS
        while reply.get("status") == "stopping" and time.monotonic() < deadline:
            reply = await watch.after(reply)
        if reply.get("status") == "interrupted":
            await self._replies.end(
                query | {"status": "interrupted"}, {"status": "failed"}, final=True
            )
        await self._replies.end(query | {"status": {"$in": RUNNING}}, STOPPED, final=True)
        if ended := await self._database.messages.find_one(query | {"openIn": holder}, STATE):
            await self._replies.settle(ended)
