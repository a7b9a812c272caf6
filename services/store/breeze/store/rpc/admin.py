"""`breeze.v1.AdminService`."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from breeze.common.people import LONGEST_ID, plain_id
from breeze.common.server import Context
from breeze.store.accounts.fields import user_proto
from breeze.store.database import Document
from breeze.store.people import People
from breeze.v1 import people_pb2 as pb
from breeze.v1.people_pb2_grpc import AdminServiceServicer

logger = logging.getLogger(__name__)


def _log(act: str, actor: pb.Actor, user: Document, **facts: object) -> None:
    who = {"actor": plain_id(actor.user_id) or "service key"}
    if actor.operator:
        who["operator"] = actor.operator[:LONGEST_ID]
    whom = {"user": str(user["_id"]), "email": user.get("email")}
    logger.info("administration", extra={"act": act, **who, **whom, **facts})


class AdminService(AdminServiceServicer):
    def __init__(self, people: People) -> None:
        self._people = people
        self._administration = people.administration
        # The record of who did what does not depend on LOG_LEVEL.
        logger.setLevel(logging.INFO)

    @asynccontextmanager
    async def _acting(self, actor: pb.Actor) -> AsyncIterator[None]:
        with self._people.available():
            await self._administration.authorize(actor)
            yield

    async def ListUsers(
        self, request: pb.ListUsersRequest, context: Context
    ) -> pb.ListUsersResponse:
        async with self._acting(request.actor):
            users, token = await self._administration.page(request)
        return pb.ListUsersResponse(users=map(user_proto, users), next_page_token=token)

    async def AddUser(self, request: pb.AddUserRequest, context: Context) -> pb.AddUserResponse:
        async with self._acting(request.actor):
            user = await self._administration.add(request)
        _log("add user", request.actor, user, role=user.get("role", "user"))
        return pb.AddUserResponse(user=user_proto(user))

    async def ChangeUser(
        self, request: pb.ChangeUserRequest, context: Context
    ) -> pb.ChangeUserResponse:
        async with self._acting(request.actor):
            user = await self._administration.change(request)
        self._people.callers.forget(str(user["_id"]))
        changes = {
            field.name: "(new)" if field.name == "password" else value
            for field, value in request.ListFields()
            if field.name not in ("actor", "target_id")
        }
        _log("change user", request.actor, user, changes=changes)
        return pb.ChangeUserResponse(user=user_proto(user))

    async def EraseUser(
        self, request: pb.EraseUserRequest, context: Context
    ) -> pb.EraseUserResponse:
        async with self._acting(request.actor):
            user = await self._people.users.get(request.target_id)
            # Refuses the last admin, and keeps the user from adding to what is being erased.
            await self._administration.apply(user, {"disabled": True}, request.actor)
            _log("erase user", request.actor, user)
            await self._people.erase(user["_id"])
        return pb.EraseUserResponse()

    async def AddUserKey(
        self, request: pb.AddUserKeyRequest, context: Context
    ) -> pb.AddUserKeyResponse:
        async with self._acting(request.actor):
            user = await self._people.users.get(request.target_id)
            key = await self._people.keys.create(user["_id"], request.name)
        _log("add key", request.actor, user, key_id=key.id)
        return pb.AddUserKeyResponse(key=key)

    async def ListUserKeys(
        self, request: pb.ListUserKeysRequest, context: Context
    ) -> pb.ListUserKeysResponse:
        async with self._acting(request.actor):
            user = await self._people.users.get(request.target_id)
            return pb.ListUserKeysResponse(keys=await self._people.keys.of_user(user["_id"]))

    async def RevokeUserKey(
        self, request: pb.RevokeUserKeyRequest, context: Context
    ) -> pb.RevokeUserKeyResponse:
        async with self._acting(request.actor):
            user = await self._people.users.get(request.target_id)
            await self._people.keys.revoke(user["_id"], request.key_id)
        _log("revoke key", request.actor, user, key_id=request.key_id.strip())
        return pb.RevokeUserKeyResponse()

    async def ReportUsage(
        self, request: pb.ReportUsageRequest, context: Context
    ) -> pb.ReportUsageResponse:
        reports = self._people.reports
        async with self._acting(request.actor):
            rows, token = await reports.report(request.query, request.target_id, request.by)
        return pb.ReportUsageResponse(rows=rows, next_page_token=token)
