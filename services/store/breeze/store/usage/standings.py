"""Whether users may go on: who is disabled, and how much of a quota is used."""

from collections import Counter
from collections.abc import Sequence
from datetime import date

from bson import ObjectId

from breeze.common.people import is_account_id, today
from breeze.store.database import Database
from breeze.store.usage.counts import COLLECTION
from breeze.v1.people_pb2 import Standing

_FIELDS = ("disabled", "instructions", "tokensPerDay")


class Standings:
    def __init__(self, database: Database, tokens_per_day: int | None) -> None:
        self._users = database.users
        self._counts = database.collection(COLLECTION)
        self.tokens_per_day = tokens_per_day

    async def of(self, users: Sequence[str], fallback: int | None = None) -> dict[str, Standing]:
        """Leaves out the users of whom there is nothing to say."""
        default = fallback if self.tokens_per_day is None else self.tokens_per_day
        ids = [ObjectId(user) for user in users if is_account_id(user)]
        notable = {"_id": {"$in": ids}, "$or": [{field: {"$exists": True}} for field in _FIELDS]}
        found = await self._users.find(notable, dict.fromkeys(_FIELDS, 1)).to_list() if ids else []
        accounts = {str(account["_id"]): account for account in found}
        standings = {}
        for user in accounts if default is None else users:
            account = accounts.get(user, {})
            standings[user] = Standing(
                disabled=bool(account.get("disabled")),
                instructions=account.get("instructions", ""),
                tokens_per_day=account.get("tokensPerDay", default),
            )
        if limited := [user for user, its in standings.items() if its.HasField("tokens_per_day")]:
            used = await self.used(limited, day := today())
            for user in limited:
                standings[user].used, standings[user].date = used[user], day.isoformat()
        return standings

    async def used(self, users: list[str], day: date) -> Counter[str]:
        counts = self._counts.find(
            {"kind": "day", "period": day.isoformat(), "user": {"$in": users}}, {"writers": 0}
        )
        used = Counter[str]()
        for count in await counts.to_list():
            used[count["user"]] += count["promptTokens"] + count["completionTokens"]
        return used
