"""The end of the shown line, as a model needs it.

A message's `position` is the bytes of user and assistant content before it. It is a shortcut:
messages that lack one are added up, back to the nearest that has one.
"""

import asyncio
from dataclasses import dataclass, field

from bson import ObjectId

from breeze.common.history import HISTORY_BYTES, byte_length, clip
from breeze.common.limits import MAX_BODY_BYTES, MAX_IMAGES
from breeze.store.conversations import attachments, bodies, messages
from breeze.store.conversations.order import NEWEST_FIRST, earlier, later, within
from breeze.store.conversations.records import fields, status_of
from breeze.store.database import MESSAGE_ORDER, Database, Document, reading
from breeze.store.files import files
from breeze.v1.store_pb2 import Message
from breeze.v1.turns_pb2 import History

TYPICAL_MESSAGE_BYTES = 350
NEVER_CLIPPED_BYTES = 1000

_KEYS = (
    *("role", "content", "createdAt", "position", "overflow"),
    *("files.id", "sources", "status", "failure"),
)
_FIELDS = {**dict.fromkeys(_KEYS, 1), "imageCount": bodies.IMAGE_COUNT}


@dataclass
class Tail:
    history: History = field(default_factory=History)
    # The newest message of any role.
    last: Document | None = None
    # The position of a message that would follow.
    end: int = 0


async def tail(
    database: Database,
    conversation: Document,
    wanted: int,
    *bounds: Document,
    image_bytes: int = MAX_BODY_BYTES,
) -> Tail:
    wanted = min(max(wanted, 0), HISTORY_BYTES)
    found, user, attached = await asyncio.gather(
        _read(database, conversation["_id"], wanted, bounds, image_bytes),
        database.users.find_one(conversation["user"], {"instructions": 1}),
        attachments.on_line(database, conversation, *bounds),
    )
    found.history.files.extend(attached)
    found.history.user_instructions = (user or {}).get("instructions") or ""
    found.history.conversation_instructions = conversation.get("instructions", "")
    return found


async def question(database: Database, conversation: Document, stored: Document) -> Message:
    ready, ids = "modelImages" in stored.get("overflow", ()), attachments.ids_on(stored)
    attached = await files.existing(database, conversation["user"], ids)
    return Message(
        role="user",
        content=await bodies.text(database, stored),
        images=await bodies.load(database, stored, "modelImages" if ready else "images"),
        images_ready=ready,
        files=map(files.file_proto, attached),
    )


async def _read(
    database: Database,
    holder: ObjectId,
    wanted: int,
    bounds: tuple[Document, ...],
    image_bytes: int,
) -> Tail:
    longest = max(wanted // 2, NEVER_CLIPPED_BYTES)
    found, shown, held, anchor, oldest = Tail(), [], 0, None, None
    images = MAX_IMAGES
    async with reading(
        database.messages,
        within(holder, *bounds),
        _FIELDS,
        sort=NEWEST_FIRST,
        hint=MESSAGE_ORDER,
        batch_size=min(wanted // TYPICAL_MESSAGE_BYTES + 8, 1000),
    ) as cursor:
        async for stored in cursor:
            found.last = found.last or stored
            if held >= wanted:
                oldest = stored
                break
            if stored.get("role") not in messages.PROMPT_ROLES:
                continue
            stored["conversationId"] = holder
            message, size = _message(stored, await bodies.text(database, stored), longest)
            if stored["imageCount"] or "overflow" in stored:
                image_bytes -= await _add_images(database, message, stored, images, image_bytes)
                images -= len(message.images)
            shown.append(message)
            held, found.end = held + size - message.omitted_bytes, found.end + size
            anchor = (
                stored["position"] + found.end if "position" in stored and not anchor else anchor
            )
    found.history.messages.extend(reversed(shown))
    if oldest:
        skipped = anchor - found.end if anchor else await _bytes_through(database, holder, oldest)
        found.history.skipped_bytes, found.end = skipped, found.end + skipped
    return found


def _message(stored: Document, text: str, longest: int) -> tuple[Message, int]:
    message, size = Message(role=stored["role"], status=status_of(stored)), byte_length(text)
    if size > longest:
        text = clip(text, longest)
        message.omitted_bytes = size - byte_length(text)
    message.content = text
    if "failure" in stored:
        message.failure.code = stored["failure"]["code"]
    for file in stored.get("files", ()):
        message.files.add(id=str(file["id"]))
    for source in stored.get("sources", ()):
        message.done.sources.add(**fields(source))
    return message, size


async def _add_images(
    database: Database, message: Message, stored: Document, count: int, room: int
) -> int:
    """At most the last `count`, and none if they pass `room`. Returns their bytes."""
    images: list[str] = []
    if count and room > 0:
        message.images_ready = "modelImages" in stored.get("overflow", ())
        images = (await _model_images(database, stored))[-count:]
    if (size := sum(map(len, images))) <= room:
        message.images.extend(images)
    message.omitted_images = await bodies.count_images(database, stored) - len(message.images)
    return size


async def _model_images(database: Database, message: Document) -> list[str]:
    """Their copies where there are some, since an original can be many megabytes."""
    if "modelImages" in message.get("overflow", ()):
        return await bodies.load(database, message, "modelImages")
    originals = await database.messages.find_one(message["_id"], ["images", "previewIds"])
    return await bodies.load(database, message | (originals or {}), "images")


async def _bytes_through(database: Database, holder: ObjectId, message: Document) -> int:
    before = earlier(message, inclusive=True)
    anchor = await messages.last(database, holder, before, {"position": {"$exists": True}})
    between = within(holder, before, later(anchor, inclusive=True) if anchor else {})
    total = {"$group": {"_id": None, "bytes": {"$sum": messages.CONTENT_BYTES}}}
    sums = database.messages.aggregate([{"$match": between}, total], hint=MESSAGE_ORDER)
    return int(
        (anchor or {}).get("position", 0) + sum(each["bytes"] for each in await sums.to_list())
    )
