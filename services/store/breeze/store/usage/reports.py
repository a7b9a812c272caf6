"""Pages of usage."""

import base64
from datetime import date
from typing import TypeVar

import msgspec
from bson import ObjectId

from breeze.common.people import is_account_id, plain_id
from breeze.store.accounts import fields
from breeze.store.database import Database, Document
from breeze.store.usage import calendars
from breeze.store.usage.counts import COLLECTION, KEY, NUMBERS, OF_USER
from breeze.store.usage.periods import day_range
from breeze.v1.people_pb2 import UsageQuery, UsageRow

Place = TypeVar("Place")
Page = tuple[list[UsageRow], str]

ROWS_PER_PAGE = 1000


def _token(place: object) -> str:
    return base64.urlsafe_b64encode(msgspec.json.encode(place)).decode()


def _place(token: str, kind: type[Place]) -> Place:
    try:
        return msgspec.json.decode(base64.urlsafe_b64decode(token), type=kind)
    except ValueError:
        raise fields.invalid("cursor must be one that this report gave.") from None


def _row(count: Document) -> UsageRow:
    numbers = {field: count[name] for name, field in NUMBERS.items()}
    return UsageRow(
        date=count.get("period", ""), user_id=count["user"], model=count.get("model", ""), **numbers
    )


class Reports:
    def __init__(self, database: Database) -> None:
        self._counts = database.collection(COLLECTION)
        self._users = database.users

    async def report(self, query: UsageQuery, user: str, by: str) -> Page:
        by, user = fields.choice("by", by, "", "day", "user"), plain_id(user)
        if by == "user":
            rows, token = await self._by_user(query, user)
        else:
            rows, token = await self.days(query, user, "all" if by and not user else "day")
        ids = {ObjectId(row.user_id) for row in rows if is_account_id(row.user_id)}
        accounts = await self._users.find({"_id": {"$in": list(ids)}}, {"email": 1}).to_list()
        emails = {str(account["_id"]): account["email"] for account in accounts}
        for row in rows:
            row.email = emails.get(row.user_id, "")
        return rows, token

    async def days(self, query: UsageQuery, user: str, kind: str = "day") -> Page:
        """In the order of an index, which a page enters where the last one ended."""
        size = fields.page_size(query.page_size, ROWS_PER_PAGE)
        first, last = (day.isoformat() for day in day_range(query))
        start = first, user, ""
        if query.page_token:
            start = max(start, _place(query.page_token, tuple[str, str, str]))
        if start[0] > last:
            return [], ""
        index = OF_USER if user else KEY
        low = dict(zip(KEY, (kind, start[0], user or start[1], start[2]), strict=True))
        high = dict(zip(KEY, (kind, f"{last}~", user, ""), strict=True))
        counts = await self._counts.find(
            {},
            {"_id": 0, "kind": 0, "writers": 0},
            hint=list(index),
            min={name: low[name] for name in index},
            max={name: high[name] for name in index},
            limit=size + 1,
            batch_size=size + 1,
        ).to_list()
        token = _token([counts[size][name] for name in KEY[1:]]) if len(counts) > size else ""
        return [_row(count) for count in counts[:size]], token

    async def _by_user(self, query: UsageQuery, user: str) -> Page:
        size = fields.page_size(query.page_size, ROWS_PER_PAGE)
        skipped = _place(query.page_token, int) if query.page_token else 0
        # A range may span thousands of years, so it is narrowed to the days of use.
        within = dict(zip(("$gte", "$lte"), map(str, day_range(query)), strict=True))
        used = await self._counts.distinct("period", {"kind": "all", "period": within})
        if not used or not 0 <= skipped < 2**31:
            return [], ""
        first, last = date.fromisoformat(min(used)), date.fromisoformat(max(used))
        sums = {name: {"$sum": calendars.total(name, first, last)} for name in NUMBERS}
        pipeline: list[Document] = [
            {"$match": {"kind": "user"} | ({"user": user} if user else {})},
            {"$group": {"_id": "$user"} | sums},
            {"$match": {"$or": [{name: {"$gt": 0}} for name in NUMBERS]}},
            {"$set": {"user": "$_id", "tokens": {"$add": ["$promptTokens", "$completionTokens"]}}},
            {"$sort": {"tokens": -1, "user": 1}},
            {"$skip": skipped},
            {"$limit": size + 1},
        ]
        totals = await self._counts.aggregate(pipeline, batchSize=size + 1).to_list()
        token = _token(skipped + size) if len(totals) > size else ""
        return [_row(total) for total in totals[:size]], token
