"""Accounts."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pymongo import IndexModel
from pymongo.errors import DuplicateKeyError

from breeze.common.errors import AlreadyExists, Forbidden
from breeze.common.people import account_disabled
from breeze.store.accounts import fields
from breeze.store.accounts.passwords import Passwords, wrong_password
from breeze.store.database import Database, Document
from breeze.store.documents import not_found, now, stamped, user_id
from breeze.v1 import store_pb2

# Sign-ups that name no client take their turns as one.
SIGN_UPS = "sign-ups"


def email_taken() -> AlreadyExists:
    return AlreadyExists(
        "email_taken", "An account with this email exists. Log in, or use another email."
    )


def sign_up_closed() -> Forbidden:
    return Forbidden(
        "sign_up_closed",
        "Sign-up is closed. Ask an administrator for an account.",
        hint="`breeze users add EMAIL` makes one.",
    )


def enabled(user: Document) -> Document:
    if user.get("disabled"):
        raise account_disabled()
    return user


@contextmanager
def _unique_email() -> Iterator[None]:
    try:
        yield
    except DuplicateKeyError:
        raise email_taken() from None


class Users:
    def __init__(self, database: Database) -> None:
        self._users = database.users
        database.index(
            self._users,
            IndexModel("email", unique=True),
            IndexModel("isFirst", unique=True, sparse=True),
        )
        self._passwords = Passwords(database)

    async def empty(self) -> bool:
        return await self._users.find_one({}, {"_id": 1}) is None

    async def create(self, request: store_pb2.CreateUserRequest) -> Document:
        profile = {"name": fields.name(request.name), "email": fields.email(request.email)}
        if request.only_if_first and not await self.empty():
            raise sign_up_closed()
        profile |= await self.hashed(request.password, request.client or SIGN_UPS)
        return await self.insert(profile, only_if_first=request.only_if_first)

    async def hashed(self, password: str, client: str) -> dict[str, str]:
        return await self._passwords.fields(fields.password(password), client)

    async def insert(self, profile: Document, *, only_if_first: bool = False) -> Document:
        user = stamped({"isDemo": False} | profile)
        if await self.empty():
            # Of several who see no account, the index lets one be the first.
            with suppress(DuplicateKeyError):
                await self._users.insert_one(first := {"role": "admin", "isFirst": True} | user)
                return first
        if only_if_first:
            raise sign_up_closed()
        with _unique_email():
            await self._users.insert_one(user)
        return user

    async def verify(self, email: str, password: str, client: str = "") -> Document:
        email = fields.plain_email(email)
        hashed = await self._passwords.check(email, password, client)
        # The password may have changed during the wait, to keep this very caller out.
        if user := await self._users.find_one({"email": email, "password": hashed}):
            return enabled(user)
        raise wrong_password()

    async def get(self, user: str) -> Document:
        if found := await self._users.find_one({"_id": user_id(user)}):
            return found
        raise not_found("user")

    async def update(self, request: store_pb2.UpdateUserRequest) -> Document:
        """A user's own changes."""
        user = await self.get(request.user_id)
        changes: Document = {}
        if request.HasField("name"):
            changes["name"] = fields.name(request.name)
        if request.HasField("instructions"):
            changes["instructions"] = fields.instructions(request.instructions)
        if request.HasField("email") and (email := fields.email(request.email)) != user["email"]:
            # An admin invited the old address, and nobody has vouched for the new one.
            changes |= {"email": email, "ssoInvited": None}
        if not user.get("password") and ("email" in changes or request.HasField("password")):
            raise Forbidden(
                "forbidden",
                "Single sign-on manages this account's email and password. Ask an administrator.",
            )
        if request.HasField("current_password"):
            await self.verify(user["email"], request.current_password)
        if request.HasField("password"):
            changes |= await self.hashed(request.password, str(user["_id"]))
        return await self.change(user, changes)

    async def change(self, user: Document, changes: Document) -> Document:
        """None removes a field."""
        if not changes:
            return user
        kept = {name: value for name, value in changes.items() if value is not None}
        update = {"$set": kept | {"updatedAt": now()}}
        if removed := changes.keys() - kept.keys():
            update["$unset"] = dict.fromkeys(removed, "")
        with _unique_email():
            changed: Document | None = await self._users.find_one_and_update(
                {"_id": user["_id"]}, update, return_document=True
            )
        if changed is None:
            raise not_found("user")
        if "password" in changes:
            await self._passwords.forget_guesses(changed["email"])
        return changed
