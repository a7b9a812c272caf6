"""Conversations, and who owns them."""

from bson import ObjectId

from breeze.store.conversations import attachments, erasure
from breeze.store.conversations.order import check_page_size, page_token, read_page_token
from breeze.store.conversations.records import DEFAULT_TITLE
from breeze.store.database import Database, Document
from breeze.store.documents import invalid, not_found, now, object_id, stamped, user_id
from breeze.v1 import store_pb2

MAX_TITLE_CHARACTERS = 500
MAX_INSTRUCTION_CHARACTERS = 20_000
VISIBLE = {"isDeleted": {"$ne": True}}
_FLAGS = {"is_pinned": "isPinned", "is_archived": "isArchived", "is_deleted": "isDeleted"}


def _title(text: str) -> str:
    if not 0 < len(title := text.strip()) <= MAX_TITLE_CHARACTERS:
        raise invalid(f"title must have 1 to {MAX_TITLE_CHARACTERS} characters.")
    return title


def _instructions(text: str) -> Document:
    if len(text := text.strip()) > MAX_INSTRUCTION_CHARACTERS:
        raise invalid(
            f"instructions have at most {MAX_INSTRUCTION_CHARACTERS:,} characters.",
        )
    return {"instructions": text}


async def create(database: Database, request: store_pb2.CreateConversationRequest) -> Document:
    given = {
        "user": user_id(request.user_id),
        "title": _title(request.title.strip() or DEFAULT_TITLE),
    }
    if request.instructions:
        given |= _instructions(request.instructions)
    if not await database.users.find_one(given["user"], {"_id": 1}):
        raise not_found("user")
    conversation = stamped(given | dict.fromkeys(_FLAGS.values(), False))
    await database.conversations.insert_one(conversation)
    return conversation


async def get(
    database: Database, user: str, conversation: str, *, deleted_too: bool = False
) -> Document:
    """Every access to a conversation goes through here."""
    owned = {"user": user_id(user), "_id": object_id(conversation, "conversation")}
    if found := await database.conversations.find_one(owned | ({} if deleted_too else VISIBLE)):
        return found
    raise not_found("conversation")


async def of_user(
    database: Database, user: ObjectId, query: Document, fields: Document | None = None
) -> list[Document]:
    """Latest first."""
    order = [("updatedAt", -1)]
    return await database.conversations.find({"user": user, **query}, fields, sort=order).to_list()


async def page(database: Database, user: str, size: int, token: str) -> tuple[list[Document], str]:
    check_page_size(size)
    stages: list[Document] = [
        {"$match": {"user": user_id(user), **VISIBLE}},
        # A document from before pinning existed has no such key.
        {"$set": {"isPinned": {"$eq": ["$isPinned", True]}}},
    ]
    if token:
        moment, last_id, pinned = read_page_token(token)
        rank = ["$isPinned", "$updatedAt", "$_id"]
        stages.append({"$match": {"$expr": {"$lt": [rank, [pinned, moment, last_id]]}}})
    stages.append({"$sort": {"isPinned": -1, "updatedAt": -1, "_id": -1}})
    if size:
        stages.append({"$limit": size + 1})
    found = await database.conversations.aggregate(stages, batchSize=1000).to_list()
    if not size or len(found) <= size:
        return found, ""
    last = found[size - 1]
    return found[:size], page_token(last["updatedAt"], last["_id"], last["isPinned"])


async def update(database: Database, request: store_pb2.UpdateConversationRequest) -> Document:
    """`updatedAt` stays, so that the conversation keeps its place in the list."""
    restoring = request.HasField("is_deleted")
    found = await get(database, request.user_id, request.conversation_id, deleted_too=restoring)
    given = {field.name: value for field, value in request.ListFields()}
    changes = {key: given[field] for field, key in _FLAGS.items() if field in given}
    if "title" in given:
        changes["title"] = _title(request.title)
    if "instructions" in given:
        changes |= _instructions(request.instructions)
    owned, touched = {key: found[key] for key in ("_id", "user")}, {**changes, "touchedAt": now()}
    if not (await database.conversations.update_one(owned, {"$set": touched})).matched_count:
        raise not_found("conversation")
    return found | changes


async def offer_title(database: Database, conversation: Document, title: str, force: bool) -> None:
    untitled = {} if force else {"title": {"$in": [DEFAULT_TITLE, "", None]}}
    await database.conversations.update_one(
        {"_id": conversation["_id"], **untitled}, {"$set": {"title": _title(title)}}
    )


async def commit(database: Database, conversation: Document, new: list[Document]) -> bool:
    """Follows new messages: dates the conversation, and waits once for the journal.

    False if another line has been shown since `conversation` was read.
    """
    changes: Document = {"$max": {"updatedAt": now()}, "$inc": {"revision": 1}}
    if any("hiddenIn" in message for message in new):
        changes["$set"] = {"hasVersions": True}
    if ids := [each for message in new for each in attachments.ids_on(message)]:
        changes["$addToSet"] = {"fileIds": {"$each": ids}}
    owned = {key: conversation[key] for key in ("_id", "user")}
    if before := await database.conversations.find_one_and_update(owned, changes, {"switched": 1}):
        return bool(before.get("switched") == conversation.get("switched"))
    await erasure.empty(database, [conversation["_id"]])
    raise not_found("conversation")
