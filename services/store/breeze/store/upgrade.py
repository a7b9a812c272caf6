"""Ends the turns that Breeze 0.1 left running. All else that it wrote is read as it is."""

from contextlib import suppress

from pymongo.errors import OperationFailure

from breeze.store.conversations import messages, order, versions
from breeze.store.database import Database
from breeze.store.turns.leases import INTERRUPTED


async def upgrade(database: Database) -> None:
    """Safe to repeat. An edit stood behind the messages that it replaced: it becomes a version."""
    if "open_reply" not in await database.messages.index_information():
        return
    for reply in await database.messages.find({"open": True}).to_list():
        holder = reply.get("hiddenIn") or reply["conversationId"]
        if (edit := reply.get("replaces")) and "hiddenIn" not in reply:
            fork = await messages.last(database, holder, order.earlier(edit["from"]))
            await database.conversations.update_one(
                {"_id": holder}, {"$set": {"hasVersions": True}}
            )
            parent = fork["_id"] if fork else holder
            for each in [reply["questionId"]] * edit["edited"] + [reply["_id"]]:
                hide = {"$set": {"hiddenIn": holder, "parent": parent}}
                hide["$unset"] = {"conversationId": "", "after": "", "position": ""}
                await database.messages.update_one({"_id": each}, hide)
                parent = each
        if edit and reply["begun"]:
            await versions.show(database, holder, reply["_id"])
        ending = INTERRUPTED if reply["status"] == "streaming" else {"status": reply["status"]}
        await database.messages.update_one(
            {"_id": reply["_id"]}, {"$set": ending, "$unset": {"open": "", "replaces": ""}}
        )
    await database.collection("withdrawnturns").drop()
    # Another store may have been first.
    with suppress(OperationFailure):
        await database.messages.drop_index("open_reply")
