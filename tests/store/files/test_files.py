import asyncio
import base64
import random
from datetime import timedelta

import pytest
from bson import ObjectId

from breeze.common.errors import Conflict, InvalidInput, NotFound
from breeze.common.keys import TERMINAL_USER
from breeze.store.documents import now
from tests.fakes.client import eventually
from tests.fakes.store import StoreRpc, add_user


def chunks(rpc, database):
    return database.messagechunks.count_documents({"conversationId": ObjectId(rpc.ids["user_id"])})


def images_for_mongoose(rpc, database):
    query = {"conversationId": ObjectId(rpc.ids["conversation_id"]), "role": "user"}
    return [message["images"] for message in database.chatmessages.find(query)]


def data_url(data):
    return f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"


async def test_a_file_comes_back_whole_and_leaves_nothing(rpc, database):
    data = random.Random(0).randbytes(18 * 2**20 + 1)
    large, empty = await rpc.put("é.pdf", content=data, text=b"read"), await rpc.put(content=b"")
    assert (large.name, large.bytes, large.parts) == ("é.pdf", len(data), ["content", "text"])
    assert (await rpc.read(large) == data) is True
    assert (await rpc.read(large, part="text"), await rpc.read(empty)) == (b"read", b"")
    assert await rpc.files() == [empty, large]
    with pytest.raises(NotFound):
        await rpc.read(large, part="preview")

    for file in (large, empty):
        await rpc.call("DeleteFile", file_id=file.id)
    assert (await rpc.files(), chunks(rpc, database)) == ([], 0)


async def test_of_a_part_that_is_added_twice_at_once_one_is_kept(rpc, replica, database):
    file = await rpc.put(content=b"x")
    await asyncio.gather(
        *(store.put(file_id=file.id, **{"vectors-1": b"v" * 2**21}) for store in (rpc, replica))
    )
    assert len(await rpc.read(file, part="vectors-1")) == 2**21
    assert chunks(rpc, database) == 3
    assert database.files.find_one(ObjectId(file.id))["stored"] == 2**21 + 1


@pytest.mark.parametrize(
    "fields",
    [{"content": b"x" * 9 * 2**20, "last": False}, {"text": b"x"}, {"content": b"x", "a.b": b"x"}],
    ids=["broken off", "no content", "odd part"],
)
async def test_a_bad_upload_stores_nothing(rpc, database, fields):
    with pytest.raises(InvalidInput):
        await rpc.put(**fields)
    assert database.files.count_documents({"user": ObjectId(rpc.ids["user_id"])}) == 0
    assert chunks(rpc, database) == 0


async def test_what_a_dead_store_left_of_an_upload_is_swept(stack, uri, rpc, database, monkeypatch):
    file, kept = await rpc.put(content=b"half"), await rpc.put(content=b"whole")
    left = {"$set": {"unfinished": now() - timedelta(hours=2)}}
    database.files.update_one({"_id": ObjectId(file.id)}, left)
    assert await rpc.files() == [kept]
    monkeypatch.setattr("breeze.store.upkeep.FIRST_CLEANING_SECONDS", 0)
    await stack.store(uri)
    await eventually(lambda: chunks(rpc, database) == 1)


async def test_another_user_cannot_see_change_or_attach_a_file(rpc, store, database):
    file = await rpc.put(content=b"secret")
    async with StoreRpc(store, add_user(database)) as other:
        await other.new_conversation()
        for attempt in (
            lambda: other.call("GetFile", file_id=file.id),
            lambda: other.call("DeleteFile", file_id=file.id),
            lambda: other.read(file),
            lambda: other.put(file_id=file.id, text=b"theirs"),
            lambda: other.append("Look", files=[file.id]),
            lambda: other.begin("Look", files=[file.id]),
        ):
            with pytest.raises(NotFound):
                await attempt()
        assert (await other.files(), await other.messages()) == ([], [])
    assert await rpc.files() == [file]


async def test_an_image_file_is_listed_by_id_and_mongoose_sees_its_preview(rpc, database):
    first, second = [await rpc.put(content=b"photo", preview=name) for name in (b"one", b"two")]
    await rpc.finish(await rpc.begin("", images=["inline"], files=[first.id, second.id]), "Cats.")

    question, _ = await rpc.messages()
    assert question.images == ["inline"]
    assert [(f.id, f.name, f.bytes) for f in question.files] == [
        (file.id, "notes.txt", 5) for file in (first, second)
    ]
    assert images_for_mongoose(rpc, database) == [["inline", data_url(b"one"), data_url(b"two")]]
    history = (await rpc.call("ReadHistory", history_bytes=100)).history
    assert (history.messages[0].images, history.messages[0].omitted_images) == (["inline"], 0)

    await rpc.call("DeleteFile", file_id=first.id)
    assert images_for_mongoose(rpc, database) == [["inline", data_url(b"two")]]
    assert (await rpc.messages())[0] == question
    again = await rpc.begin(from_id=(await rpc.messages())[1].id)
    assert list(again.question.files) == [second]


async def test_a_list_can_leave_images_out_and_one_be_fetched(rpc):
    photo = await rpc.put(content=b"photo", preview=b"small")
    sent = [["a", "b"], [], ["x" * 17_000_000, "c"]]
    for images in sent:
        await rpc.append("Look", "assistant", images=images, reasoning="hm", files=[photo.id])
    whole, (light, _) = await rpc.messages(), await rpc.page(omit_images=True)
    assert ([message.images for message in whole] == sent) is True
    for message in whole:
        message.omitted_images = len(message.images)
        del message.images[:]
    assert light == whole

    for message, image in ((light[0], "b"), (light[2], "c")):
        assert (await rpc.call("GetImage", message_id=message.id, index=1)).image == image
        for index in (2, -1):
            with pytest.raises(NotFound):
                await rpc.call("GetImage", message_id=message.id, index=index)


async def test_a_turn_gets_every_file_of_the_line_before_it(rpc):
    old, replaced, new = [await rpc.put(content=b"x") for _ in range(3)]
    await rpc.finish(await rpc.begin("Read this", files=[old.id, old.id]), "word " * 100)
    await rpc.finish(await rpc.begin("And this", files=[replaced.id]), "word " * 100)
    edit = await rpc.begin("No, this", 10, from_id=(await rpc.messages())[2].id, files=[new.id])
    assert (list(edit.history.files), list(edit.question.files)) == ([old], [new])
    await rpc.finish(edit, "word " * 100)

    history = (await rpc.begin("Well?", 10, files=[new.id], idempotency_key="k")).history
    assert (len(history.messages), list(history.files)) == (1, [old, new])
    with pytest.raises(Conflict, match="different"):
        await rpc.begin("Well?", files=[old.id], idempotency_key="k")


async def test_a_conversation_takes_along_the_files_that_no_other_has(rpc):
    own, shared, loose = [await rpc.put(content=b"x") for _ in range(3)]
    await rpc.append("One", files=[shared.id])
    await rpc.call("UpdateConversation", is_deleted=True)
    await rpc.new_conversation()
    question = await rpc.append("Two", files=[own.id, shared.id])
    await rpc.finish(await rpc.begin("Edited", from_id=question.id, replace_files=True), "Yes")
    await rpc.call("DeleteConversation")
    assert await rpc.files() == [loose, shared]


async def test_export_and_erasure_cover_files_and_every_version(rpc, database):
    file = await rpc.put(content=b"x")
    question = await rpc.append("Old", files=[file.id])
    await rpc.finish(
        await rpc.begin("New", from_id=question.id, images=["i"], model_images=["m"]), "Yes"
    )

    exported = [response async for response in rpc.stream("ExportUser")]
    assert [each for response in exported for each in response.files] == [file]
    assert [(m.content, m.hidden, len(m.files)) for r in exported for m in r.messages] == [
        ("Old", True, 1),
        ("New", False, 1),
        ("Yes", False, 0),
    ]
    await rpc.call("DeleteUser")
    ids = {"$in": [ObjectId(each) for each in rpc.ids.values()]}
    theirs = {"$or": [{key: ids} for key in ("_id", "user", "conversationId", "hiddenIn")]}
    for name in ("conversations", "chatmessages", "files", "messagechunks"):
        assert database[name].count_documents(theirs) == 0


async def test_only_an_account_or_the_terminal_stores_files(store):
    async with (
        StoreRpc(store, str(ObjectId())) as nobody,
        StoreRpc(store, TERMINAL_USER) as terminal,
    ):
        with pytest.raises(NotFound):
            await nobody.put(content=b"x")
        assert await terminal.read(await terminal.put(content=b"x")) == b"x"
