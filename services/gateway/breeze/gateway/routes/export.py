"""Everything that is stored of a user, as one download."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated

from msgspec.json import encode

from breeze.gateway.http.callers import Access
from breeze.gateway.http.listings import Items, Pieces
from breeze.gateway.http.operations import Answer, Call, Routes
from breeze.gateway.routes.people.users import User, user
from breeze.gateway.routes.records import (
    Conversation,
    File,
    Message,
    Record,
    conversation,
    file,
    message,
)
from breeze.v1 import store_pb2 as pb
from breeze.v1.store_pb2_grpc import UserServiceStub

routes = Routes()


class ExportedConversation(Conversation, kw_only=True):
    messages: list[Message]


class Export(Record):
    user: User
    files: list[File]
    conversations: list[ExportedConversation]


@routes.add("GET /users/me/export", Access.USER)
async def export_user(call: Call) -> Annotated[Pieces, Answer(Export)]:
    """Download everything"""
    asked = pb.ExportUserRequest(user_id=call.user_id)
    responses = call.to.read_store(UserServiceStub(call.to.store).ExportUser, asked)
    saved_as = {"content-disposition": 'attachment; filename="breeze-export.json"'}
    return Pieces(_export(responses), saved_as)


async def _export(responses: AsyncGenerator[pb.ExportUserResponse]) -> AsyncGenerator[bytes]:
    async with aclosing(responses):
        yield b'{"user":%b,"files":[' % encode(user((await anext(responses)).user))
        items, before_next, closing = Items(), b'],"conversations":[', b'],"conversations":[]}'
        async for response in responses:
            if response.HasField("conversation"):
                unclosed = encode(conversation(response.conversation))[:-1]
                yield before_next + unclosed + b',"messages":['
                items, before_next, closing = Items(), b"]},", b"]}]}"
            yield items.add([*map(file, response.files), *map(message, response.messages)])
    yield closing
