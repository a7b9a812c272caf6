"""The beginning of a stored turn. The first token waits for it."""

import asyncio
import secrets
from contextlib import suppress
from dataclasses import dataclass

from bson import ObjectId
from google.protobuf.json_format import MessageToDict
from pymongo.errors import BulkWriteError

from breeze.common.errors import Conflict
from breeze.common.limits import MAX_BODY_BYTES
from breeze.store.conversations import attachments, bodies, conversations, messages, order, versions
from breeze.store.conversations.records import DEFAULT_TITLE, fields
from breeze.store.database import Database, Document
from breeze.store.documents import ATTEMPTS, contended, invalid, not_found, object_id
from breeze.store.files import blobs
from breeze.store.quota import Quota
from breeze.store.turns import questions
from breeze.store.turns.history import Histories
from breeze.store.turns.questions import Asked, Changed
from breeze.store.turns.replies import RUNNING, STATE, Replies
from breeze.v1.chat_pb2 import Switches
from breeze.v1.turns_pb2 import BeginTurnRequest, BeginTurnResponse

_DUPLICATE_KEY = 11000
# One switch in two fields.
_SEARCH = {"webSearch", "alwaysSearch"}


@dataclass
class Turns:
    database: Database
    quota: Quota
    histories: Histories
    replies: Replies

    async def begin(self, request: BeginTurnRequest) -> BeginTurnResponse:
        text, images = request.message, list(request.images)
        body = {"content": [text], "images": images, "modelImages": list(request.model_images)}
        asked = Asked(body, attachments.file_ids(request.files))
        holder = object_id(request.conversation_id, "conversation")
        what = [request.from_id.strip().lower(), text, *images, *map(str, asked.files)]
        key = await messages.request_key("turn", holder, request.idempotency_key, what)
        async with self.database.lock(holder):
            for _ in range(ATTEMPTS):
                found = await versions.settled(
                    self.database, request.user_id, request.conversation_id
                )
                with suppress(Changed):
                    return await _Attempt(
                        self.database, self.quota, self.histories, self.replies, request, found, key
                    ).run(asked)
        raise contended()


def _abandoned(reply: Document, take_over: bool) -> bool:
    if reply["status"] == "streaming":
        return take_over and reply["empty"]
    return reply["status"] in ("failed", "interrupted") and not reply["answered"]


def _hidden(message: Document, parent: Document | None) -> Document:
    holder = message["conversationId"]
    kept = {key: value for key, value in message.items() if key not in ("conversationId", "after")}
    return {**kept, "hiddenIn": holder, "parent": parent["_id"] if parent else holder}


@dataclass
class _Attempt:
    database: Database
    quota: Quota
    histories: Histories
    replies: Replies
    request: BeginTurnRequest
    conversation: Document
    key: Document

    def __post_init__(self) -> None:
        self.holder: ObjectId = self.conversation["_id"]
        self.writer = secrets.token_hex(8)

    async def run(self, asked: Asked) -> BeginTurnResponse:
        request, mine = self.request, self.key.get("requestKey")
        rivals = {"$or": [{"openIn": self.holder}, *([{"requestKey": mine}] if mine else [])]}
        wanted = 0 if request.from_id or request.follow_only else request.history_bytes
        found, end = await asyncio.gather(
            self.database.messages.find(rivals, STATE).to_list(),
            self.histories.tail(self.conversation, wanted),
        )
        for other in found:
            if "openIn" in other and other["status"] not in RUNNING:
                await self.replies.settle(other)
                raise Changed
        same = next((other for other in found if mine and other.get("requestKey") == mine), None)
        if same and same.get("requestDigest") not in (None, self.key["requestDigest"]):
            raise messages.key_reused()
        if same and not _abandoned(same, request.take_over):
            return BeginTurnResponse(reply_id=str(same["_id"]), follow=True)
        if request.follow_only:
            raise not_found("reply")
        if any(other is not same for other in found):
            raise Conflict(
                "turn_in_progress",
                "A reply is still being written in this conversation. Wait for it, or stop it.",
            )
        if same:
            return await self._repeat(same)
        if request.from_id:
            return await self._replace(asked, end.last)
        question = await self._question(asked, end.last, end.end)
        reply = self._reply(question, question, {})
        return await self._insert([reply, question], BeginTurnResponse(history=end.history))

    async def _replace(self, asked: Asked, last: Document | None) -> BeginTurnResponse:
        """The new version is hidden until it has an answer."""
        version = await questions.new_version(self.database, self.holder, self.request, asked)
        if not isinstance(question := version.question, Asked):
            await self.quota.admit(self.conversation["user"], messages.OVERHEAD_BYTES)
            reply = _hidden(self._reply(question, last, version.switches), version.parent)
            response, _ = await self._to_answer(question, version.fork, reply)
            return await self._insert([reply], response)
        new = await self._question(question, last, 0)
        reply = _hidden(self._reply(new, new, version.switches), new)
        response, new["position"] = await self._to_answer(new, version.fork, reply)
        return await self._insert([reply, _hidden(new, version.fork)], response)

    async def _repeat(self, reply: Document) -> BeginTurnResponse:
        question = await self.database.messages.find_one(reply["questionId"], questions.WHOLE)
        if question is None:
            # MongoDB died between the two inserts, before either was acknowledged.
            await self.database.messages.delete_one({"_id": reply["_id"]})
            raise Changed
        fork = await questions.shown_parent(self.database, self.holder, question)
        response, _ = await self._to_answer(question, fork, reply)
        if not await self.replies.reopen(self.holder, reply, self.writer):
            raise Changed
        await conversations.commit(self.database, self.conversation, [reply, question])
        response.repeated = True
        return self._begun(reply, response)

    async def _question(self, asked: Asked, last: Document | None, position: int) -> Document:
        if not (asked.body["content"][0].strip() or asked.body["images"] or asked.files):
            raise invalid("message may be empty only beside an image or a file.")
        user = self.conversation["user"]
        question = messages.following(messages.new_message(self.holder, "user"), last)
        question |= await attachments.attach(
            self.database, user, asked.files, if_there=asked.reused_files
        )
        await self.quota.admit(user, messages.weight(question, asked.body))
        return await bodies.fill(self.database, question | {"position": position}, asked.body)

    def _reply(self, question: Document, last: Document | None, switches: Document) -> Document:
        given = MessageToDict(self.request.switches)
        if given.keys() & _SEARCH:
            switches = {key: value for key, value in switches.items() if key not in _SEARCH}
        reply = messages.following(messages.new_message(self.holder, "assistant"), last)
        reply |= {"status": "streaming", "openIn": self.holder, "writer": self.writer, "beat": 0}
        return reply | {"questionId": question["_id"], "switches": switches | given, **self.key}

    async def _to_answer(
        self, question: Document, fork: Document | None, reply: Document
    ) -> tuple[BeginTurnResponse, int]:
        """A stored question with its history, and its position."""
        asks = await self.histories.question(self.conversation, question)
        asks.switches.CopyFrom(Switches(**fields(reply.get("switches", {}))))
        before = await self.histories.tail(
            self.conversation,
            self.request.history_bytes,
            order.through(fork),
            image_bytes=MAX_BODY_BYTES - asks.ByteSize(),
        )
        return BeginTurnResponse(history=before.history, question=asks), before.end

    async def _insert(self, new: list[Document], response: BeginTurnResponse) -> BeginTurnResponse:
        """The reply leads, since it is the likelier to lose to another writer."""
        try:
            await self.database.unjournaled_messages.insert_many(new)
            if await conversations.commit(self.database, self.conversation, new):
                return self._begun(new[0], response)
        except BulkWriteError as error:
            if error.details["writeErrors"][0]["code"] != _DUPLICATE_KEY:
                raise
        ids = [message["_id"] for message in new]
        await self.database.messages.delete_many({"_id": {"$in": ids}})
        await blobs.remove(self.database, self.holder, ids)
        raise Changed

    def _begun(self, reply: Document, response: BeginTurnResponse) -> BeginTurnResponse:
        response.reply_id, response.writer = str(reply["_id"]), self.writer
        response.untitled = (self.conversation.get("title") or DEFAULT_TITLE) == DEFAULT_TITLE
        return response
