"""The text at the end of the shown line.

A message's `position` is the bytes of user and assistant content before it. It is a shortcut:
messages that lack one are added up, back to the nearest that has one. It is unset when a message
before it changes, so it also tells whether a tail that was read earlier still holds.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

from bson import ObjectId
from cachetools import TTLCache

from breeze.common.history import byte_length, clip
from breeze.store.conversations import bodies, messages
from breeze.store.conversations.order import NEWEST_FIRST, earlier, later, within
from breeze.store.conversations.records import fields, status_of
from breeze.store.database import MESSAGE_ORDER, Database, Document, reading
from breeze.v1.store_pb2 import Message
from breeze.v1.turns_pb2 import History

TYPICAL_MESSAGE_BYTES = 350
NEVER_CLIPPED_BYTES = 1000
# A shorter tail is read again as quickly as it is checked.
LEAST_KEPT_BYTES = 32 * 2**10
KEPT_BYTES = 64 * 2**20
KEPT_SECONDS = 900
# A tail that is further behind is read anew.
NEWEST_MESSAGES = 12

_KEYS = (
    *("conversationId", "role", "content", "createdAt", "position", "overflow"),
    *("files.id", "sources", "status", "failure"),
)
_FIELDS = {**dict.fromkeys(_KEYS, 1), "imageCount": bodies.IMAGE_COUNT}


@dataclass
class Tail:
    history: History = field(default_factory=History)
    # The newest message of any role, without its text.
    last: Document | None = None
    # The bytes of content in `history`, and the position of a message that would follow.
    held: int = 0
    end: int = 0
    # The messages that may have images, by their place in `history`, oldest first.
    illustrated: dict[int, Document] = field(default_factory=dict)

    def copy(self) -> "Tail":
        copied = Tail(History(), self.last, self.held, self.end, dict(self.illustrated))
        copied.history.CopyFrom(self.history)
        return copied

    def add(self, stored: Document, longest: int) -> None:
        """`stored` has all its content."""
        text = stored.pop("content", None) or ""
        self.last, size = stored, byte_length(text)
        if stored.get("role") not in messages.PROMPT_ROLES:
            return
        if stored["imageCount"] or "overflow" in stored:
            self.illustrated[len(self.history.messages)] = stored
        message = self.history.messages.add(role=stored["role"])
        message.content = text = clip(text, longest) if size > longest else text
        message.omitted_bytes = size - byte_length(text) if size > longest else 0
        self.held, self.end = self.held + size - message.omitted_bytes, self.end + size
        _describe(message, stored)

    def trim(self, wanted: int) -> None:
        """To as few messages as hold `wanted` bytes."""
        count = 0
        for message in self.history.messages:
            if self.held - (size := byte_length(message.content)) < wanted:
                break
            count, self.held = count + 1, self.held - size
            self.history.skipped_bytes += size + message.omitted_bytes
        del self.history.messages[:count]
        self.illustrated = {n - count: each for n, each in self.illustrated.items() if n >= count}


def _describe(message: Message, stored: Document) -> None:
    if "status" in stored:
        message.status = status_of(stored)
    if "failure" in stored:
        message.failure.code = stored["failure"]["code"]
    for file in stored.get("files", ()):
        message.files.add(id=str(file["id"]))
    for source in stored.get("sources", ()):
        message.done.sources.add(**fields(source))


def _size(stored: Document) -> int:
    if stored.get("role") not in messages.PROMPT_ROLES:
        return 0
    return stored.get("overflow", {}).get("content") or byte_length(stored.get("content") or "")


def _end(newest_first: list[Document]) -> int | None:
    """The position after these messages, if one of them has its own."""
    size = 0
    for stored in newest_first:
        size += _size(stored)
        if "position" in stored:
            return int(stored["position"]) + size
    return None


class Tails:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._kept: TTLCache[tuple[ObjectId, int], Tail] = TTLCache(
            KEPT_BYTES,
            KEPT_SECONDS,
            getsizeof=lambda tail: tail.held + 200 * len(tail.history.messages),
        )

    async def read(self, holder: ObjectId, wanted: int, *bounds: Document) -> Tail:
        longest, query = max(wanted // 2, NEVER_CLIPPED_BYTES), within(holder, *bounds)
        kept = self._kept.get((holder, wanted))
        tail, news = (kept and await self._since(kept, query)) or await self._all(
            query, wanted, longest
        )
        running = any(status_of(stored) == "streaming" for stored in news[:NEWEST_MESSAGES])
        for count, stored in enumerate(reversed(news), 1):
            if "content" in stored.get("overflow", ()):
                stored["content"] = await bodies.text(self._database, stored)
            tail.add(stored, longest)
            if count % 1000 == 0:
                await asyncio.sleep(0)
        tail.trim(wanted)
        if tail.held >= LEAST_KEPT_BYTES and not running:
            with suppress(ValueError):
                self._kept[holder, wanted] = tail.copy()
        return tail

    async def _since(self, kept: Tail, query: Document) -> tuple[Tail, list[Document]] | None:
        """The tail and the messages after it, newest first. None if it no longer holds."""
        newest = await self._database.messages.find(
            query, _FIELDS, sort=NEWEST_FIRST, hint=MESSAGE_ORDER, limit=NEWEST_MESSAGES
        ).to_list()
        ids = [stored["_id"] for stored in newest]
        if not kept.last or kept.last["_id"] not in ids:
            return None
        news = newest[: ids.index(kept.last["_id"])]
        return (kept.copy(), news) if _end(newest) == kept.end + sum(map(_size, news)) else None

    async def _all(self, query: Document, wanted: int, longest: int) -> tuple[Tail, list[Document]]:
        """An empty tail at the right position, and the messages after it, newest first."""
        tail, found, held = Tail(), list[Document](), 0
        batch = min(wanted // TYPICAL_MESSAGE_BYTES + 8, 1000)
        async with reading(
            self._database.messages,
            query,
            _FIELDS,
            sort=NEWEST_FIRST,
            hint=MESSAGE_ORDER,
            batch_size=batch,
        ) as cursor:
            async for stored in cursor:
                if held >= wanted:
                    tail.last = stored
                    break
                found.append(stored)
                # A clipped message can be a few bytes short of `longest`.
                held += min(_size(stored), longest - 8)
        if tail.last:
            end = _end([*found, tail.last])
            start = await self._through(tail.last) if end is None else end - sum(map(_size, found))
            tail.end = tail.history.skipped_bytes = start
            tail.last.pop("content", None)
        return tail, found

    async def _through(self, message: Document) -> int:
        holder, before = message["conversationId"], earlier(message, inclusive=True)
        anchor = await messages.last(
            self._database, holder, before, {"position": {"$exists": True}}
        )
        between = within(holder, before, later(anchor, inclusive=True) if anchor else {})
        total = {"$group": {"_id": None, "bytes": {"$sum": messages.CONTENT_BYTES}}}
        sums = self._database.messages.aggregate([{"$match": between}, total], hint=MESSAGE_ORDER)
        start: int = anchor["position"] if anchor else 0
        return start + sum(int(each["bytes"]) for each in await sums.to_list())
