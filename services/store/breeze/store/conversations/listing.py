"""Reads messages out, in batches."""

from collections import defaultdict
from collections.abc import AsyncIterator
from typing import Any

from bson import ObjectId

from breeze.common.errors import Conflict
from breeze.store.conversations import bodies, messages, order, versions
from breeze.store.conversations.records import DONE_KEYS, message_proto
from breeze.store.database import MESSAGE_ORDER, Database, Document, reading
from breeze.store.documents import ATTEMPTS, contended
from breeze.v1.store_pb2 import ListMessagesRequest, ListMessagesResponse, Message

BATCH_BYTES = 2**20
BATCH_MESSAGES = 500

_KEYS = (
    *("conversationId", "role", "content", "reasoning", "files", "createdAt", "overflow"),
    *("status", "failure", "switches", "toolCalls", "toolCallId", *DONE_KEYS),
)
_WITHOUT_IMAGES = {**dict.fromkeys(_KEYS, 1), "imageCount": bodies.IMAGE_COUNT}


async def batches(
    database: Database, query: Document, omit_images: bool = False, **options: Any
) -> AsyncIterator[list[Message]]:
    """Oldest first. There is at least one."""
    batch: list[Message] = []
    size = 0
    async with reading(
        database.messages,
        query,
        _WITHOUT_IMAGES if omit_images else None,
        sort=order.OLDEST_FIRST,
        batch_size=BATCH_MESSAGES,
        **options,
    ) as cursor:
        async for stored in cursor:
            moved = stored.get("overflow", {})
            for field in moved.keys() & {"content", "reasoning"}:
                stored[field] = await bodies.text(database, stored, field)
            message = message_proto(stored)
            if omit_images:
                message.omitted_images = await bodies.count_images(database, stored)
            elif "images" in moved:
                message.images.extend(await bodies.load(database, stored, "images"))
            if "hiddenIn" in stored:
                message.hidden = True
                message.parent_id = str(stored["parent"]).replace(str(stored["hiddenIn"]), "")
            more = message.ByteSize()
            if batch and (size + more > BATCH_BYTES or len(batch) == BATCH_MESSAGES):
                yield batch
                batch, size = [], 0
            batch.append(message)
            size += more
    yield batch


async def page(
    database: Database, request: ListMessagesRequest
) -> AsyncIterator[ListMessagesResponse]:
    """Never a mix of two lines."""
    for _ in range(ATTEMPTS):
        conversation = await versions.settled(database, request.user_id, request.conversation_id)
        same_line = {"_id": conversation["_id"], "switched": conversation.get("switched")}
        begun = False
        async for response in _page(database, conversation, request):
            may_differ = begun or conversation.get("hasVersions")
            if may_differ and not await database.conversations.find_one(same_line, {"_id": 1}):
                break
            begun = True
            yield response
        else:
            return
        if begun:
            raise Conflict("conflict", "The conversation changed while it was read. Try again.")
    raise contended()


async def _page(
    database: Database, conversation: Document, request: ListMessagesRequest
) -> AsyncIterator[ListMessagesResponse]:
    holder = conversation["_id"]
    bounds, token = await _bounds(database, holder, request)
    hidden = await versions.hidden(database, holder) if conversation.get("hasVersions") else []
    others, before = _alternatives(hidden), None
    query = order.within(holder, *bounds)
    async for batch in batches(
        database, query, request.omit_images, hint=MESSAGE_ORDER, limit=request.page_size
    ):
        for message in batch if others else ():
            place = {"createdAt": message.created_at.ToDatetime(), "_id": ObjectId(message.id)}
            before = before or await messages.last(database, holder, order.earlier(place))
            if rivals := others.get(before["_id"] if before else holder):
                ranked = sorted([*rivals, place], key=order.rank)
                message.versions.extend(str(each["_id"]) for each in ranked)
            before = place
        for reply in (each for each in hidden if "openIn" in each and batch):
            if (end := await messages.last(database, holder)) and str(end["_id"]) == batch[-1].id:
                batch[-1].pending_reply_id = str(reply["_id"])
        yield ListMessagesResponse(messages=batch, next_page_token=token)


def _alternatives(hidden: list[Document]) -> dict[ObjectId, list[Document]]:
    """By their parent. A reply with nothing in it and nothing after it is no version."""
    parents, children = {message["parent"] for message in hidden}, defaultdict(list)
    for message in hidden:
        if message.get("role") != "assistant" or not message["empty"] or message["_id"] in parents:
            children[message["parent"]].append(message)
    return children


async def _bounds(
    database: Database, holder: ObjectId, request: ListMessagesRequest
) -> tuple[list[Document], str]:
    """Of one page, and the token of the next."""
    order.check_page_size(size := request.page_size)
    onwards, up_to, sort = order.later, order.earlier, order.OLDEST_FIRST
    if request.backwards:
        onwards, up_to, sort = up_to, onwards, order.NEWEST_FIRST
    bounds = [onwards(order.read_place(request.page_token))] if request.page_token else []
    if not size:
        return bounds, ""
    query = order.within(holder, *bounds)
    edge = await database.messages.find(
        query, {"createdAt": 1}, sort=sort, skip=size - 1, limit=2, hint=MESSAGE_ORDER
    ).to_list()
    if len(edge) < 2:
        return bounds, ""
    return [*bounds, up_to(edge[0], inclusive=True)], order.page_token(*order.rank(edge[0]))
