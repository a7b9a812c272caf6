"""The routes of conversations and their messages that need only the store."""

from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from breeze.common.errors import calling
from breeze.common.limits import MAX_STREAM_SECONDS
from breeze.common.parts import TEXT_FIELDS, message_texts, upload
from breeze.gateway.backends import STORE_SECONDS, backends
from breeze.gateway.bodies import read_into
from breeze.gateway.callers import header, named_user
from breeze.gateway.listings import Items, JsonStream, encode, page, paging
from breeze.gateway.message_json import MessageItems, appended
from breeze.gateway.records import conversation_record, search_record
from breeze.gateway.responses import Json
from breeze.v1 import store_pb2 as pb
from breeze.v1.store_pb2_grpc import ConversationServiceStub


def _address(request: Request) -> dict[str, Any]:
    return {"user_id": named_user(request), "conversation_id": request.path_params["id"]}


async def list_conversations(request: Request) -> Response:
    to = backends(request)
    asked = pb.ListConversationsRequest(user_id=named_user(request), **paging(request))
    call = ConversationServiceStub(to.store).ListConversations(asked, **to.options(STORE_SECONDS))
    items = Items()

    def render(batch: pb.ListConversationsResponse) -> bytes:
        return items.add(encode(conversation_record(each)) for each in batch.conversations)

    return page(request, call, render)


async def create(request: Request) -> Response:
    to = backends(request)
    asked = pb.CreateConversationRequest(user_id=named_user(request))
    await read_into(request, asked, ("title",))
    answer = await to.ask_store(ConversationServiceStub(to.store).CreateConversation, asked)
    return Json(conversation_record(answer.conversation), 201)


async def search(request: Request) -> Response:
    to = backends(request)
    asked = pb.SearchRequest(user_id=named_user(request), query=request.query_params.get("q", ""))
    return Json(search_record(await to.ask_store(ConversationServiceStub(to.store).Search, asked)))


async def get(request: Request) -> Response:
    to = backends(request)
    asked = pb.GetConversationRequest(**_address(request))
    answer = await to.ask_store(ConversationServiceStub(to.store).GetConversation, asked)
    return Json(conversation_record(answer.conversation))


async def update(request: Request) -> Response:
    to = backends(request)
    asked = pb.UpdateConversationRequest(**_address(request))
    await read_into(request, asked, ("title", "is_pinned", "is_archived", "is_deleted"))
    answer = await to.ask_store(ConversationServiceStub(to.store).UpdateConversation, asked)
    return Json(conversation_record(answer.conversation))


async def erase(request: Request) -> Response:
    to = backends(request)
    asked = pb.DeleteConversationRequest(**_address(request))
    await to.ask_store(ConversationServiceStub(to.store).DeleteConversation, asked)
    return Response(status_code=204)


async def list_messages(request: Request) -> Response:
    to = backends(request)
    asked = pb.ListMessagesRequest(**_address(request), **paging(request))
    call = ConversationServiceStub(to.store).ListMessages(asked, **to.options(MAX_STREAM_SECONDS))
    return page(request, call, MessageItems().add)


async def append(request: Request) -> Response:
    to = backends(request)
    asked = pb.AppendMessageRequest(
        **_address(request), idempotency_key=header(request, "Idempotency-Key")
    )
    tails = await read_into(request, asked, ("role", *TEXT_FIELDS))
    call = ConversationServiceStub(to.store).AppendMessage(**to.options(STORE_SECONDS))
    await upload(call, asked, tails)
    with calling("store"):
        answer = await call
    return JsonStream(appended(answer.message, message_texts(asked, tails)), {}, 201)


async def remove_messages(request: Request) -> Response:
    to = backends(request)
    asked = pb.DeleteMessagesRequest(
        **_address(request), from_id=request.query_params.get("fromId", "")
    )
    await to.ask_store(ConversationServiceStub(to.store).DeleteMessages, asked)
    return Response(status_code=204)


routes = [
    Route("/conversations", list_conversations),
    Route("/conversations", create, methods=["POST"]),
    Route("/conversations/search", search),
    Route("/conversations/{id}", get),
    Route("/conversations/{id}", update, methods=["PATCH"]),
    Route("/conversations/{id}", erase, methods=["DELETE"]),
    Route("/conversations/{id}/messages", list_messages),
    Route("/conversations/{id}/messages", append, methods=["POST"]),
    Route("/conversations/{id}/messages", remove_messages, methods=["DELETE"]),
]
