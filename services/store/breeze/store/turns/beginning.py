"""The beginning of a stored turn. The first token waits for it."""

import asyncio
import secrets
from contextlib import suppress
from dataclasses import dataclass, field

from bson import ObjectId
from google.protobuf.json_format import MessageToDict
from pymongo.errors import BulkWriteError

from breeze.common.errors import Conflict, InvalidInput
from breeze.common.limits import MAX_BODY_BYTES
from breeze.store.conversations import bodies, conversations, messages, order, versions
from breeze.store.conversations.records import DEFAULT_TITLE, fields
from breeze.store.database import Database, Document
from breeze.store.documents import ATTEMPTS, contended, digest, not_found, object_id
from breeze.store.files import blobs
from breeze.store.turns import history
from breeze.store.turns.replies import RUNNING, STATE, Replies
from breeze.v1.store_pb2 import Message
from breeze.v1.turns_pb2 import BeginTurnRequest, BeginTurnResponse

_DUPLICATE_KEY = 11000
# One switch in two fields.
_SEARCH = {"webSearch", "alwaysSearch"}
_WHOLE = {"reasoning": 0}


class _Changed(Exception):
    """The conversation is no longer as it was read."""


def _invalid(message: str) -> InvalidInput:
    return InvalidInput("invalid_request", message)


async def begin(
    database: Database, replies: Replies, request: BeginTurnRequest
) -> BeginTurnResponse:
    text, images = request.message, list(request.images)
    body = {"content": [text], "images": images, "modelImages": list(request.model_images)}
    holder, key = object_id(request.conversation_id, "conversation"), {}
    if request.idempotency_key:
        asked = (request.from_id.strip().lower(), text, *images)
        large = images or len(text) > bodies.SLICE_CHARACTERS
        key["requestKey"] = digest("turn", str(holder), request.idempotency_key)
        key["requestDigest"] = await asyncio.to_thread(digest, *asked) if large else digest(*asked)
    async with database.lock(holder):
        for _ in range(ATTEMPTS):
            found = await versions.settled(database, request.user_id, request.conversation_id)
            with suppress(_Changed):
                return await _Attempt(database, replies, request, found, dict(body), key).run()
    raise contended()


@dataclass
class _Attempt:
    database: Database
    replies: Replies
    request: BeginTurnRequest
    conversation: Document
    body: dict[str, list[str]]
    key: Document
    writer: str = field(default_factory=lambda: secrets.token_hex(8))

    @property
    def holder(self) -> ObjectId:
        return ObjectId(self.conversation["_id"])

    async def run(self) -> BeginTurnResponse:
        request, mine = self.request, self.key.get("requestKey")
        rivals = {"$or": [{"openIn": self.holder}, *([{"requestKey": mine}] if mine else [])]}
        wanted = 0 if request.from_id or request.follow_only else request.history_bytes
        found, end = await asyncio.gather(
            self.database.messages.find(rivals, STATE).to_list(),
            history.tail(self.database, self.conversation, wanted),
        )
        for other in found:
            if "openIn" in other and other["status"] not in RUNNING:
                await self.replies.settle(other)
                raise _Changed
        same = next((other for other in found if mine and other.get("requestKey") == mine), None)
        if same and same.get("requestDigest") not in (None, self.key["requestDigest"]):
            raise messages.key_reused()
        if same and not self._abandoned(same):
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
            return await self._replace(end.last)
        question = await self._question(end.last, end)
        return await self._insert(question, self._reply(question, question, {}), end)

    def _abandoned(self, reply: Document) -> bool:
        if reply["status"] == "streaming":
            return bool(self.request.take_over and reply["empty"])
        return reply["status"] in ("failed", "interrupted") and not reply["answered"]

    async def _question(self, last: Document | None, before: history.Tail) -> Document:
        if not (self.body["content"][0].strip() or self.body["images"]):
            raise _invalid("message may be empty only beside an image.")
        question = messages.following(messages.new_message(self.holder, "user"), last)
        return await bodies.fill(self.database, question | {"position": before.end}, self.body)

    def _reply(self, question: Document, last: Document | None, switches: Document) -> Document:
        given = MessageToDict(self.request.switches)
        if given.keys() & _SEARCH:
            switches = {key: switches[key] for key in switches.keys() - _SEARCH}
        reply = messages.following(messages.new_message(self.holder, "assistant"), last)
        reply |= {"status": "streaming", "openIn": self.holder, "writer": self.writer, "beat": 0}
        return reply | {"questionId": question["_id"], "switches": switches | given, **self.key}

    async def _replace(self, last: Document | None) -> BeginTurnResponse:
        """The new version is hidden until it has an answer."""
        database, request, body = self.database, self.request, self.body
        old = await messages.get(database, self.holder, request.from_id, _WHOLE)
        editing, parent = old.get("role") == "user", await self._parent(old)
        if not editing and (old.get("role") != "assistant" or body["content"][0].strip()):
            raise _invalid(
                "fromId must name a user message, to edit it, "
                "or a reply and come with no message, to regenerate it."
            )
        asked, switches = old, (await self._answer_to(old) if editing else old).get("switches", {})
        if not editing:
            found = await messages.last(
                database, self.holder, order.through(parent), {"role": "user"}
            )
            if not found:
                raise _invalid("This reply has no question before it. Send a message instead.")
            asked = await messages.get(database, self.holder, found["_id"], _WHOLE)
        fork, new_images = await self._parent(asked), bool(body["images"] or request.replace_images)
        if not editing and not new_images:
            reply = self._hidden(self._reply(asked, last, switches), parent)
            return await self._insert(None, reply, *await self._before(asked, fork))
        if not editing:
            body["content"] = await bodies.load(database, asked, "content")
        for name in () if new_images else ("images", "modelImages"):
            body[name] = await bodies.load(database, asked, name)
        before = await self._history(fork, body["modelImages"] or body["images"])
        question = await self._question(last, before)
        reply = self._hidden(self._reply(question, question, switches), question)
        asks = await self._as_asked(question)
        return await self._insert(self._hidden(question, fork), reply, before, asks)

    def _hidden(self, message: Document, parent: Document | None) -> Document:
        kept = {key: message[key] for key in message.keys() - {"conversationId", "after"}}
        return {**kept, "hiddenIn": self.holder, "parent": (parent or self.conversation)["_id"]}

    async def _parent(self, message: Document) -> Document | None:
        """Shown. A window that is behind the times may ask from a line that is hidden by now."""
        if "hiddenIn" not in message:
            return await messages.last(self.database, self.holder, order.earlier(message))
        if message["parent"] == self.holder:
            return None
        parent = await messages.get(self.database, self.holder, message["parent"])
        if "hiddenIn" in parent:
            await versions.show(self.database, self.holder, parent["_id"])
            raise _Changed
        return parent

    async def _answer_to(self, question: Document) -> Document:
        query = {"hiddenIn": self.holder, "parent": question["_id"]}
        if "hiddenIn" not in question:
            query = order.within(self.holder, order.later(question))
        return (
            await self.database.messages.find_one(query, ["switches"], sort=order.OLDEST_FIRST)
            or {}
        )

    async def _repeat(self, reply: Document) -> BeginTurnResponse:
        question = await self.database.messages.find_one(reply["questionId"], _WHOLE)
        if question is None:
            # MongoDB died between the two inserts, before either was acknowledged.
            await self.database.messages.delete_one({"_id": reply["_id"]})
            raise _Changed
        before, asks = await self._before(question, await self._parent(question))
        if not await self.replies.reopen(
            self.holder, reply, {"writer": self.writer, "content": ""}
        ):
            raise _Changed
        await conversations.commit(self.database, self.conversation, **self._marks(reply))
        return self._begun(reply, before, asks, repeated=True)

    async def _before(
        self, question: Document, parent: Document | None
    ) -> tuple[history.Tail, Message]:
        asks = await self._as_asked(question)
        return await self._history(parent, [asks.content, *asks.images]), asks

    async def _history(self, last: Document | None, beside: list[str]) -> history.Tail:
        room, wanted = MAX_BODY_BYTES - sum(map(len, beside)), self.request.history_bytes
        bound = order.through(last)
        return await history.tail(self.database, self.conversation, wanted, bound, image_bytes=room)

    async def _as_asked(self, question: Document) -> Message:
        ready = "modelImages" in question.get("overflow", ())
        images = await bodies.load(self.database, question, "modelImages" if ready else "images")
        text = await bodies.text(self.database, question)
        return Message(role="user", content=text, images=images, images_ready=ready)

    async def _insert(
        self,
        question: Document | None,
        reply: Document,
        before: history.Tail,
        asks: Message | None = None,
    ) -> BeginTurnResponse:
        """The reply leads, since it is the likelier to lose to another writer."""
        new = [reply, question] if question else [reply]
        try:
            await self.database.unjournaled_messages.insert_many(new)
            if await conversations.commit(self.database, self.conversation, **self._marks(reply)):
                return self._begun(reply, before, asks)
        except BulkWriteError as error:
            if error.details["writeErrors"][0]["code"] != _DUPLICATE_KEY:
                raise
        ids = [message["_id"] for message in new]
        await self.database.messages.delete_many({"_id": {"$in": ids}})
        await blobs.remove(self.database, self.holder, ids)
        raise _Changed

    def _marks(self, reply: Document) -> dict[str, bool]:
        return {"hasVersions": True} if "hiddenIn" in reply else {}

    def _begun(
        self, reply: Document, before: history.Tail, asks: Message | None, repeated: bool = False
    ) -> BeginTurnResponse:
        if asks is not None:
            asks.switches.MergeFrom(type(asks.switches)(**fields(reply.get("switches", {}))))
        return BeginTurnResponse(
            reply_id=str(reply["_id"]),
            writer=self.writer,
            history=before.history,
            question=asks,
            untitled=(self.conversation.get("title") or DEFAULT_TITLE) == DEFAULT_TITLE,
            repeated=repeated,
        )
