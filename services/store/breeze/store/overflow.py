"""The parts of a message that are kept outside its document, in chunks.

A message's `overflow` maps each such field to its size in bytes.
"""

from collections.abc import AsyncIterator, Iterator
from itertools import islice

from bson import ObjectId

from breeze.common.errors import TooLarge
from breeze.common.limits import MAX_BODY_BYTES, MAX_IMAGES
from breeze.common.parts import TEXT_FIELDS, parts
from breeze.common.text import SLICE_CHARACTERS, Text
from breeze.store.database import Collection, Document, reading

# MongoDB's limit is 16 MiB. Whatever fits stays where Mongoose looks for it.
INLINE_BYTES = 16 * 2**20 - 2**16
PREVIEW_CHARACTERS = 10_000
BATCH_CHUNKS = 8
_LISTS = ("images", "modelImages")


def _items(message: Document, field: str) -> list[str]:
    return list(message.get(field) or ()) if field in _LISTS else [message.get(field) or ""]


def is_large(message: Document) -> bool:
    if message.get("overflow", {}).keys() & TEXT_FIELDS:
        return True
    return sum(len(t) for field in TEXT_FIELDS for t in _items(message, field)) > SLICE_CHARACTERS


def divide(message: Document, texts: dict[str, list[Text]]) -> tuple[Document, Iterator[Document]]:
    """The document that holds `texts`, and its chunks. Refuses a message past the limits."""
    if (count := len(texts["images"])) > MAX_IMAGES:
        raise TooLarge("too_large", f"A message has at most {MAX_IMAGES} images, not {count}.")
    sizes = {field: sum(text.size for text in items) for field, items in texts.items()}
    copies = sizes.pop("modelImages", 0)
    if (total := sum(sizes.values())) > MAX_BODY_BYTES:
        raise TooLarge(
            "too_large", f"A message holds at most {MAX_BODY_BYTES:,} bytes, not {total:,}."
        )
    document = dict(message)
    moved: dict[str, int] = {}
    for field in sorted(sizes, key=sizes.__getitem__, reverse=True):
        items = texts[field]
        if total - sum(moved.values()) > INLINE_BYTES:
            moved[field] = sizes[field]
            document[field] = (
                [] if field in _LISTS else items[0].beginning(PREVIEW_CHARACTERS) + "…"
            )
        elif field in _LISTS:
            document[field] = list(map(str, items))
        elif sizes[field]:
            document[field] = str(items[0])
    if copies:
        moved["modelImages"] = copies
    if moved:
        document["overflow"] = moved
    owner = {"conversationId": message["conversationId"], "messageId": message["_id"]}
    pieces = (piece for field in moved for piece in parts(field, texts[field]))
    return document, ({**owner, "n": n, **piece} for n, piece in enumerate(pieces))


class Overflow:
    def __init__(self, chunks: Collection) -> None:
        self._chunks = chunks

    async def save(self, chunks: Iterator[Document]) -> None:
        while batch := list(islice(chunks, BATCH_CHUNKS)):
            await self._chunks.insert_many(batch)

    async def parts(self, message: Document, field: str) -> AsyncIterator[Document]:
        """Of a field, whether it is in the document or in chunks."""
        if field not in message.get("overflow", ()):
            for part in parts(field, map(Text, _items(message, field))):
                yield part
            return
        query = {
            "conversationId": message["conversationId"],
            "messageId": message["_id"],
            "field": field,
        }
        fields = {"_id": 0, "field": 1, "item": 1, "text": 1}
        async with reading(
            self._chunks, query, fields, sort=[("n", 1)], batch_size=BATCH_CHUNKS
        ) as cursor:
            async for chunk in cursor:
                yield chunk

    async def load(self, message: Document, field: str) -> list[Text]:
        items: dict[int, Text] = {}
        async for chunk in self.parts(message, field):
            items.setdefault(chunk["item"], Text()).add(chunk["text"])
        return list(items.values())

    async def remove(self, conversation_id: ObjectId, message_ids: list[ObjectId]) -> None:
        if message_ids:
            await self._chunks.delete_many(
                {"conversationId": conversation_id, "messageId": {"$in": message_ids}}
            )
