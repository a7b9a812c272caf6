"""`breeze.v1.UserService`."""

from breeze.common.server import Context
from breeze.store import user_data
from breeze.store.accounts.fields import user_proto
from breeze.store.people import People
from breeze.v1 import store_pb2 as pb
from breeze.v1.store_pb2_grpc import UserServiceServicer


class UserService(UserServiceServicer):
    def __init__(self, people: People) -> None:
        self._available = people.available
        self._users = people.users
        self._people = people

    async def CreateUser(
        self, request: pb.CreateUserRequest, context: Context
    ) -> pb.CreateUserResponse:
        with self._available():
            user = await self._users.create(request)
        return pb.CreateUserResponse(user=user_proto(user))

    async def VerifyUser(
        self, request: pb.VerifyUserRequest, context: Context
    ) -> pb.VerifyUserResponse:
        with self._available():
            user = await self._users.verify(request.email, request.password, request.client)
        return pb.VerifyUserResponse(user=user_proto(user))

    async def GetUser(self, request: pb.GetUserRequest, context: Context) -> pb.GetUserResponse:
        with self._available():
            return pb.GetUserResponse(user=user_proto(await self._users.get(request.user_id)))

    async def UpdateUser(
        self, request: pb.UpdateUserRequest, context: Context
    ) -> pb.UpdateUserResponse:
        with self._available():
            return pb.UpdateUserResponse(user=user_proto(await self._users.update(request)))

    async def DeleteUser(
        self, request: pb.DeleteUserRequest, context: Context
    ) -> pb.DeleteUserResponse:
        with self._available():
            user = await self._users.get(request.user_id)
            await self._people.erase(user["_id"])
        return pb.DeleteUserResponse()

    async def ExportUser(self, request: pb.ExportUserRequest, context: Context) -> None:  # type: ignore[override]
        with self._available():
            user = await self._users.get(request.user_id)
            await context.write(pb.ExportUserResponse(user=user_proto(user)))
            async for response in user_data.export(self._people.database, user["_id"]):
                await context.write(response)
