"""Personal keys, of which only hashes are kept."""

import secrets
from collections.abc import Mapping
from datetime import timedelta

from bson import ObjectId
from pymongo import IndexModel

from breeze.common.errors import Conflict
from breeze.common.people import PERSONAL_KEY_PREFIX, secret_hash
from breeze.store.accounts import fields
from breeze.store.database import Database, Document
from breeze.store.documents import not_found, now, object_id
from breeze.v1.people_pb2 import KeyOwner, PersonalKey

MOST_KEYS = 100
SHOWN_CHARACTERS = 9
USE_PRECISION = timedelta(minutes=1)


def _key_proto(key: Document, secret: str = "") -> PersonalKey:
    return PersonalKey(
        id=str(key["id"]),
        name=key["name"],
        prefix=key["prefix"],
        created_at=key["createdAt"],
        last_used_at=key.get("lastUsedAt"),
        key=secret,
    )


class Keys:
    def __init__(self, database: Database) -> None:
        self._keys = database.collection("personalkeys")
        database.index(self._keys, IndexModel("user"))
        self._users = database.users

    async def create(self, user: ObjectId, name: str) -> PersonalKey:
        secret = PERSONAL_KEY_PREFIX + secrets.token_hex(24)
        key = {
            "_id": secret_hash(secret),
            "id": ObjectId(),
            "user": user,
            "name": fields.name(name),
            "prefix": secret[:SHOWN_CHARACTERS],
            "createdAt": now(),
        }
        if await self._keys.count_documents({"user": user}) >= MOST_KEYS:
            raise Conflict("too_many_keys", f"An account can have {MOST_KEYS} keys. Revoke one.")
        await self._keys.insert_one(key)
        return _key_proto(key, secret)

    async def of_user(self, user: ObjectId) -> list[PersonalKey]:
        keys = self._keys.find({"user": user}, sort=[("createdAt", 1), ("id", 1)])
        return [_key_proto(key) for key in await keys.to_list()]

    async def revoke(self, user: ObjectId, key_id: str) -> None:
        revoked = await self._keys.delete_one({"user": user, "id": object_id(key_id, "key")})
        if not revoked.deleted_count:
            raise not_found("key")

    async def erase(self, user: ObjectId) -> None:
        await self._keys.delete_many({"user": user})

    async def resolve(self, used: Mapping[str, bool]) -> dict[str, KeyOwner]:
        """The owners of the hashes in `used`, which says whether each key has just been used."""
        keys = await self._keys.find({"_id": {"$in": list(used)}}).to_list()
        owners = self._users.find({"_id": {"$in": [key["user"] for key in keys]}}, {"disabled": 1})
        disabled = {user["_id"]: bool(user.get("disabled")) for user in await owners.to_list()}
        moment = now()
        due = moment - USE_PRECISION
        stale = [
            key["_id"] for key in keys if used[key["_id"]] and key.get("lastUsedAt", due) <= due
        ]
        if stale:
            await self._keys.update_many({"_id": {"$in": stale}}, {"$set": {"lastUsedAt": moment}})
        return {
            key["_id"]: KeyOwner(user_id=str(key["user"]), disabled=disabled[key["user"]])
            for key in keys
            if key["user"] in disabled
        }
