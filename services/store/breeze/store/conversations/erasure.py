"""Erases conversations, on request or for their age.

The first write turns a conversation's `user` into `erasing`. From then on it is nobody's, and any
store can finish the work.
"""

import logging
from datetime import datetime

from bson import ObjectId

from breeze.store.conversations import attachments
from breeze.store.conversations.order import anywhere
from breeze.store.database import Database, Document, reading
from breeze.store.files import files

logger = logging.getLogger(__name__)


async def erase(database: Database, user: ObjectId, query: Document) -> int:
    """With the files that no other conversation has."""
    taken = await database.conversations.update_many(
        {"user": user, **query}, {"$rename": {"user": "erasing"}}
    )
    await finish(database, user)
    return taken.modified_count


async def finish(database: Database, user: ObjectId | None = None) -> None:
    query, fields = {"erasing": user or {"$exists": True}}, ["erasing", "fileIds"]
    while found := await database.conversations.find(query, fields, limit=50).to_list():
        ids = [each["_id"] for each in found]
        for each in found:
            await attachments.remove_unused(database, each["erasing"], each.get("fileIds", []))
        await empty(database, ids)
        await database.conversations.delete_many({"_id": {"$in": ids}})


async def empty(database: Database, ids: list[ObjectId]) -> None:
    await database.unjournaled_messages.delete_many(anywhere({"$in": ids}))
    await database.chunks.delete_many({"conversationId": {"$in": ids}})


async def expire(database: Database, since: datetime) -> None:
    """Erases what nobody has touched `since`. A write that comes first keeps a conversation."""
    old = {key: {"$not": {"$gte": since}} for key in ("createdAt", "updatedAt", "touchedAt")}
    erased, owned = 0, {"user": {"$exists": True}}
    async with reading(database.conversations, old | owned, {"user": 1}) as candidates:
        async for each in candidates:
            # The Mongoose app can add a message and leave the conversation's date.
            recent = anywhere(each["_id"]) | {"createdAt": {"$gte": since}}
            if not await database.messages.find_one(recent, {"_id": 1}):
                erased += await erase(database, each["user"], {"_id": each["_id"], **old})
    idle = {"usedAt": {"$lt": since}, **files.FINISHED}
    for user in await database.files.distinct("user", idle):
        ids = await database.files.distinct("_id", {"user": user, **idle})
        await attachments.remove_unused(database, user, ids)
    if erased:
        logger.info("erased for their age", extra={"conversations": erased})
