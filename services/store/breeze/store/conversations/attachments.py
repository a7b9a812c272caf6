"""Files on messages. A conversation's `fileIds` are those that any of its versions has had.

For the Mongoose app, the previews of image files follow a message's own `images`, and
`previewIds` says whose they are.
"""

import base64
from collections.abc import Sequence

from bson import ObjectId

from breeze.common.errors import TooLarge
from breeze.store.conversations.order import OLDEST_FIRST, anywhere
from breeze.store.database import ATTACHED, Database, Document
from breeze.store.documents import not_found, object_id
from breeze.store.files import files
from breeze.v1.files_pb2 import File

MAX_FILES = 50
PREVIEW_BYTES = 6 * 2**20


def file_ids(given: Sequence[str]) -> list[ObjectId]:
    if len(given) > MAX_FILES:
        raise TooLarge("too_many_files", f"Attach at most {MAX_FILES} files.")
    return list(dict.fromkeys(object_id(each, "file") for each in given))


def ids_on(message: Document) -> list[ObjectId]:
    return [file["id"] for file in message.get("files", ())]


async def attach(
    database: Database, user: ObjectId, ids: list[ObjectId], *, if_there: bool = False
) -> Document:
    """The keys of a message that has these files."""
    found = await files.existing(database, user, ids)
    if len(found) < len(ids) and not if_there:
        raise not_found("file")
    previews, room = {}, PREVIEW_BYTES
    for file in found:
        if "preview" in file["parts"] and (room := room - file["parts"]["preview"]["bytes"]) >= 0:
            data = b"".join([chunk async for chunk in files.read(database, file, "preview")])
            previews[file["_id"]] = f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"
    keys = {
        "files": [
            {"id": f["_id"], **{k: f[k] for k in ("name", "mediaType", "bytes")}} for f in found
        ],
        "previewIds": list(previews),
        "images": list(previews.values()),
    }
    return {key: value for key, value in keys.items() if value}


async def on_line(database: Database, conversation: Document, *bounds: Document) -> list[File]:
    if not conversation.get("fileIds"):
        return []
    query = {"$and": [{"conversationId": conversation["_id"], "files": {"$exists": True}}, *bounds]}
    found = database.messages.find(query, {"files.id": 1}, sort=OLDEST_FIRST, hint=ATTACHED)
    ids = [each for message in await found.to_list() for each in ids_on(message)]
    return list(map(files.file_proto, await files.existing(database, conversation["user"], ids)))


async def delete(database: Database, file: Document) -> None:
    """With its previews. The messages go on naming it."""
    users = {"user": file["user"], "fileIds": file["_id"]}
    previews = {"$size": "$previewIds"}
    own = {"$subtract": [{"$size": "$images"}, previews]}
    place = {"$add": [own, {"$indexOfArray": ["$previewIds", file["_id"]]}]}
    after = {"$slice": ["$images", {"$add": [place, 1]}, previews]}
    without = {
        "images": {"$concatArrays": [{"$slice": ["$images", place]}, after]},
        "previewIds": {
            "$filter": {"input": "$previewIds", "cond": {"$ne": ["$$this", file["_id"]]}}
        },
    }
    for holder in await database.conversations.distinct("_id", users):
        query = anywhere(holder) | {"previewIds": file["_id"]}
        await database.messages.update_many(query, [{"$set": without}])
        await database.conversations.update_one({"_id": holder}, {"$unset": {"size": ""}})
    await files.remove(database, {"_id": file["_id"]})


async def remove_unused(database: Database, user: ObjectId, ids: list[ObjectId]) -> None:
    """Those that none of the user's conversations has."""
    if ids:
        used = await database.conversations.distinct(
            "fileIds", {"user": user, "fileIds": {"$in": ids}}
        )
        await files.remove(database, {"_id": {"$in": list(set(ids) - set(used))}, "user": user})
