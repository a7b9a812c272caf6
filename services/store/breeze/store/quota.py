"""The limit on what one user stores.

Nothing is counted on a write. A store grants a part of the room that its last count left, and
counts again when that is used up. A conversation keeps its `size`, until it changes.
"""

import time

from bson import ObjectId
from pymongo import UpdateOne

from breeze.common.errors import TooLarge
from breeze.store.database import Database, Document

# So many stores can each use up their grant without passing the limit together.
STORES = 8
# The Mongoose app writes without asking.
GRANT_SECONDS = 3600
MEASURED_AT_ONCE = 200

_IN_BLOBS = {"$map": {"input": {"$objectToArray": "$overflow"}, "in": "$$this.v"}}
_SIZES = {
    "_id": {"$ifNull": ["$conversationId", "$hiddenIn"]},
    "bytes": {"$sum": {"$add": [{"$bsonSize": "$$ROOT"}, {"$sum": _IN_BLOBS}]}},
    "growing": {"$max": "$openIn"},
}


def _stamp(conversation: Document) -> list[object]:
    return [conversation.get("updatedAt"), conversation.get("revision")]


class Quota:
    def __init__(self, database: Database, megabytes: float) -> None:
        self._database = database
        self._megabytes = megabytes
        self._grants: dict[ObjectId, tuple[int, float]] = {}

    def spend(self, user: ObjectId, size: int) -> bool:
        """Alone, for what is never refused: the rest of a reply. True if the grant covers it."""
        left, until = self._grants.get(user, (0, 0.0))
        self._grants[user] = left - size, until
        return left >= size and time.monotonic() < until

    async def admit(self, user: ObjectId, size: int) -> None:
        async with self._database.lock(user):
            if self.spend(user, size):
                return
            room = int(self._megabytes * 2**20) - await self._used(user) - size
            self._grants[user] = room // STORES, time.monotonic() + GRANT_SECONDS
        if room < 0:
            raise TooLarge(
                "storage_full",
                f"This would take you past your {self._megabytes:,g} MB of storage. "
                "Delete some chats or files.",
                hint="The limit is STORAGE_PER_USER_MB.",
            )

    async def _used(self, user: ObjectId) -> int:
        total = {"$group": {"_id": None, "bytes": {"$sum": "$stored"}}}
        files = await self._database.files.aggregate([{"$match": {"user": user}}, total]).to_list()
        used, changed = sum(each["bytes"] for each in files), []
        fields = ["size", "updatedAt", "revision"]
        for each in await self._database.conversations.find({"user": user}, fields).to_list():
            if each.get("size", {}).get("at") == _stamp(each):
                used += each["size"]["bytes"]
            else:
                changed.append(each)
        for start in range(0, len(changed), MEASURED_AT_ONCE):
            used += await self._measure(changed[start : start + MEASURED_AT_ONCE])
        return int(used)

    async def _measure(self, conversations: list[Document]) -> int:
        stamps = {each["_id"]: _stamp(each) for each in conversations}
        theirs = {"$or": [{key: {"$in": [*stamps]}} for key in ("conversationId", "hiddenIn")]}
        stages: list[Document] = [{"$match": theirs}, {"$group": _SIZES}]
        sizes = await self._database.messages.aggregate(stages).to_list()
        notes = [
            UpdateOne({"_id": key}, {"$set": {"size": {"bytes": size["bytes"], "at": stamps[key]}}})
            for size in sizes
            if (key := size["_id"]) and not size["growing"]
        ]
        if notes:
            await self._database.conversations.bulk_write(notes, ordered=False)
        return sum(size["bytes"] for size in sizes)
