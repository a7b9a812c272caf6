"""`breeze.v1.AccountService`."""

from breeze.common.people import end_of, today
from breeze.common.server import Context
from breeze.store.accounts.fields import user_proto
from breeze.store.documents import user_id
from breeze.store.people import People
from breeze.v1 import people_pb2 as pb
from breeze.v1.people_pb2_grpc import AccountServiceServicer


class AccountService(AccountServiceServicer):
    def __init__(self, people: People) -> None:
        self._people = people

    async def GetSetup(self, request: pb.GetSetupRequest, context: Context) -> pb.GetSetupResponse:
        with self._people.available():
            return pb.GetSetupResponse(empty=await self._people.users.empty())

    async def FindExternalUser(
        self, request: pb.FindExternalUserRequest, context: Context
    ) -> pb.FindExternalUserResponse:
        with self._people.available():
            user, created = await self._people.external.find(request)
        return pb.FindExternalUserResponse(user=user_proto(user), created=created)

    async def CreateSession(
        self, request: pb.CreateSessionRequest, context: Context
    ) -> pb.CreateSessionResponse:
        with self._people.available():
            session = await self._people.sessions.create(request.user_id)
        return pb.CreateSessionResponse(session_id=session)

    async def GetSession(
        self, request: pb.GetSessionRequest, context: Context
    ) -> pb.GetSessionResponse:
        with self._people.available():
            user = await self._people.sessions.user_of(request.user_id, request.session_id)
        return pb.GetSessionResponse(user=user_proto(user))

    async def DeleteSession(
        self, request: pb.DeleteSessionRequest, context: Context
    ) -> pb.DeleteSessionResponse:
        with self._people.available():
            await self._people.sessions.end(request.user_id, request.session_id)
        return pb.DeleteSessionResponse()

    async def CreateKey(
        self, request: pb.CreateKeyRequest, context: Context
    ) -> pb.CreateKeyResponse:
        with self._people.available():
            user = await self._people.users.get(request.user_id)
            key = await self._people.keys.create(user["_id"], request.name)
        return pb.CreateKeyResponse(key=key)

    async def ListKeys(self, request: pb.ListKeysRequest, context: Context) -> pb.ListKeysResponse:
        with self._people.available():
            user = await self._people.users.get(request.user_id)
            return pb.ListKeysResponse(keys=await self._people.keys.of_user(user["_id"]))

    async def DeleteKey(
        self, request: pb.DeleteKeyRequest, context: Context
    ) -> pb.DeleteKeyResponse:
        with self._people.available():
            await self._people.keys.revoke(user_id(request.user_id), request.key_id)
        return pb.DeleteKeyResponse()

    async def GetUsage(self, request: pb.GetUsageRequest, context: Context) -> pb.GetUsageResponse:
        with self._people.available():
            user = await self._people.users.get(request.user_id)
            rows, token = await self._people.reports.days(request.query, str(user["_id"]))
        return pb.GetUsageResponse(rows=rows, next_page_token=token)

    async def GetQuota(self, request: pb.GetQuotaRequest, context: Context) -> pb.GetQuotaResponse:
        standings, day = self._people.standings, today()
        with self._people.available():
            user = await self._people.users.get(request.user_id)
            used = await standings.used([str(user["_id"])], day)
        limit = user.get("tokensPerDay", standings.tokens_per_day)
        quota = pb.GetQuotaResponse(tokens_per_day=limit, used_today=used.total())
        quota.resets_at.FromDatetime(end_of(day))
        return quota
