"""Large data in chunks: an oversized field of a message, or a part of a file."""

from collections.abc import AsyncIterator, Iterable
from itertools import islice
from typing import Any

from bson import ObjectId

from breeze.store.database import Database, Document, reading

BATCH_CHUNKS = 8


def address(holder: ObjectId, owner: Any, name: str | None = None) -> Document:
    """A message's holder is its conversation, and a file's is its user."""
    return {"conversationId": holder, "messageId": owner} | ({"field": name} if name else {})


async def write(
    database: Database, blob: Document, pieces: Iterable[tuple[int, str | bytes]], first: int = 0
) -> None:
    """A blob is a list. Each piece, of at most a megabyte, says which item it continues."""
    chunks = (
        {**blob, "n": n, "item": item, "text": piece}
        for n, (item, piece) in enumerate(pieces, first)
    )
    while batch := list(islice(chunks, BATCH_CHUNKS)):
        await database.chunks.insert_many(batch)


async def read(database: Database, blob: Document) -> AsyncIterator[tuple[int, Any]]:
    async with reading(database.chunks, blob, sort=[("n", 1)], batch_size=BATCH_CHUNKS) as chunks:
        async for chunk in chunks:
            yield chunk["item"], chunk["text"]


async def remove(database: Database, holder: ObjectId, owners: list[ObjectId]) -> None:
    if owners:
        await database.chunks.delete_many(address(holder, {"$in": owners}))
