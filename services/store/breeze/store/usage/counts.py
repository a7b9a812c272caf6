"""Adds batches of usage to the counts.

Each call is counted four times, so that a report reads few documents:

    kind    period      user   model
    day     2027-01-31  yes    yes
    month   2027-01     yes
    year    2027        yes
    all     2027-01-31         yes
"""

import secrets
from collections import Counter, defaultdict

from bson import Int64, ObjectId
from pymongo import IndexModel, UpdateOne

from breeze.common.people import plain_id
from breeze.store.accounts.fields import invalid
from breeze.store.database import Database, Document
from breeze.store.usage.periods import parse_day, period
from breeze.v1.people_pb2 import RecordUsageRequest

COLLECTION = "usagecounts"
KEY = ("kind", "period", "user", "model")
OF_USER = ("user", "kind", "period", "model")
NUMBERS = {
    "promptTokens": "prompt_tokens",
    "completionTokens": "completion_tokens",
    "requests": "requests",
}
# A repeat is known for one unless this many other processes have written to its count since.
WRITERS_KEPT = 100


def _addition(numbers: Counter[str], writer: str, sequence: int) -> list[Document]:
    """A count keeps the last batch of each writer, in the write that adds that batch."""
    writers = {"$ifNull": ["$writers", []]}
    mine = {"$eq": ["$$this.id", {"$literal": writer}]}
    as_late = {"$and": [mine, {"$gte": ["$$this.batch", sequence]}]}
    repeated = {"$anyElementTrue": {"$map": {"input": writers, "in": as_late}}}
    others = {"$filter": {"input": writers, "cond": {"$not": mine}}}
    latest = {"$concatArrays": [others, {"$literal": [{"id": writer, "batch": sequence}]}]}
    added: Document = {name: {"$sum": [f"${name}", Int64(numbers[name])]} for name in NUMBERS}
    added["writers"] = {"$slice": [latest, -WRITERS_KEPT]}
    kept = {name: f"${name}" for name in added}
    return [{"$replaceWith": {"$mergeObjects": ["$$ROOT", {"$cond": [repeated, kept, added]}]}}]


class Counts:
    def __init__(self, database: Database) -> None:
        self._counts = database.collection(COLLECTION)
        database.index(self._counts, IndexModel(list(KEY), unique=True), IndexModel(list(OF_USER)))

    async def add(self, batch: RecordUsageRequest) -> None:
        if not batch.writer:
            raise invalid("writer must name the process that counted.")
        sums = defaultdict[tuple[str, ...], Counter[str]](Counter)
        for row in batch.rows:
            day, user = parse_day("date", row.date), plain_id(row.user_id)
            numbers = {name: max(getattr(row, field), 0) for name, field in NUMBERS.items()}
            sums["day", period("day", day), user, row.model].update(numbers)
            sums["month", period("month", day), user, ""].update(numbers)
            sums["year", period("year", day), user, ""].update(numbers)
            sums["all", period("day", day), "", row.model].update(numbers)
        updates = [
            UpdateOne(
                dict(zip(KEY, key, strict=True)),
                _addition(numbers, batch.writer, batch.sequence),
                upsert=True,
            )
            for key, numbers in sums.items()
        ]
        if updates:
            await self._counts.bulk_write(updates)

    async def erase(self, user: ObjectId) -> None:
        """The totals stay right, under a name that leads to nobody."""
        nobody = f"erased-{secrets.token_hex(6)}"
        await self._counts.update_many({"user": str(user)}, {"$set": {"user": nobody}})
