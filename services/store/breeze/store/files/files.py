"""A user's files. Each part of one is a blob.

A file is `unfinished` while it is written or removed. No caller sees it then, and if its store
dies, it is swept away.
"""

from collections.abc import AsyncIterator, Iterable
from datetime import timedelta

from bson import ObjectId

from breeze.store.database import Database, Document, reading
from breeze.store.documents import not_found, now, object_id, times
from breeze.store.files import blobs
from breeze.v1.files_pb2 import File

BATCH_FILES = 500
LONGEST_UPLOAD = timedelta(hours=1)
FINISHED = {"unfinished": {"$exists": False}}


def file_proto(file: Document) -> File:
    return File(
        id=str(file["_id"]),
        name=file["name"],
        media_type=file["mediaType"],
        bytes=file["bytes"],
        pages=file["pages"],
        warnings=file["warnings"],
        created_at=times(file)["created_at"],
        parts=file["parts"],
    )


async def get(database: Database, user: ObjectId, file_id: str) -> Document:
    query = {"_id": object_id(file_id, "file"), "user": user, **FINISHED}
    if not (file := await database.files.find_one(query)):
        raise not_found("file")
    if file["usedAt"] < now() - timedelta(hours=1):
        await database.files.update_one(query, {"$set": {"usedAt": now()}})
    return file


async def existing(database: Database, user: ObjectId, ids: Iterable[ObjectId]) -> list[Document]:
    """In the order of `ids`, each once."""
    if not (wanted := list(dict.fromkeys(ids))):
        return []
    query = {"_id": {"$in": wanted}, "user": user, **FINISHED}
    found = {file["_id"]: file for file in await database.files.find(query).to_list()}
    return [found[each] for each in wanted if each in found]


async def batches(database: Database, user: ObjectId) -> AsyncIterator[list[File]]:
    """Newest first. There is at least one."""
    batch: list[File] = []
    newest = [("createdAt", -1), ("_id", -1)]
    async with reading(database.files, {"user": user, **FINISHED}, sort=newest) as files:
        async for file in files:
            if len(batch) == BATCH_FILES:
                yield batch
                batch = []
            batch.append(file_proto(file))
    yield batch


async def read(database: Database, file: Document, part: str) -> AsyncIterator[bytes]:
    if part not in file["parts"]:
        raise not_found(f"{part[:40]} of this file")
    left = file["parts"][part]["bytes"]
    blob = blobs.address(file["user"], file["_id"], file["parts"][part]["blob"])
    async for _, chunk in blobs.read(database, blob):
        left -= len(chunk)
        yield chunk
    if left:
        # It was deleted meanwhile, and half of it must not pass for the whole.
        raise not_found("file")


async def remove(database: Database, query: Document) -> None:
    while found := await database.files.find(query, {"user": 1}, limit=50).to_list():
        these = {"_id": {"$in": [file["_id"] for file in found]}}
        await database.files.update_many(these, {"$set": {"unfinished": now() - LONGEST_UPLOAD}})
        for file in found:
            await blobs.remove(database, file["user"], [file["_id"]])
        await database.files.delete_many(these)


async def sweep(database: Database) -> None:
    await remove(database, {"unfinished": {"$lt": now() - LONGEST_UPLOAD}})
