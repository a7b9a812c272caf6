"""`written_by_0.1.bson.xz` holds the documents and indexes of a store of Breeze 0.1, copied while
two of its turns ran."""

import asyncio
import base64
import io
import lzma
from pathlib import Path

import bson
import pymongo
from PIL import Image

from tests.fakes.store import Account

DUMP = Path(__file__).parent / "written_by_0.1.bson.xz"
GIANT = "Begin " + "日本語 word " * 1_200_000 + "Finis"


def restore(uri):
    with pymongo.MongoClient(uri) as client:
        database = client.get_default_database()
        for entry in bson.decode_all(lzma.decompress(DUMP.read_bytes())):
            if "indexes" in entry:
                database.command("createIndexes", entry["collection"], indexes=entry["indexes"])
            else:
                database[entry["collection"]].insert_one(entry["document"])


async def test_it_opens_whole_and_every_conversation_can_be_continued(stack, ollama, mongod):
    restore(uri := mongod.uri())
    store, _ = await asyncio.gather(stack.store(uri), stack.store(uri))
    orchestrator = await stack.orchestrator(ollama, store_target=store.address)
    client = await stack.gateway(orchestrator, store_target=store.address)
    credentials = {"email": "ada@example.com", "password": "correct-horse-9"}
    user = (await client.post("/users/verify", credentials)).json["id"]
    chats = {
        each["title"]: Account(client, user, f"/conversations/{each['id']}")
        for each in await Account(client, user).json("GET", "/conversations")
    }

    question, reply = await chats["Photo"].messages()
    (photo,) = question["images"]
    assert len(photo) > 16 * 2**20
    with Image.open(io.BytesIO(base64.b64decode(photo.partition(",")[2]))) as image:
        assert image.getcolors() == [(2100 * 2100, (255, 0, 0))]
    assert (reply["status"], reply["usage"]["totalTokens"] > 0) == ("complete", True)
    assert (await chats["Giant"].contents() == ["My name is Ada.", GIANT]) is True
    for title, text in (("Failed", "Half of"), ("Running", "So far ")):
        _, reply = await chats[title].messages()
        assert (reply["content"], reply["status"]) == (text, "failed")

    edit = chats["Edit"]
    assert await edit.contents() == ["q1", "a1", "q2", "a2"]
    old, new = (await edit.messages())[2]["versions"]
    await edit.json("POST", f"/messages/{new}/show")
    assert await edit.contents() == ["q1", "a1", "q2, edited", ""]
    await edit.json("POST", f"/messages/{old}/show")

    remembered = {"Giant": "Finis", "Failed": "Half of", "Running": "So far", "Edit": "a2"}
    for title, text in {**remembered, "Photo": "A red square."}.items():
        assert (await chats[title].chat("And then?", genui="off")).done
        assert text in ollama.seen("answer")[-1].prompt
    assert "image_url" in str(ollama.seen("answer")[-1].body)
