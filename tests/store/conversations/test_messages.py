import asyncio
from datetime import UTC, datetime
from itertools import pairwise

import pytest
from bson import ObjectId

from breeze.common.errors import Conflict, InvalidInput, NotFound, TooLarge
from tests.fakes.store import add_user

ODD = "a\0b \u2028\u0085\r\n $content {} \ufeff\U0010ffff 🥧 日本語"


async def test_a_burst_through_two_stores_has_one_order_for_a_reader_who_pages(rpc, replica):
    keys = [str(n) for n in range(50)] + ["7"]
    burst = asyncio.gather(
        *((rpc, replica)[n % 2].append(key, idempotency_key=key) for n, key in enumerate(keys))
    )
    seen, token = [], ""
    while True:
        finished = burst.done()
        page, following = await replica.page(page_size=3, page_token=token)
        if following or finished:
            seen += page
        if finished and not following:
            break
        token = following or token
    appended = await burst

    assert appended[7] == appended[50]
    assert seen == await rpc.messages()
    assert sorted(m.id for m in seen) == sorted(m.id for m in appended[:50])
    assert all(a.created_at.ToDatetime() < b.created_at.ToDatetime() for a, b in pairwise(seen))


async def test_messages_with_one_time_are_paged_and_removed_by_id(rpc, database):
    shared = {
        "conversationId": ObjectId(rpc.ids["conversation_id"]),
        "role": "user",
        "createdAt": datetime(2026, 1, 1, tzinfo=UTC),
    }
    tied = [{"_id": ObjectId(), "content": str(n), **shared} for n in range(5)]
    database.chatmessages.insert_many(reversed(tied))

    first, token = await rpc.page(page_size=2)
    second, token = await rpc.page(page_size=3, page_token=token)
    assert ([m.content for m in first + second], token) == (list("01234"), "")

    removed = await rpc.call("DeleteMessages", from_id=str(tied[2]["_id"]))
    await rpc.append("new")
    assert (removed.deleted_count, await rpc.contents()) == (3, ["0", "1", "new"])


async def test_a_key_cannot_stand_for_two_messages(rpc):
    await rpc.append("one", idempotency_key="k")
    with pytest.raises(Conflict):
        await rpc.append("two", idempotency_key="k")
    await rpc.new_conversation()
    await rpc.append("two", idempotency_key="k")
    assert await rpc.contents() == ["two"]


async def test_odd_text_round_trips(rpc):
    await rpc.append(ODD, "assistant", reasoning=ODD)
    (message,) = await rpc.messages()
    assert (message.content, message.reasoning) == (ODD, ODD)


async def test_what_passes_16_mib_comes_back_whole_and_leaves_no_chunks(rpc, database):
    photo, text = "QUJD" * 5_000_000, "日本語" * 2_000_000 + "end"
    first = await rpc.append("look", images=[photo, "", "small"], idempotency_key="k")
    await rpc.append("look", images=[photo, "", "small"], idempotency_key="k")
    await rpc.append(text, "assistant")

    with_photo, long = await rpc.messages()
    assert (with_photo.content, with_photo.images == [photo, "", "small"]) == ("look", True)
    assert (long.content == text) is True

    chunks = {"conversationId": ObjectId(rpc.ids["conversation_id"])}
    assert len(database.messagechunks.distinct("messageId", chunks)) == 2
    await rpc.call("DeleteMessages", from_id=first.id)
    assert database.messagechunks.count_documents(chunks) == 0


async def test_a_message_in_parts_is_refused_and_not_stored_in_part(rpc):
    with pytest.raises(InvalidInput, match="in one request"):
        await rpc.append("Half of", more=True)
    assert await rpc.messages() == []


async def test_a_list_fits_grpcs_default_message_size(rpc):
    texts = ["🥧" * count for count in (262_000, 262_144, 262_144, 900_000, 262_144, 262_145)]
    for text in texts:
        await rpc.append(text)
    assert max([each.ByteSize() async for each in rpc.stream("ListMessages")]) < 4 * 2**20
    assert (await rpc.contents() == texts) is True


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"role": "wizard"}, InvalidInput),
        ({"images": ["x"] * 9}, TooLarge),
    ],
)
async def test_a_bad_message_is_not_stored(rpc, fields, error):
    with pytest.raises(error):
        await rpc.append("hi", **fields)
    assert await rpc.messages() == []


async def test_every_call_hides_another_users_conversation(rpc, database):
    turn = await rpc.begin("mine")
    other = {"user_id": add_user(database)}
    calls = {
        "GetConversation": {},
        "UpdateConversation": {"is_deleted": True},
        "DeleteConversation": {},
        "AppendMessage": {"role": "user", "content": "x"},
        "DeleteMessages": {"from_id": turn.reply_id},
        "BeginTurn": {"message": "x"},
        "StopReply": {"reply_id": turn.reply_id},
        "ReadHistory": {},
        "OfferTitle": {"title": "x"},
    }
    for method, fields in calls.items():
        with pytest.raises(NotFound):
            await rpc.call(method, **fields, **other)
    for method, fields in {"ListMessages": {}, "FollowReply": {"reply_id": turn.reply_id}}.items():
        with pytest.raises(NotFound):
            await anext(rpc.stream(method, **fields, **other))
    assert await rpc.save(turn, "theirs", **other)

    theirs = (await rpc.call("CreateConversation", **other)).conversation.id
    for method in ("DeleteMessages", "StopReply"):
        with pytest.raises(NotFound):
            await rpc.call(method, **calls[method], **other, conversation_id=theirs)
    assert await rpc.save(turn, "theirs", **other, conversation_id=theirs)

    assert not await rpc.finish(turn, "reply")
    assert await rpc.contents() == ["mine", "reply"]
