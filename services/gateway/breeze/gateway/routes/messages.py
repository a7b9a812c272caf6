"""The routes of a conversation's messages that need no model."""

from typing import Annotated

from msgspec.structs import asdict, replace

from breeze.gateway.http.callers import IDEMPOTENCY_KEY, Access
from breeze.gateway.http.listings import LINK, Paging, Pieces, listing
from breeze.gateway.http.operations import Answer, Call, Routes, doc
from breeze.gateway.routes.conversations import address, store
from breeze.gateway.routes.records import Message, Record, message
from breeze.v1 import store_pb2 as pb

routes = Routes()


class NewMessage(Record):
    role: str | None = None
    content: Annotated[str, doc("May be left out only beside an image.")] | None = None
    reasoning: str | None = None
    images: list[str] | None = None


class FirstToGo(Record):
    from_id: Annotated[str, doc("The first message to remove.")] = ""


@routes.add("GET /conversations/{id}/messages", Access.USER)
async def list_messages(
    call: Call, query: Paging
) -> Annotated[Pieces, Answer(list[Message], headers=[LINK])]:
    """List messages, oldest first"""
    asked = pb.ListMessagesRequest(**address(call), **query.fields())
    batches = call.to.read_store(store(call).ListMessages, asked)
    return listing(call.request, batches, lambda batch: map(message, batch.messages))


@routes.add(
    "POST /conversations/{id}/messages",
    Access.USER,
    status=201,
    headers=[IDEMPOTENCY_KEY],
    refusals=[409],
    finishes=True,
)
async def append_message(call: Call, body: NewMessage) -> Message:
    """Append a message"""
    key = call.header(IDEMPOTENCY_KEY)
    asked = pb.AppendMessageRequest(**address(call), **asdict(body), idempotency_key=key)
    saved = message((await call.to.ask_store(store(call).AppendMessage, iter([asked]))).message)
    # The store does not send these back.
    return replace(
        saved, content=body.content or "", reasoning=body.reasoning or "", images=body.images or []
    )


@routes.add("DELETE /conversations/{id}/messages", Access.USER)
async def delete_messages(call: Call, query: FirstToGo) -> None:
    """Remove a message and all later ones"""
    asked = pb.DeleteMessagesRequest(**address(call), from_id=query.from_id)
    await call.to.ask_store(store(call).DeleteMessages, asked)
