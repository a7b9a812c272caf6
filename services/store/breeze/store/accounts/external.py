"""Accounts of people whom single sign-on has vouched for.

A person is known by issuer and subject. An email alone never opens an account: nobody checked
the address that an account was made with, and a provider may give an address to someone new.
"""

from contextlib import suppress

from pymongo import IndexModel

from breeze.common.errors import AlreadyExists, Forbidden
from breeze.store.accounts import fields
from breeze.store.accounts.users import Users, enabled, sign_up_closed
from breeze.store.database import Database, Document
from breeze.store.documents import now
from breeze.v1.people_pb2 import FindExternalUserRequest

MAX_CLAIM_CHARACTERS = 500


def _claim(field: str, text: str) -> str:
    if not 0 < len(text := text.strip()) <= MAX_CLAIM_CHARACTERS:
        raise fields.invalid(f"{field} must have 1 to {MAX_CLAIM_CHARACTERS} characters.")
    return text


class ExternalUsers:
    def __init__(self, database: Database, users: Users) -> None:
        self._collection = database.users
        database.index(self._collection, IndexModel("sso", unique=True, sparse=True))
        self._users = users

    async def find(self, request: FindExternalUserRequest) -> tuple[Document, bool]:
        """The account, and whether it is new."""
        issuer, subject = _claim("issuer", request.issuer), _claim("subject", request.subject)
        identity = {"issuer": issuer, "subject": subject}
        email = fields.email(request.email)
        create = fields.choice("create", request.create, "", "always", "if_first", "never")
        if user := await self._known(identity, email):
            return user, False
        try:
            if await self._collection.find_one({"email": email}):
                return await self._link(identity, email, request), False
            if create == "never":
                raise sign_up_closed()
            profile = {"name": fields.name_or_mailbox(request.name, email), "email": email}
            only_if_first = create == "if_first"
            new = await self._users.insert(profile | {"sso": identity}, only_if_first=only_if_first)
        except (AlreadyExists, Forbidden):
            # The same person's other tab may just have made or linked it.
            if user := await self._known(identity, email):
                return user, False
            raise
        return new, True

    async def _known(self, identity: Document, email: str) -> Document | None:
        user: Document | None = await self._collection.find_one({"sso": identity})
        # With a password too, the email is the one that its owner logs in with.
        if user and enabled(user)["email"] != email and not user.get("password"):
            with suppress(AlreadyExists):
                return await self._users.change(user, {"email": email})
        return user

    async def _link(
        self, identity: Document, email: str, request: FindExternalUserRequest
    ) -> Document:
        proof: Document = {"ssoInvited": True}
        if request.HasField("password"):
            owner = await self._users.verify(email, request.password, request.client)
            proof = {"_id": owner["_id"]}
        linked: Document | None = await self._collection.find_one_and_update(
            {"email": email, **proof},
            {"$set": {"sso": identity, "updatedAt": now()}, "$unset": {"ssoInvited": ""}},
            return_document=True,
        )
        if linked is None:
            raise AlreadyExists(
                "email_taken",
                "Another account has this email. Give its password to link the two, "
                "or ask an administrator.",
                hint="`breeze users sso EMAIL` lets the next single sign-on have that account.",
            )
        return enabled(linked)
