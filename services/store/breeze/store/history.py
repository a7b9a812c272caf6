"""The end of a conversation, as a model is shown it.

A message's `position` is the bytes of user and assistant content before it. It is a shortcut:
messages that lack one are added up, back to the nearest that has one.
"""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass

from bson import ObjectId

from breeze.common.limits import MAX_BODY_BYTES
from breeze.common.parts import Tails
from breeze.common.text import Text, byte_length
from breeze.store.database import MESSAGE_ORDER, Collection, Document, reading
from breeze.store.order import NEWEST_FIRST, earlier, later, within
from breeze.store.overflow import Overflow
from breeze.v1 import turns_pb2

PROMPT_ROLES = ("user", "assistant")
CONTENT_BYTES = {
    "$cond": [
        {"$in": ["$role", PROMPT_ROLES]},
        {"$ifNull": ["$overflow.content", {"$strLenBytes": {"$ifNull": ["$content", ""]}}]},
        0,
    ]
}
# No window holds more.
MAX_HISTORY_BYTES = 16 * 2**20
TYPICAL_MESSAGE_BYTES = 350

_FIELDS = {"role": 1, "content": 1, "createdAt": 1, "position": 1, "overflow": 1}
# An original can be many megabytes, and is not needed where there is a model's copy.
_FIELDS_WITH_IMAGES = {**_FIELDS, "images": {"$cond": ["$overflow.modelImages", None, "$images"]}}


@dataclass(frozen=True)
class Tail:
    history: turns_pb2.History
    # The strings that `history` has no room for.
    tails: Tails
    # The newest message of any role.
    last: Document | None
    # The position of a message that would follow.
    end: int


class Histories:
    def __init__(self, messages: Collection, overflow: Overflow) -> None:
        self._messages = messages
        self._overflow = overflow

    async def tail(
        self,
        conversation_id: ObjectId,
        wanted: int,
        *bounds: Document,
        room: int,
        images: bool = True,
    ) -> Tail:
        """Text and images together keep to `room` bytes. The oldest images yield first."""
        wanted = min(wanted, MAX_HISTORY_BYTES)
        fields = _FIELDS_WITH_IMAGES if images else _FIELDS
        shown: list[Document] = []
        held = 0
        last = None
        more = False
        async with aclosing(self._backwards(conversation_id, bounds, fields, wanted)) as messages:
            async for message in messages:
                last = last or message
                if more := held >= wanted:
                    break
                if message.get("role") not in PROMPT_ROLES:
                    continue
                size = _content_bytes(message)
                if more := held + size > room:
                    break
                held += size
                if "overflow" in message or message.get("images"):
                    spare = room - held if images else 0
                    message = await self._complete(conversation_id, message, spare)
                    room -= sum(image.size for image in message["images"])
                shown.append(message)
        history, tails = turns_pb2.History(), Tails()
        for index, message in enumerate(reversed(shown)):
            history.messages.add(**prompt_fields(message, tails, "history", index))
        if more:
            history.skipped_bytes = await self._position(conversation_id, bounds, shown)
        return Tail(history, tails, last, history.skipped_bytes + held)

    async def _backwards(
        self, conversation_id: ObjectId, bounds: Sequence[Document], fields: Document, wanted: int
    ) -> AsyncGenerator[Document]:
        """Unlike a batch, a limit that is reached needs no round trip to close the cursor."""
        rest: Document = {}
        typical = TYPICAL_MESSAGE_BYTES
        while True:
            limit = min(max(wanted, 0) // typical + 8, 1000)
            seen = characters = 0
            async with reading(
                self._messages,
                within(conversation_id, *bounds, rest),
                fields,
                sort=NEWEST_FIRST,
                hint=MESSAGE_ORDER,
                limit=limit,
                batch_size=limit + 1,
            ) as cursor:
                async for message in cursor:
                    seen += 1
                    if message.get("role") in PROMPT_ROLES:
                        characters += len(message.get("content") or "")
                    yield message
            if seen < limit:
                return
            rest, wanted = earlier(message), wanted - characters
            typical = characters * 3 // (4 * seen) + 1

    async def question(self, message_id: ObjectId) -> Document | None:
        if (found := await self._messages.find_one({"_id": message_id})) is None:
            return None
        return await self._complete(found["conversationId"], found, 2 * MAX_BODY_BYTES)

    async def _complete(self, conversation_id: ObjectId, message: Document, room: int) -> Document:
        """With all of its content, and with its images if they fit in `room` bytes, as `Text`s."""
        message = {**message, "conversationId": conversation_id}
        moved, inline = message.get("overflow", {}), message.get("images") or []
        source = "modelImages" if "modelImages" in moved else "images"
        fits = moved.get(source, sum(map(len, inline))) <= room
        images = await self._overflow.load(message, source) if fits else []
        # The chunks are gone if the message has just been deleted.
        (content,) = await self._overflow.load(message, "content") or [Text()]
        return {**message, "content": content, "images": images, "ready": source == "modelImages"}

    async def _position(
        self, conversation_id: ObjectId, bounds: Sequence[Document], shown: list[Document]
    ) -> int:
        """Of the oldest message in `shown`, or of the end of `bounds` if none is shown."""
        passed = 0
        for message in reversed(shown):
            if "position" in message:
                return int(message["position"]) - passed
            passed += _content_bytes(message)
        before = [earlier(shown[-1])] if shown else bounds
        anchor = await self._messages.find_one(
            within(conversation_id, *before, {"position": {"$exists": True}}),
            {"createdAt": 1, "position": 1},
            sort=NEWEST_FIRST,
            hint=MESSAGE_ORDER,
        )
        between = within(conversation_id, *before, later(anchor, inclusive=True) if anchor else {})
        sums = await self._messages.aggregate(
            [{"$match": between}, {"$group": {"_id": None, "bytes": {"$sum": CONTENT_BYTES}}}],
            hint=MESSAGE_ORDER,
        ).to_list(None)
        return (anchor["position"] if anchor else 0) + sum(int(each["bytes"]) for each in sums)


def _content_bytes(message: Document) -> int:
    if moved := message.get("overflow", {}).get("content"):
        return int(moved)
    content = message.get("content") or ""
    return content.size if isinstance(content, Text) else byte_length(content)


def room_beside(question: Document | None) -> int:
    """The bytes that a response has for its history."""
    texts = [question["content"], *question["images"]] if question else []
    return MAX_BODY_BYTES - sum(text.size for text in texts)


def prompt_fields(message: Document, tails: Tails, field: str, item: int = 0) -> Document:
    """Of a `PromptMessage`, whose parts go by the name `field`."""
    content = tails.cut(field, message.get("content") or "", item)
    fields = {"role": message["role"], "content": content}
    if message.get("images"):
        images = tails.cut_each(f"{field}.{item}.images", message["images"])
        fields |= {"images": images, "images_ready": message["ready"]}
    return fields
