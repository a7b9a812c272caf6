"""The parts of the store that know people, put together."""

from typing import Any

from bson import ObjectId

from breeze.common.people import account_disabled, is_account_id, plain_id
from breeze.common.watch import Watch
from breeze.store import user_data
from breeze.store.accounts.admin import Administration
from breeze.store.accounts.external import ExternalUsers
from breeze.store.accounts.keys import Keys
from breeze.store.accounts.sessions import Sessions
from breeze.store.accounts.users import Users
from breeze.store.database import Database
from breeze.store.usage.counts import Counts
from breeze.store.usage.reports import Reports
from breeze.store.usage.standings import Standings
from breeze.v1.people_pb2 import Standing

# A reply that was running when its account was disabled is saved to its end.
_FOR_THE_DISABLED_TOO = {"SaveReply"}


class People:
    def __init__(self, database: Database, tokens_per_day: int | None) -> None:
        self.available = database.available
        self.database = database
        self.users = Users(database)
        self.external = ExternalUsers(database, self.users)
        self.sessions = Sessions(database, self.users)
        self.keys = Keys(database)
        self.administration = Administration(database, self.users)
        self.counts = Counts(database)
        self.reports = Reports(database)
        self.standings = Standings(database, tokens_per_day)
        self.callers = Watch(self._standings)

    async def admit(self, method: str, request: Any) -> None:
        """Comes before every call, so that no new one can forget to refuse a disabled user."""
        user = plain_id(getattr(request, "user_id", ""))
        if is_account_id(user) and method not in _FOR_THE_DISABLED_TOO:
            standing = await self.callers.guess(user)
            if standing and standing.disabled:
                raise account_disabled()

    async def erase(self, user: ObjectId) -> None:
        """The account goes last, so that an erasure that was cut short can be repeated."""
        await self._erase_belongings(user)
        await self.database.users.delete_one({"_id": user})
        self.callers.forget(str(user))
        # Any that were made meanwhile.
        await self._erase_belongings(user)

    async def _erase_belongings(self, user: ObjectId) -> None:
        await self.keys.erase(user)
        await self.sessions.erase(user)
        await user_data.erase(self.database, user)
        await self.counts.erase(user)

    async def _standings(self, users: list[str]) -> dict[str, Standing]:
        with self.available():
            return await self.standings.of(users)
