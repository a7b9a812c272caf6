"""The log-ins of a frontend, kept here so that they can be ended."""

import secrets
from datetime import timedelta

from bson import ObjectId
from pymongo import IndexModel

from breeze.common.errors import NotFound, Unauthenticated
from breeze.common.people import secret_hash
from breeze.store.accounts.users import Users, enabled
from breeze.store.database import Database, Document
from breeze.store.documents import digest, now, user_id

IDLE_LIFE = timedelta(days=90)
RENEWAL = timedelta(days=1)


def _credentials(user: Document) -> bytes:
    """A session lasts as long as these do, whichever program changes them."""
    return digest(user.get("password") or "", str(user.get("ssoUnlinkedAt", "")))


def _ended() -> Unauthenticated:
    return Unauthenticated("session_ended", "Your session has ended. Log in again.")


def _key(user: str, session: str) -> Document:
    return {"_id": secret_hash(session.strip()), "user": str(user_id(user))}


class Sessions:
    def __init__(self, database: Database, users: Users) -> None:
        self._sessions = database.collection("usersessions")
        database.index(self._sessions, IndexModel("expiresAt", expireAfterSeconds=0))
        self._users = users

    async def create(self, user: str) -> str:
        credentials = _credentials(enabled(await self._users.get(user)))
        session = secrets.token_hex(24)
        await self._sessions.insert_one(
            _key(user, session) | {"credentials": credentials, "expiresAt": now() + IDLE_LIFE}
        )
        return session

    async def user_of(self, user: str, session: str) -> Document:
        try:
            account = enabled(await self._users.get(user))
        except NotFound:
            raise _ended() from None
        key, moment = _key(user, session), now()
        found = await self._sessions.find_one(key | {"credentials": _credentials(account)})
        if not found or found["expiresAt"] <= moment:
            raise _ended()
        if found["expiresAt"] < moment + IDLE_LIFE - RENEWAL:
            await self._sessions.update_one(key, {"$set": {"expiresAt": moment + IDLE_LIFE}})
        return account

    async def end(self, user: str, session: str) -> None:
        await self._sessions.delete_one(_key(user, session))

    async def erase(self, user: ObjectId) -> None:
        await self._sessions.delete_many({"user": str(user)})
