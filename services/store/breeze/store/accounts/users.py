"""Accounts."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from pymongo.errors import DuplicateKeyError

from breeze.common.errors import AlreadyExists, InvalidInput
from breeze.store import user_data
from breeze.store.accounts.passwords import Passwords
from breeze.store.database import Database, Document
from breeze.store.documents import not_found, now, stamped, user_id
from breeze.v1 import store_pb2

MAX_NAME_CHARACTERS = 200
MAX_EMAIL_CHARACTERS = 254
_EMAIL = re.compile(r"[^@\s\x00-\x1f]+@[^@\s\x00-\x1f]+")


def _name(text: str) -> str:
    if not 0 < len(name := text.strip()) <= MAX_NAME_CHARACTERS:
        raise InvalidInput(
            "invalid_request", f"name must have 1 to {MAX_NAME_CHARACTERS} characters."
        )
    return name


def _plain(email: str) -> str:
    return email.strip()[: MAX_EMAIL_CHARACTERS + 1].lower()


def _email(text: str) -> str:
    email = _plain(text)
    if len(email) > MAX_EMAIL_CHARACTERS or not _EMAIL.fullmatch(email):
        raise InvalidInput(
            "invalid_request",
            "email must be an address such as name@example.com, "
            f"of at most {MAX_EMAIL_CHARACTERS} characters.",
        )
    return email


@contextmanager
def _unique_email() -> Iterator[None]:
    try:
        yield
    except DuplicateKeyError:
        raise AlreadyExists(
            "email_taken", "An account with this email exists. Log in, or use another email."
        ) from None


class Users:
    def __init__(self, database: Database) -> None:
        self._users = database.users
        self._database = database
        self._passwords = Passwords(database.guesses)

    async def create(self, name: str, email: str, password: str) -> Document:
        profile = {"isDemo": False, "name": _name(name), "email": _email(email)}
        user = stamped(profile | await self._passwords.fields(password))
        with _unique_email():
            await self._users.insert_one(user)
        return user

    async def verify(self, email: str, password: str) -> Document:
        user = await self._users.find_one({"email": _plain(email)}) or {}
        await self._passwords.check(_plain(email), password, user.get("password") or "")
        return user

    async def get(self, user: str) -> Document:
        if found := await self._users.find_one({"_id": user_id(user)}):
            return found
        raise not_found("user")

    async def update(self, request: store_pb2.UpdateUserRequest) -> Document:
        user = await self.get(request.user_id)
        changes: Document = {}
        if request.HasField("name"):
            changes["name"] = _name(request.name)
        if request.HasField("email"):
            changes["email"] = _email(request.email)
        if request.HasField("current_password"):
            await self.verify(user["email"], request.current_password)
        if request.HasField("password"):
            changes |= await self._passwords.fields(request.password)
            await self._passwords.forget_guesses(user["email"])
        if not changes:
            return user
        changes["updatedAt"] = now()
        with _unique_email():
            await self._users.update_one({"_id": user["_id"]}, {"$set": changes})
        return user | changes

    async def erase(self, user: str) -> None:
        """The account goes last, so that an erasure that was cut short can be repeated."""
        found = await self.get(user)
        await user_data.erase(self._database, found["_id"])
        await self._users.delete_one({"_id": found["_id"]})
        # Any that were made meanwhile.
        await user_data.erase(self._database, found["_id"])
