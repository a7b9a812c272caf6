"""What an admin can do to the accounts of others."""

import re

from breeze.common.errors import Conflict, Forbidden
from breeze.common.people import is_account_id
from breeze.store.accounts import fields
from breeze.store.accounts.users import SIGN_UPS, Users, enabled
from breeze.store.database import Database, Document
from breeze.store.documents import now, user_id
from breeze.v1 import people_pb2 as pb

USERS_PER_PAGE = 100
_WORKING_ADMIN = {"role": "admin", "disabled": {"$ne": True}}


class Administration:
    def __init__(self, database: Database, users: Users) -> None:
        self._collection = database.users
        self._users = users

    async def authorize(self, actor: pb.Actor) -> None:
        """Reads the role each time, so that losing it takes effect at once."""
        if not (named := actor.user_id.strip()):
            return
        user = is_account_id(named) and await self._collection.find_one({"_id": user_id(named)})
        if not user or enabled(user).get("role") != "admin":
            raise Forbidden(
                "forbidden",
                "Only an administrator can do this.",
                hint="`breeze users role EMAIL admin` makes one.",
            )

    async def page(self, request: pb.ListUsersRequest) -> tuple[list[Document], str]:
        size = fields.page_size(request.page_size, USERS_PER_PAGE)
        conditions: list[Document] = [{"email": {"$gt": request.page_token}}]
        if request.email:
            conditions.append({"email": fields.plain_email(request.email)})
        for word in request.query[: fields.MAX_EMAIL_CHARACTERS].replace("\0", " ").split():
            pattern = {"$regex": re.escape(word), "$options": "i"}
            conditions.append({"$or": [{"email": pattern}, {"name": pattern}]})
        found = self._collection.find({"$and": conditions}, sort=[("email", 1)], limit=size + 1)
        users = await found.to_list()
        return users[:size], users[size - 1]["email"] if len(users) > size else ""

    async def add(self, request: pb.AddUserRequest) -> Document:
        email = fields.email(request.email)
        profile: Document = {"email": email, "name": fields.name_or_mailbox(request.name, email)}
        if request.HasField("role"):
            profile["role"] = fields.role(request.role)
        if request.HasField("password"):
            profile |= await self._users.hashed(request.password, SIGN_UPS)
        else:
            profile["ssoInvited"] = True
        return await self._users.insert(profile)

    async def change(self, request: pb.ChangeUserRequest) -> Document:
        user = await self._users.get(request.target_id)
        changes = _changes(request)
        if request.HasField("password"):
            changes |= await self._users.hashed(request.password, str(user["_id"]))
        return await self.apply(user, changes, request.actor)

    async def apply(self, user: Document, changes: Document, actor: pb.Actor) -> Document:
        """Whoever holds the service key can always name a new admin, and so may leave none."""
        if not (actor.user_id.strip() and _works_as_admin(user)) or _works_as_admin(user | changes):
            return await self._users.change(user, changes)
        others = _WORKING_ADMIN | {"_id": {"$ne": user["_id"]}}
        if await self._collection.find_one(others):
            changed = await self._users.change(user, changes)
            # Two admins may be removing each other at once.
            if await self._collection.find_one(others):
                return changed
            await self._users.change(user, {field: user.get(field) for field in changes})
        raise Conflict("last_admin", "This is the last administrator. Make someone else one first.")


def _works_as_admin(user: Document) -> bool:
    return user.get("role") == "admin" and not user.get("disabled")


def _changes(request: pb.ChangeUserRequest) -> Document:
    changes: Document = {}
    for field, check in (("name", fields.name), ("email", fields.email), ("role", fields.role)):
        if request.HasField(field):  # type: ignore[arg-type]
            changes[field] = check(getattr(request, field))
    if request.HasField("disabled"):
        changes["disabled"] = request.disabled
    if request.tokens_per_day < 0:
        raise fields.invalid("tokensPerDay must be 0 or more, or null for the default.")
    if request.HasField("tokens_per_day"):
        changes["tokensPerDay"] = request.tokens_per_day
    if request.default_tokens_per_day:
        changes["tokensPerDay"] = None
    if request.HasField("sso"):
        if fields.choice("sso", request.sso, "invited", "none") == "invited":
            changes["ssoInvited"] = True
        else:
            changes |= {"ssoInvited": None, "sso": None, "ssoUnlinkedAt": now()}
    return changes
