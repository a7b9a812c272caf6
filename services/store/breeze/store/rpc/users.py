"""`breeze.v1.UserService`."""

from breeze.common.server import Context
from breeze.store import user_data
from breeze.store.accounts.users import Users
from breeze.store.database import Database
from breeze.store.documents import user_proto
from breeze.v1 import store_pb2 as pb
from breeze.v1.store_pb2_grpc import UserServiceServicer


class UserService(UserServiceServicer):
    def __init__(self, database: Database, users: Users) -> None:
        self._available = database.available
        self._users = users
        self._database = database

    async def CreateUser(
        self, request: pb.CreateUserRequest, context: Context
    ) -> pb.CreateUserResponse:
        with self._available():
            user = await self._users.create(request.name, request.email, request.password)
        return pb.CreateUserResponse(user=user_proto(user))

    async def VerifyUser(
        self, request: pb.VerifyUserRequest, context: Context
    ) -> pb.VerifyUserResponse:
        with self._available():
            user = await self._users.verify(request.email, request.password)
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
            await self._users.erase(request.user_id)
        return pb.DeleteUserResponse()

    async def ExportUser(self, request: pb.ExportUserRequest, context: Context) -> None:  # type: ignore[override]
        with self._available():
            user = await self._users.get(request.user_id)
            await context.write(pb.ExportUserResponse(user=user_proto(user)))
            async for response in user_data.export(self._database, user["_id"]):
                await context.write(response)
