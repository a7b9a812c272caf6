"""The beginning of a stored turn. The first token waits for it."""

import asyncio
import secrets
from dataclasses import dataclass

from bson import ObjectId

from breeze.common.errors import Conflict, InvalidInput
from breeze.common.limits import MAX_BODY_BYTES
from breeze.common.parts import Tails
from breeze.common.text import Text
from breeze.store.conversations import Conversations
from breeze.store.database import Database, Document
from breeze.store.documents import DEFAULT_TITLE, digest
from breeze.store.edits import Edits
from breeze.store.history import Histories, Tail, prompt_fields, room_beside
from breeze.store.messages import ATTEMPTS, Messages, contended, following, new_message
from breeze.store.order import earlier, place
from breeze.store.overflow import Overflow, divide
from breeze.store.replies import STATE, Replies
from breeze.v1.turns_pb2 import BeginTurnRequest, BeginTurnResponse, PromptMessage

Begun = tuple[BeginTurnResponse, Tails]


@dataclass(frozen=True)
class _Asked:
    request: BeginTurnRequest
    message: Text
    images: list[Text]
    model_images: list[Text]

    @property
    def has_question(self) -> bool:
        return bool(self.message.size or self.images)


def _invalid(message: str) -> InvalidInput:
    return InvalidInput("invalid_request", message)


def _busy() -> Conflict:
    return Conflict(
        "turn_in_progress",
        "A reply is still being written in this conversation. Wait for it, or stop it.",
    )


class Turns:
    def __init__(
        self,
        database: Database,
        conversations: Conversations,
        messages: Messages,
        overflow: Overflow,
        histories: Histories,
        edits: Edits,
        replies: Replies,
    ) -> None:
        self._stored = database.messages
        self._conversations = conversations
        self._messages = messages
        self._overflow = overflow
        self._histories = histories
        self._edits = edits
        self._replies = replies

    async def begin(self, request: BeginTurnRequest, tails: Tails) -> Begun:
        tails.check(message=1, images=len(request.images), model_images=len(request.model_images))
        asked = _Asked(
            request,
            tails.whole("message", request.message),
            tails.each_whole("images", request.images),
            tails.each_whole("model_images", request.model_images),
        )
        conversation = await self._conversations.get(request.user_id, request.conversation_id)
        async with self._messages.lock(conversation["_id"]):
            for _ in range(ATTEMPTS):
                if begun := await self._attempt(conversation["_id"], asked):
                    break
            else:
                raise contended()
        if not (response := begun[0]).follow:
            await self._conversations.commit(conversation["_id"])
            response.untitled = (conversation.get("title") or DEFAULT_TITLE) == DEFAULT_TITLE
        return begun

    async def _attempt(self, conversation_id: ObjectId, asked: _Asked) -> Begun | None:
        """None if the conversation changed on the way."""
        request = asked.request
        # The question's id is drawn first, so that ids are in the order of the messages.
        reply = {"questionId": ObjectId(), **new_message(conversation_id, "assistant")}
        reply |= {"status": "streaming", "open": True, "begun": False, "beat": 0}
        reply["writer"] = secrets.token_hex(8)
        rivals: list[Document] = [{"conversationId": conversation_id, "open": True}]
        if request.idempotency_key:
            reply["requestKey"] = digest("turn", str(conversation_id), request.idempotency_key)
            rivals.append({"requestKey": reply["requestKey"]})
        found, tail = await asyncio.gather(
            self._stored.find({"$or": rivals}, STATE).to_list(None),
            self._histories.tail(
                conversation_id,
                0 if request.from_id else request.history_bytes,
                room=MAX_BODY_BYTES,
            ),
        )
        for other in found:
            if "open" in other and other["status"] != "streaming":
                await self._replies.settle(other)
                return None
        for other in found:
            if "requestKey" in other and other["requestKey"] == reply.get("requestKey"):
                return await self._repeat(other, reply["writer"], asked, busy=len(found) > 1)
        if found:
            raise _busy()
        if request.from_id:
            return await self._replace(reply, tail, asked)
        return await self._ask(reply, tail.last, tail, asked)

    async def _ask(
        self, reply: Document, last: Document | None, tail: Tail, asked: _Asked
    ) -> Begun | None:
        conversation_id = reply["conversationId"]
        if asked.message.blank and not asked.images:
            raise _invalid("message may be empty only beside an image.")
        question = new_message(conversation_id, "user")
        question |= {"_id": reply["questionId"], "position": tail.end}
        texts = {
            "content": [asked.message],
            "images": asked.images,
            "modelImages": asked.model_images,
        }
        question, chunks = divide(following(question, last), texts)
        reply = following(reply, question)
        reply["position"] = tail.end + asked.message.size
        await self._overflow.save(chunks)
        if await self._messages.insert_turn(question, reply):
            return _begun(reply, tail)
        await self._overflow.remove(conversation_id, [question["_id"]])
        return None

    async def _replace(self, reply: Document, end: Tail, asked: _Asked) -> Begun | None:
        conversation_id, request = reply["conversationId"], asked.request
        first = await self._messages.get(conversation_id, request.from_id)
        if end.last is None:
            return None
        edited = first.get("role") == "user"
        if not edited and (first.get("role") != "assistant" or asked.has_question):
            raise _invalid(
                "fromId must name a user message, to edit it, "
                "or a reply and come with no message or images, to regenerate it."
            )
        reply["replaces"] = {"from": place(first), "to": place(end.last), "edited": edited}
        if "requestKey" in reply and (
            withdrawn := await self._edits.discard({"requestKey": reply["requestKey"]})
        ):
            reply["_id"] = withdrawn["_id"]
        if edited:
            tail = await self._before(conversation_id, first, request, MAX_BODY_BYTES)
            return await self._ask(reply, end.last, tail, asked)

        before = await self._messages.last(conversation_id, earlier(first), {"role": "user"})
        question = await self._histories.question(before["_id"]) if before else None
        if question is None:
            raise _invalid("This reply has no question before it. Send a message instead.")
        tail = await self._before(conversation_id, question, request, room_beside(question))
        reply = following({**reply, "questionId": question["_id"]}, end.last)
        inserted = await self._messages.insert_turn(None, reply)
        return _begun(reply, tail, question) if inserted else None

    async def _repeat(
        self, reply: Document, writer: str, asked: _Asked, *, busy: bool
    ) -> Begun | None:
        request = asked.request
        abandoned = reply["status"] == "failed" or (
            reply["status"] == "streaming" and request.take_over
        )
        if reply["begun"] or not abandoned:
            return BeginTurnResponse(reply_id=str(reply["_id"]), follow=True), Tails()
        if busy:
            raise _busy()
        conversation_id = reply["conversationId"]
        saved = await self._stored.find_one({"_id": reply["questionId"]}, {"createdAt": 1})
        if saved is None:
            # MongoDB died between the two inserts, before either was acknowledged.
            await self._stored.delete_one({"_id": reply["_id"]})
            return None
        question = None if asked.has_question else await self._histories.question(saved["_id"])
        # An edit's history ends where the messages that it replaces begin.
        cut = reply["replaces"]["from"] if reply.get("replaces", {}).get("edited") else saved
        tail = await self._before(conversation_id, cut, request, room_beside(question))
        if await self._replies.reopen(reply, writer):
            return _begun({**reply, "writer": writer}, tail, question)
        return None

    async def _before(
        self, conversation_id: ObjectId, message: Document, request: BeginTurnRequest, room: int
    ) -> Tail:
        return await self._histories.tail(
            conversation_id, request.history_bytes, earlier(message), room=room
        )


def _begun(reply: Document, tail: Tail, question: Document | None = None) -> Begun:
    asked = question and prompt_fields(question, tail.tails, "question")
    response = BeginTurnResponse(
        reply_id=str(reply["_id"]),
        writer=reply["writer"],
        history=tail.history,
        question=PromptMessage(**asked) if asked else None,
    )
    return response, tail.tails
