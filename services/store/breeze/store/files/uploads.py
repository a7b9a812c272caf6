"""Stores a file, or further parts of one, from a stream. One that breaks off leaves nothing."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import suppress

from bson import ObjectId
from google.protobuf.json_format import MessageToDict
from pymongo.errors import PyMongoError

from breeze.common.keys import TERMINAL_USER
from breeze.store.database import Database, Document
from breeze.store.documents import invalid, not_found, now, user_id
from breeze.store.files import blobs, files
from breeze.store.quota import Quota
from breeze.v1.files_pb2 import PutFileRequest

MAX_CHUNK_BYTES = 2**20
MAX_NAME_CHARACTERS = 1000
_PART = re.compile(r"[\w-]{1,100}", re.ASCII)


async def put(
    database: Database, quota: Quota, requests: AsyncIterator[PutFileRequest]
) -> Document:
    request = await anext(requests, PutFileRequest())
    user, adding = user_id(request.user_id), request.file.id
    file = await (files.get(database, user, adding) if adding else _new(database, user, request))
    upload = _Upload(database, quota, file)
    try:
        await upload.take(request)
        while not request.last:
            if (following := await anext(requests, None)) is None:
                raise invalid("The call ended before its last request.")
            await upload.take(request := following)
        return await upload.finish()
    except BaseException:
        with suppress(PyMongoError):
            await asyncio.shield(upload.undo())
        raise


async def _new(database: Database, user: ObjectId, request: PutFileRequest) -> Document:
    given = request.file
    if not 0 < len(given.name) <= MAX_NAME_CHARACTERS:
        raise invalid(f"A file's name has 1 to {MAX_NAME_CHARACTERS:,} characters.")
    if str(user) != TERMINAL_USER and not await database.users.find_one(user, {"_id": 1}):
        raise not_found("user")
    file = {
        "user": user,
        "name": given.name,
        "mediaType": given.media_type,
        "pages": given.pages,
        "warnings": list(map(MessageToDict, given.warnings)),
        "parts": {},
        **dict.fromkeys(("createdAt", "usedAt", "unfinished"), now()),
    }
    await database.files.insert_one(file)
    return file


class _Upload:
    """Its blobs have names of their own, since two calls may add the same part at once."""

    def __init__(self, database: Database, quota: Quota, file: Document) -> None:
        self._database, self._quota, self._file = database, quota, file
        self._query = {"_id": file["_id"]}
        self._parts: dict[str, Document] = {}
        self._part, self._chunks, self._written = "", list[bytes](), 0

    async def take(self, request: PutFileRequest) -> None:
        chunk, part = request.chunk, request.part or self._part
        if not (chunk or request.part):
            return
        if len(chunk) > MAX_CHUNK_BYTES or not _PART.fullmatch(part):
            raise invalid("A chunk has at most a megabyte, and a part with a plain name.")
        if part != self._part or len(self._chunks) == blobs.BATCH_CHUNKS:
            await self._flush()
        self._parts.setdefault(part, {"blob": f"{part} {ObjectId()}", "bytes": 0})
        self._part = part
        self._chunks.append(chunk)

    async def finish(self) -> Document:
        await self._flush()
        stored = self._database.files
        if "unfinished" in self._file:
            if "content" not in self._parts:
                raise invalid("A file needs the part `content`.")
            whole = {"parts": self._parts, "bytes": self._parts["content"]["bytes"]}
            still = self._query | {"unfinished": self._file["unfinished"]}
            await stored.update_one(still, {"$set": whole, "$unset": {"unfinished": ""}})
        else:
            for name, part in list(self._parts.items()):
                absent = self._query | {f"parts.{name}": {"$exists": False}}
                # From here on it is the file's, and no longer for `undo`.
                del self._parts[name]
                if not (
                    await stored.update_one(absent, {"$set": {f"parts.{name}": part}})
                ).matched_count:
                    await self._drop(part)
        return await files.get(self._database, self._file["user"], str(self._file["_id"]))

    async def undo(self) -> None:
        if "unfinished" in self._file:
            await files.remove(self._database, self._query)
        for part in self._parts.values():
            await self._drop(part)

    async def _flush(self) -> None:
        if not self._chunks:
            return
        part, size = self._parts[self._part], sum(map(len, self._chunks))
        await self._quota.admit(self._file["user"], size)
        await self._database.files.update_one(self._query, {"$inc": {"stored": size}})
        part["bytes"] += size
        pieces = ((0, chunk) for chunk in self._chunks)
        await blobs.write(self._database, self._blob(part), pieces, self._written)
        self._chunks, self._written = [], self._written + len(self._chunks)

    async def _drop(self, part: Document) -> None:
        await self._database.chunks.delete_many(self._blob(part))
        await self._database.files.update_one(self._query, {"$inc": {"stored": -part["bytes"]}})

    def _blob(self, part: Document) -> Document:
        return blobs.address(self._file["user"], self._file["_id"], part["blob"])
