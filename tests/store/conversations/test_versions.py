import asyncio
from contextlib import closing

import pytest
from bson import ObjectId

from breeze.common.errors import NotFound
from breeze.store.conversations import versions
from breeze.store.database import Database

OLD, NEW = ["q1", "a1", "q2", "a2"], ["q1", "again", "q3", "a3"]


@pytest.fixture
async def replies(rpc):
    """The ids of the first reply's two versions, of which the newer is shown."""
    old = await rpc.begin("q1")
    await rpc.finish(old, "a1")
    await rpc.finish(await rpc.begin("q2"), "a2")
    new = await rpc.begin(from_id=old.reply_id)
    await rpc.finish(new, "again")
    await rpc.finish(await rpc.begin("q3"), "a3")
    return old.reply_id, new.reply_id


async def test_a_version_comes_back_with_what_followed_it(rpc, replies):
    assert [list(m.versions) for m in await rpc.messages()] == [[], list(replies), [], []]
    assert not (await rpc.call("Search", query="a2")).messages
    await rpc.call("ShowMessage", message_id=replies[0])
    assert await rpc.contents() == OLD
    assert [match.snippet for match in (await rpc.call("Search", query="a")).messages] == [
        "a2",
        "a1",
    ]


async def test_pages_from_the_end_have_the_versions_too(rpc, replies):
    pages, token = [], None
    while token != "":
        page, token = await rpc.page(page_size=3, page_token=token, backwards=True)
        pages.append(page)
        await rpc.append("meanwhile")
    whole = await rpc.messages()
    assert pages == [whole[1:4], whole[:1]]


async def test_two_stores_that_switch_at_once_never_mix_the_lines(rpc, replica, replies):
    async def switch(store, reply):
        for _ in range(12):
            await store.call("ShowMessage", message_id=reply)
            assert await store.contents() in (OLD, NEW)

    await asyncio.gather(switch(rpc, replies[0]), switch(replica, replies[1]))


async def test_a_store_that_wakes_with_an_old_plan_undoes_nothing(rpc, uri, replies, monkeypatch):
    planned = []

    async def finish(database, conversation, finish=versions.finish):
        planned.append(conversation)
        return await finish(database, conversation)

    monkeypatch.setattr(versions, "finish", finish)
    for reply in replies:
        await rpc.call("ShowMessage", message_id=reply)
    with closing(Database(uri)) as late:
        await versions.finish(late, next(each for each in planned if "plan" in each))
    assert await rpc.contents() == NEW


@pytest.mark.parametrize("named", [0, 1], ids=["the hidden one", "the shown one"])
async def test_deleting_a_message_deletes_its_versions(rpc, database, replies, named):
    assert (await rpc.call("DeleteMessages", from_id=replies[named])).deleted_count == 6
    assert await rpc.contents() == ["q1"]
    assert not database.chatmessages.find_one({"hiddenIn": ObjectId(rpc.ids["conversation_id"])})


async def test_what_mongoose_deletes_does_not_come_back(rpc, database, replies):
    database.chatmessages.delete_many({"conversationId": ObjectId(rpc.ids["conversation_id"])})
    await rpc.finish(await rpc.begin("Anew"), "Yes")
    assert [(m.content, len(m.versions)) for m in await rpc.messages()] == [("Anew", 0), ("Yes", 0)]
    with pytest.raises(NotFound):
        await rpc.call("ShowMessage", message_id=replies[0])


async def test_a_regeneration_whose_question_mongoose_deletes_is_refused(rpc, database, replies):
    turn = await rpc.begin(from_id=replies[1])
    database.chatmessages.delete_many({"conversationId": ObjectId(rpc.ids["conversation_id"])})
    ids = {"reply_id": turn.reply_id, "writer": turn.writer}
    saved = await rpc.call("SaveReply", **ids, content="Yes", done={"finish_reason": "stop"})
    assert saved.refusal.code == "reply_deleted"
    await rpc.finish(await rpc.begin("Anew"), "Fine")
    assert await rpc.contents() == ["Anew", "Fine"]


async def test_a_message_of_another_conversation_is_not_shown(rpc, replies):
    await rpc.new_conversation()
    with pytest.raises(NotFound):
        await rpc.call("ShowMessage", message_id=replies[0])


async def test_a_replacement_reuses_what_the_request_leaves_out(rpc):
    async def replace(index, message="", **fields):
        turn = await rpc.begin(message, from_id=(await rpc.messages())[index].id, **fields)
        await rpc.finish(turn, "Yes")
        asked = turn.question
        switches = {field.name: value for field, value in asked.switches.ListFields()}
        assert (await rpc.messages())[1].switches == asked.switches
        return asked.content, asked.images, [file.id for file in asked.files], switches

    files = [(await rpc.put(content=b"x")).id]
    first = {"thinking": True, "web_search": True, "always_search": True}
    turn = await rpc.begin("q", images=["big"], model_images=["small"], files=files, switches=first)
    await rpc.finish(turn, "No")

    assert await replace(1) == ("q", ["small"], files, first)
    later = {"thinking": True, "always_search": False}
    assert await replace(1, switches={"always_search": False}) == ("q", ["small"], files, later)
    assert await replace(0, "edited") == ("edited", ["small"], files, later)
    assert (await rpc.messages())[0].images == ["big"]
    assert await replace(1, replace_images=True) == ("edited", [], files, later)
    assert await replace(0, "bare", replace_files=True) == ("bare", [], [], later)
    assert len((await rpc.messages())[0].versions) == 4
