"""The routes of a conversation's messages that need no model."""

import asyncio
import base64
import dataclasses
import re
from collections.abc import AsyncGenerator
from typing import Annotated, Literal

from msgspec import Raw, field
from msgspec.json import encode
from msgspec.structs import asdict, replace
from starlette.requests import Request

from breeze.common.errors import NotFound
from breeze.gateway.http.callers import IDEMPOTENCY_KEY, Access
from breeze.gateway.http.listings import LINK, Paging, Pieces, listing
from breeze.gateway.http.operations import Answer, Call, Routes, doc
from breeze.gateway.routes.conversations import address, store
from breeze.gateway.routes.records import Message, Record, message
from breeze.v1 import store_pb2 as pb

routes = Routes()

# Only these are named, since a browser would run the scripts of others, such as SVG.
_IMAGE_TYPES = {
    rb"\xff\xd8\xff": "image/jpeg",
    rb"\x89PNG": "image/png",
    rb"GIF8": "image/gif",
    rb"RIFF....WEBP": "image/webp",
    rb"....ftypavif": "image/avif",
    rb"....ftyp(hei|mif)": "image/heic",
    rb"BM": "image/bmp",
}
_MESSAGES = Answer(list[Message], headers=[LINK])


class NewMessage(Record):
    role: str | None = None
    content: Annotated[str, doc("May be left out only beside an image.")] | None = None
    reasoning: str | None = None
    images: list[str] | None = None
    files: Annotated[list[str], doc("Ids of the user's files.")] | None = None


class Page(Paging):
    start: Annotated[Literal["start", "end"], doc("From the end, the next page is older.")] = field(
        default="start", name="from"
    )
    images: Annotated[Literal["inline", "count"], doc("count gives imageCount instead.")] = "inline"


class FirstToGo(Record):
    from_id: Annotated[str, doc("The first message to remove.", minLength=1)]


@routes.add("GET /conversations/{id}/messages", Access.USER)
async def list_messages(call: Call, query: Page) -> Annotated[Pieces, _MESSAGES]:
    """List the shown messages, oldest first"""
    asked = pb.ListMessagesRequest(
        **address(call),
        **query.fields(),
        backwards=query.start == "end",
        omit_images=query.images == "count",
    )
    batches = call.to.read_store(store(call).ListMessages, asked)
    return listing(call.request, batches, lambda batch: map(message, batch.messages))


@routes.add("POST /conversations/{id}/messages/{messageId}/show", Access.USER, refusals=[409])
async def show_message(call: Call, query: Page) -> Annotated[Pieces, _MESSAGES]:
    """Show a version of a message, and list the messages"""
    asked = pb.ShowMessageRequest(**address(call), message_id=call.path["messageId"])
    await call.to.ask_store(store(call).ShowMessage, asked)
    # So that a Link header names the list.
    listed = {**call.request.scope, "path": f"/conversations/{call.path['id']}/messages"}
    return await list_messages(dataclasses.replace(call, request=Request(listed)), query)


@routes.add("GET /conversations/{id}/messages/{messageId}/images/{index}", Access.USER)
async def get_image(call: Call) -> Annotated[Pieces, Answer(bytes, "*/*")]:
    """Get one of a message's images, counted from 0"""
    if not re.fullmatch("[0-9]{1,4}", index := call.path["index"]):
        raise NotFound("not_found", "The message has no such image.")
    asked = pb.GetImageRequest(**address(call), message_id=call.path["messageId"], index=int(index))
    headers = {"x-content-type-options": "nosniff"}

    async def pieces() -> AsyncGenerator[bytes]:
        image = (await call.to.ask_store(store(call).GetImage, asked)).image
        content, headers["content-type"] = await asyncio.to_thread(_decoded, image.strip())
        yield content

    return Pieces(pieces(), headers)


def _decoded(image: str) -> tuple[bytes, str]:
    if image[:8].lower().startswith(("http://", "https://")):
        return image.encode(), "text/uri-list"
    try:
        content = base64.urlsafe_b64decode(image.rpartition(",")[2] + "==")
    except ValueError:
        content = image.encode()
    kinds = (kind for start, kind in _IMAGE_TYPES.items() if re.match(start, content, re.DOTALL))
    return content, next(kinds, "application/octet-stream")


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
    # The store does not send these back. As Python's strings, they can take five times the room.
    texts = ("content", "reasoning")
    echo = {name: Raw(encode(getattr(body, name))) for name in texts if getattr(body, name)}
    del body
    saved = message((await call.to.ask_store(store(call).AppendMessage, iter([asked]))).message)
    return replace(saved, **echo, images=[*asked.images])


@routes.add("DELETE /conversations/{id}/messages", Access.USER)
async def delete_messages(call: Call, query: FirstToGo) -> None:
    """Remove a message and all later ones"""
    asked = pb.DeleteMessagesRequest(**address(call), from_id=query.from_id)
    await call.to.ask_store(store(call).DeleteMessages, asked)
