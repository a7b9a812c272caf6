"""Adds batches of usage to the counts.

Each call is counted three times, so that a report reads few documents:

    kind    period      user   model   numbers
    day     2027-01-31  yes    yes     totals
    all     2027-01-31         yes     totals
    user                yes            lists by month and by day, as in `calendars`
"""

import secrets
from collections import Counter, defaultdict
from collections.abc import Iterator

from bson import Int64, ObjectId
from pymongo import IndexModel, UpdateOne

from breeze.common.people import plain_id
from breeze.store.accounts.fields import invalid
from breeze.store.database import Database, Document
from breeze.store.usage import calendars
from breeze.store.usage.periods import parse_day
from breeze.v1.people_pb2 import RecordUsageRequest

Key = tuple[str, str, str, str]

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


def _addition(changes: Document, writer: str, sequence: int) -> list[Document]:
    """A count keeps the last batch of each writer, in the write that adds that batch."""
    writers = {"$ifNull": ["$writers", []]}
    mine = {"$eq": ["$$this.id", {"$literal": writer}]}
    as_late = {"$and": [mine, {"$gte": ["$$this.batch", sequence]}]}
    repeated = {"$anyElementTrue": {"$map": {"input": writers, "in": as_late}}}
    others = {"$filter": {"input": writers, "cond": {"$not": mine}}}
    latest = {"$concatArrays": [others, {"$literal": [{"id": writer, "batch": sequence}]}]}
    added = changes | {"writers": {"$slice": [latest, -WRITERS_KEPT]}}
    return [{"$replaceWith": {"$mergeObjects": ["$$ROOT", {"$cond": [repeated, {}, added]}]}}]


def _changes(batch: RecordUsageRequest) -> Iterator[tuple[Key, Document]]:
    totals = defaultdict[Key, Counter[str]](Counter)
    uses = defaultdict[Key, list[calendars.Use]](list)
    for row in batch.rows:
        day, user = parse_day("date", row.date), plain_id(row.user_id)
        numbers = {name: max(getattr(row, field), 0) for name, field in NUMBERS.items()}
        totals["day", day.isoformat(), user, row.model].update(numbers)
        totals["all", day.isoformat(), "", row.model].update(numbers)
        uses["user", "", user, ""].append((day, numbers))
    for key, sums in totals.items():
        yield key, {name: {"$sum": [f"${name}", Int64(sums[name])]} for name in NUMBERS}
    for key, its in uses.items():
        lists = calendars.lists(its)
        yield key, {field: calendars.plus(field, more) for field, more in lists.items()}


class Counts:
    def __init__(self, database: Database) -> None:
        self._counts = database.collection(COLLECTION)
        database.index(self._counts, IndexModel(list(KEY), unique=True), IndexModel(list(OF_USER)))

    async def add(self, batch: RecordUsageRequest) -> None:
        if not batch.writer:
            raise invalid("writer must name the process that counted.")
        updates = [
            UpdateOne(
                dict(zip(KEY, key, strict=True)),
                _addition(changes, batch.writer, batch.sequence),
                upsert=True,
            )
            for key, changes in _changes(batch)
        ]
        if updates:
            await self._counts.bulk_write(updates)

    async def erase(self, user: ObjectId) -> None:
        """The totals stay right, under a name that leads to nobody."""
        nobody = f"erased-{secrets.token_hex(6)}"
        await self._counts.update_many({"user": str(user)}, {"$set": {"user": nobody}})
