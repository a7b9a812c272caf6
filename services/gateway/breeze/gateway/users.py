"""The routes of accounts."""

from collections.abc import AsyncGenerator
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from breeze.common.limits import MAX_STREAM_SECONDS
from breeze.gateway.backends import backends
from breeze.gateway.bodies import read_into
from breeze.gateway.callers import named_user
from breeze.gateway.listings import JsonStream, encode, responses_of
from breeze.gateway.message_json import MessageItems
from breeze.gateway.records import conversation_record, user_record
from breeze.gateway.responses import Json
from breeze.v1 import store_pb2 as pb
from breeze.v1.store_pb2_grpc import UserServiceStub


async def create(request: Request) -> Response:
    to = backends(request)
    asked = pb.CreateUserRequest()
    await read_into(request, asked, ("name", "email", "password"))
    answer = await to.ask_store(UserServiceStub(to.store).CreateUser, asked)
    return Json(user_record(answer.user), 201)


async def verify(request: Request) -> Response:
    to = backends(request)
    asked = pb.VerifyUserRequest()
    await read_into(request, asked, ("email", "password"))
    answer = await to.ask_store(UserServiceStub(to.store).VerifyUser, asked)
    return Json(user_record(answer.user))


async def get(request: Request) -> Response:
    to = backends(request)
    asked = pb.GetUserRequest(user_id=named_user(request))
    answer = await to.ask_store(UserServiceStub(to.store).GetUser, asked)
    return Json(user_record(answer.user))


async def update(request: Request) -> Response:
    to = backends(request)
    asked = pb.UpdateUserRequest(user_id=named_user(request))
    await read_into(request, asked, ("name", "email", "password", "current_password"))
    answer = await to.ask_store(UserServiceStub(to.store).UpdateUser, asked)
    return Json(user_record(answer.user))


async def erase(request: Request) -> Response:
    to = backends(request)
    asked = pb.DeleteUserRequest(user_id=named_user(request))
    await to.ask_store(UserServiceStub(to.store).DeleteUser, asked)
    return Response(status_code=204)


async def export(request: Request) -> Response:
    to = backends(request)
    asked = pb.ExportUserRequest(user_id=named_user(request))
    call = UserServiceStub(to.store).ExportUser(asked, **to.options(MAX_STREAM_SECONDS))
    saved_as = {"content-disposition": 'attachment; filename="breeze-export.json"'}
    return JsonStream(_export_pieces(call), saved_as)


async def _export_pieces(call: Any) -> AsyncGenerator[bytes]:
    with responses_of(call) as responses:
        user = (await anext(responses)).user
        yield b'{"user":%b,"conversations":[' % encode(user_record(user))
        messages = None
        async for response in responses:
            if messages and not response.HasField("conversation"):
                yield messages.add(response)
                continue
            unclosed = encode(conversation_record(response.conversation))[:-1]
            yield b'%b%b,"messages":[' % (b"]}," if messages else b"", unclosed)
            messages = MessageItems()
    yield b"]}]}" if messages else b"]}"


routes = [
    Route("/users", create, methods=["POST"]),
    Route("/users/verify", verify, methods=["POST"]),
    Route("/users/me", get),
    Route("/users/me", update, methods=["PATCH"]),
    Route("/users/me", erase, methods=["DELETE"]),
    Route("/users/me/export", export),
]
