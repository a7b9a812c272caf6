"""Changes which messages are shown, with no transaction.

A hidden message has `hiddenIn` in place of `conversationId`, so that Mongoose passes it by, and
names its `parent`. A change is first written into the conversation as a plan, which any store
can finish. Each step leaves a beginning of the old line or of the new, and marks its message as
`moved` in that revision, so that a store that comes late undoes nothing.
"""

from collections.abc import Callable
from itertools import pairwise

from bson import ObjectId
from pymongo import DeleteOne, UpdateOne

from breeze.store.conversations import conversations
from breeze.store.conversations.order import OLDEST_FIRST
from breeze.store.conversations.tree import Tree
from breeze.store.database import MESSAGE_ORDER, Database, Document
from breeze.store.documents import ATTEMPTS, contended, not_found, now
from breeze.store.files import blobs

EMPTY = {"$eq": [{"$concat": [{"$ifNull": [f, ""]} for f in ("$content", "$reasoning")]}, ""]}


async def settled(database: Database, user: str, conversation: str) -> Document:
    """The user's conversation, with no change of its line under way."""
    return await finish(database, await conversations.get(database, user, conversation))


async def show(database: Database, conversation_id: ObjectId, message: ObjectId) -> None:
    await _change(database, conversation_id, lambda tree: tree.showing(message))


async def remove(database: Database, conversation_id: ObjectId, message: ObjectId) -> int:
    plan = await _change(database, conversation_id, lambda tree: tree.removing(message))
    return len(plan["remove"])


async def finish_all(database: Database) -> None:
    """For the Mongoose app, which would otherwise see half a line until a store is asked."""
    for conversation in await database.conversations.find({"plan.at": {"$exists": True}}).to_list():
        await finish(database, conversation)


async def hidden(database: Database, conversation_id: ObjectId) -> list[Document]:
    """Without their text, oldest first."""
    outline = {"parent": 1, "moved": 1, "role": 1, "createdAt": 1, "openIn": 1, "empty": EMPTY}
    query = {"hiddenIn": conversation_id}
    return await database.messages.find(query, outline, sort=OLDEST_FIRST).to_list()


async def _change(
    database: Database, conversation_id: ObjectId, decide: Callable[[Tree], Document]
) -> Document:
    for _ in range(ATTEMPTS):
        if not (
            conversation := await database.conversations.find_one(
                {"_id": conversation_id, "user": {"$exists": True}}
            )
        ):
            raise not_found("conversation")
        revision = (await finish(database, conversation)).get("revision")
        unchanged = {"_id": conversation_id, "revision": revision}
        line = await database.messages.find(
            {"conversationId": conversation_id}, {"_id": 1}, sort=OLDEST_FIRST, hint=MESSAGE_ORDER
        ).to_list()
        ids = [conversation_id, *(message["_id"] for message in line)]
        tree = Tree(ids, await hidden(database, conversation_id))
        if not await database.conversations.find_one(unchanged, {"_id": 1}):
            continue
        if not (plan := decide(tree)):
            return plan
        changes = {"plan": {**plan, "at": now()}, "touchedAt": now()}
        changes |= dict.fromkeys(("revision", "switched"), (revision or 0) + 1)
        if (await database.conversations.update_one(unchanged, {"$set": changes})).matched_count:
            await finish(database, {"_id": conversation_id, **changes})
            return plan
    raise contended()


async def finish(database: Database, conversation: Document) -> Document:
    if not (plan := conversation.get("plan")):
        return conversation
    holder, revision = conversation["_id"], conversation["switched"]

    def move(message: ObjectId, keys: Document, *gone: str) -> UpdateOne:
        return UpdateOne(
            {"_id": message, "moved": {"$not": {"$gte": revision}}},
            {"$set": {**keys, "moved": revision}, "$unset": dict.fromkeys(gone, "")},
        )

    steps: list[UpdateOne | DeleteOne] = [
        move(message, {"hiddenIn": holder, "parent": parent}, "conversationId", "after")
        for message, parent in pairwise(reversed(plan.get("hide", ())))
    ]
    shown = {"conversationId": holder}
    steps += [move(message, shown, "hiddenIn", "parent") for message in plan.get("show", ())]
    steps += [DeleteOne({"_id": message}) for message in plan.get("remove", ())]
    if steps:
        await database.unjournaled_messages.bulk_write(steps)
    await blobs.remove(database, holder, plan.get("remove", []))
    await database.conversations.update_one(
        {"_id": holder, "switched": revision}, {"$unset": {"plan": ""}}
    )
    return conversation
