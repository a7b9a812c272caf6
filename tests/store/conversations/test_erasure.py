import asyncio
from contextlib import closing
from datetime import timedelta

import pymongo
import pytest
from bson import ObjectId

from breeze.common.errors import NotFound
from breeze.store.conversations import erasure
from breeze.store.database import Database
from breeze.store.documents import now
from tests.fakes.client import eventually


def age(database, conversation):
    """By 40 days."""
    then, holder = now() - timedelta(days=40), ObjectId(conversation)
    dates = dict.fromkeys(("createdAt", "updatedAt", "touchedAt"), then)
    database.conversations.update_one({"_id": holder}, {"$set": dates})
    database.chatmessages.update_many(messages_of(conversation), {"$set": {"createdAt": then}})


def messages_of(conversation):
    return {"$or": [{key: ObjectId(conversation)} for key in ("conversationId", "hiddenIn")]}


def write_as_mongoose(database, conversation):
    message = {"role": "user", "content": "Still here", "createdAt": now()}
    database.chatmessages.insert_one({"conversationId": ObjectId(conversation), **message})


@pytest.fixture
def uri(mongod):
    """Retention erases every user's old conversations."""
    return mongod.uri("retention")


@pytest.fixture
def database(mongod, uri):
    with pymongo.MongoClient(uri) as client:
        yield client.get_default_database()


async def test_only_what_nobody_touched_is_erased(stack, uri, rpc, database, monkeypatch):
    gone, shared, idle, fresh = [await rpc.put(content=b"x") for _ in range(4)]
    chats = {}
    for name in ("old", "hidden", "renamed", "written", "mongoose"):
        chats[name] = await rpc.new_conversation()
        files = [shared.id, gone.id] if name == "old" else [shared.id]
        question = await rpc.append("Hi", files=files)
        await rpc.finish(await rpc.begin("Edited", from_id=question.id), "Yes")
        await rpc.call("UpdateConversation", is_deleted=name == "hidden")
        age(database, chats[name])
    await rpc.call("UpdateConversation", conversation_id=chats["renamed"], title="Kept")
    await rpc.append("More", conversation_id=chats["written"])
    write_as_mongoose(database, chats["mongoose"])
    unused = {"_id": {"$in": [ObjectId(file.id) for file in (shared, idle)]}}
    database.files.update_many(unused, {"$set": {"usedAt": now() - timedelta(days=40)}})

    async def files_are_swept():
        return await rpc.files() == [fresh, shared]

    monkeypatch.setattr("breeze.store.upkeep.FIRST_CLEANING_SECONDS", 0)
    await asyncio.gather(*(stack.store(uri, retention_days=30) for _ in range(2)))
    await eventually(files_are_swept)
    await eventually(lambda: not database.conversations.find_one({"erasing": {"$exists": True}}))
    left = {n: database.chatmessages.count_documents(messages_of(c)) for n, c in chats.items()}
    assert left == {"old": 0, "hidden": 0, "renamed": 3, "written": 4, "mongoose": 4}


async def test_a_conversation_that_is_touched_at_the_last_moment_stays(
    uri, rpc, database, monkeypatch
):
    async def erase(*arguments, erase=erasure.erase):
        await rpc.append("Just in time")
        return await erase(*arguments)

    await rpc.append("Hi")
    age(database, rpc.ids["conversation_id"])
    monkeypatch.setattr(erasure, "erase", erase)
    with closing(Database(uri)) as upkeep:
        await erasure.expire(upkeep, now() - timedelta(days=30))
    assert await rpc.contents() == ["Hi", "Just in time"]


async def test_an_erasure_that_was_cut_short_is_finished_unasked(
    stack, uri, rpc, database, monkeypatch
):
    await rpc.append("Hi")
    holder = {"_id": ObjectId(rpc.ids["conversation_id"])}
    database.conversations.update_one(holder, {"$rename": {"user": "erasing"}})
    with pytest.raises(NotFound):
        await rpc.messages()
    monkeypatch.setattr("breeze.store.upkeep.FIRST_CLEANING_SECONDS", 0)
    await stack.store(uri)
    await eventually(lambda: not database.conversations.find_one(holder))
    assert not database.chatmessages.find_one(messages_of(holder["_id"]))
