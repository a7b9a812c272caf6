import asyncio

import pytest
from bson import ObjectId

from breeze.common.errors import BreezeError, Conflict, InvalidInput, NotFound
from breeze.store.documents import now
from breeze.store.turns.followers import POLL_SECONDS
from breeze.v1.chat_pb2 import Done
from tests.fakes.client import eventually

FAILURE = {"code": "model_failed", "message": "$The model failed."}


async def has_status(rpc, status, index=-1):
    return (await rpc.messages())[index].status == status


async def two_turns(rpc):
    for number in "12":
        turn = await rpc.begin(f"q{number}", images=["big"], model_images=["small"])
        await rpc.finish(turn, f"a{number}")
    return await rpc.messages()


async def test_saves_may_be_repeated_delayed_and_overlap(rpc):
    turn = await rpc.begin("Hi")
    for text, offset in [("$a\0", 0), ("$a\0🥧", 0), ("$a\0", 0), ("\0🥧é", 2), ("", 5)]:
        assert not await rpc.save(turn, text, offset, reasoning="hm")
    for offset in (6, -1):
        with pytest.raises(InvalidInput):
            await rpc.save(turn, "gap", offset)
    for _ in range(2):
        await rpc.finish(turn, ".", 5)
    await rpc.save(turn, "after the end", 6)

    reply = (await rpc.messages())[1]
    assert (reply.content, reply.reasoning, reply.status) == ("$a\0🥧é.", "hm", "complete")


async def test_followers_on_any_store_get_each_character_once(rpc, replica):
    turn = await rpc.begin("Hi")
    await rpc.save(turn, "one🥧", reasoning="plan")
    followers = [rpc.follow(turn), replica.follow(turn)]
    for events in followers:
        assert (await anext(events)).admitted.message_id == turn.reply_id
        assert [(await anext(events)).reasoning, (await anext(events)).text] == ["plan", "one🥧"]

    await rpc.save(turn, "\0two", 4)
    assert [(await anext(events)).text for events in followers] == ["\0two"] * 2
    done = {
        "model": "m",
        "finish_reason": "length",
        "usage": {"total_tokens": 3},
        "sources": [{"title": "$T", "url": "u"}],
        "warnings": [FAILURE],
    }
    await rpc.save(turn, done=done)
    for events in followers:
        (last,) = [event async for event in events]
        assert last.done == type(last.done)(**done)


async def test_a_failed_reply_keeps_its_text_and_gives_followers_the_cause(rpc):
    turn = await rpc.begin("Hi")
    await rpc.save(turn, "half", failure=FAILURE)
    events = rpc.follow(turn)
    assert [(await anext(events)).text for _ in range(2)] == ["", "half"]
    with pytest.raises(BreezeError) as caught:
        await anext(events)
    assert {"code": caught.value.code, "message": caught.value.message} == FAILURE


async def test_of_turns_begun_at_once_on_two_stores_one_runs(rpc, replica):
    begun = await asyncio.gather(
        *(store.begin("Hi") for store in (rpc, replica) * 4), return_exceptions=True
    )
    assert sum(isinstance(each, Conflict) for each in begun) == 7
    assert await rpc.contents() == ["Hi", ""]


async def test_one_key_gives_one_reply_and_one_writer(rpc, replica):
    begun = await asyncio.gather(
        *(store.begin("Hi", idempotency_key="k") for store in (rpc, replica) * 4)
    )
    assert len({turn.reply_id for turn in begun}) == 1
    assert sum(not turn.follow for turn in begun) == 1
    assert await rpc.contents() == ["Hi", ""]


async def test_only_an_empty_reply_is_taken_over(rpc):
    await rpc.append("earlier")
    first = await rpc.begin("Hi", idempotency_key="k")
    second = await rpc.begin("Hi", idempotency_key="k", take_over=True)
    assert (second.reply_id, second.history) == (first.reply_id, first.history)
    assert await rpc.save(first, "stale")

    await rpc.save(second, failure=FAILURE)
    third = await rpc.begin("Hi", idempotency_key="k")
    assert not await rpc.save(third, "fresh")
    assert (await rpc.begin("Hi", idempotency_key="k", take_over=True)).follow
    await rpc.finish(third)
    assert await rpc.contents() == ["earlier", "Hi", "fresh"]
    assert not (await rpc.messages())[-1].HasField("failure")


async def test_stop_reaches_the_writer_and_returns_when_the_next_turn_can_begin(rpc, replica):
    turn = await rpc.begin("Hi")
    stopping = asyncio.create_task(replica.call("StopReply", reply_id=turn.reply_id))
    await eventually(lambda: rpc.save(turn, "so far"))
    assert not stopping.done()
    await rpc.save(turn, done={"finish_reason": "stopped"})
    await stopping
    await rpc.call("StopReply", reply_id=turn.reply_id)
    assert await has_status(rpc, "stopped")
    assert (await rpc.begin("Next")).writer


async def test_stop_needs_no_writer(rpc, monkeypatch):
    monkeypatch.setattr("breeze.store.turns.followers.STOP_SECONDS", 0.05)
    turn = await rpc.begin("Hi")
    await rpc.call("StopReply", reply_id=turn.reply_id)
    assert await has_status(rpc, "stopped")
    assert await rpc.save(turn, "late")


async def test_a_writer_stops_when_its_reply_is_removed_but_not_when_it_is_hidden(rpc):
    turn = await rpc.begin("Hi")
    await rpc.call("UpdateConversation", is_deleted=True)
    assert not await rpc.save(turn, "text")
    await rpc.call("UpdateConversation", is_deleted=False)
    await rpc.call("DeleteMessages", from_id=turn.reply_id)
    assert await rpc.save(turn, "text")
    assert await rpc.contents() == ["Hi"]


async def test_a_silent_writers_reply_fails_and_a_late_save_revives_it(short_leases, rpc):
    turn = await rpc.begin("Hi")
    await rpc.save(turn, "half")
    await eventually(lambda: has_status(rpc, "failed"))
    assert await rpc.contents() == ["Hi", "half"]

    assert not await rpc.finish(turn, " and half", 4)
    reply = (await rpc.messages())[1]
    assert (reply.content, reply.status) == ("half and half", "complete")
    assert not reply.HasField("failure")


async def test_a_late_save_is_kept_beside_a_newer_turn(short_leases, rpc):
    old = await rpc.begin("q1")
    await eventually(lambda: has_status(rpc, "failed"))
    new = await rpc.begin("q2")
    assert not await rpc.save(old, "late")
    await rpc.finish(old, " reply", 4)
    await rpc.finish(new, "a2")

    assert await rpc.contents() == ["q1", "late reply", "q2", "a2"]
    assert await has_status(rpc, "complete", 1)
    assert (await rpc.call("ReadHistory", history_bytes=1)).history.skipped_bytes == 14


async def test_an_edit_is_shown_with_the_first_character_of_its_answer(rpc):
    old = await two_turns(rpc)
    turn = await rpc.begin("edited", from_id=old[2].id, idempotency_key="k")
    turn = await rpc.begin("edited", from_id=old[2].id, idempotency_key="k", take_over=True)
    assert [m.content for m in turn.history.messages] == ["q1", "a1"]
    await rpc.save(turn, "\n\u3000 ", reasoning="hm")
    assert await rpc.contents() == ["q1", "a1", "q2", "a2"]
    assert (await rpc.messages())[-1].pending_reply_id == turn.reply_id

    await rpc.save(turn, "A", 3)
    assert await rpc.contents() == ["q1", "a1", "edited", "\n\u3000 A"]
    assert (await rpc.begin("edited", from_id=old[2].id, idempotency_key="k")).follow


async def test_a_regeneration_answers_the_same_question_and_images(rpc):
    old = await two_turns(rpc)
    turn = await rpc.begin(from_id=old[1].id)
    assert (turn.question.content, turn.question.images) == ("q1", ["small"])
    assert not turn.history.messages
    await rpc.finish(turn, "again")
    question, reply = await rpc.messages()
    assert (question, reply.content, reply.versions) == (old[0], "again", [old[1].id, reply.id])


@pytest.mark.parametrize(("message", "index"), [("edited", 2), ("", 3)])
async def test_a_replacement_that_fails_at_once_changes_nothing_and_can_be_retried(
    rpc, message, index
):
    old = await two_turns(rpc)
    request = {"from_id": old[index].id, "idempotency_key": "k"}
    turn = await rpc.begin(message, **request)
    await rpc.save(turn, failure=FAILURE)
    assert await rpc.contents() == [message.content for message in old]
    with pytest.raises(BreezeError, match="model failed"):
        _ = [event async for event in rpc.follow(turn)]

    retry = await rpc.begin(message, **request)
    await rpc.finish(retry, "new")
    assert retry.reply_id == turn.reply_id
    assert await rpc.contents() == ["q1", "a1", message or "q2", "new"]


async def test_a_late_save_revives_an_edit(short_leases, rpc):
    old = await two_turns(rpc)
    turn = await rpc.begin("edited", from_id=old[2].id, images=["i"], model_images=["m"])

    async def has_lapsed():
        return not (await rpc.messages())[-1].pending_reply_id

    await eventually(has_lapsed)
    assert not await rpc.finish(turn, "late")
    assert await rpc.contents() == ["q1", "a1", "edited", "late"]
    assert (await rpc.begin("Next")).history.messages[2].images == ["m"]


async def test_a_bad_turn_stores_nothing(rpc):
    greeting = await rpc.append("Hello!", "assistant")
    question = await rpc.append("Hi")
    reply = await rpc.append("Yes?", "assistant")
    for message, from_id in [(" ", ""), ("", question.id), ("x", reply.id), ("", greeting.id)]:
        with pytest.raises(InvalidInput):
            await rpc.begin(message, from_id=from_id)
    with pytest.raises(NotFound):
        await rpc.begin("x", from_id="nonsense")
    assert await rpc.contents() == ["Hello!", "Hi", "Yes?"]


async def test_an_offered_title_yields_to_the_users(rpc):
    turn = await rpc.begin("Hi")
    assert turn.untitled
    titles = []
    for title, replace in [("First", False), ("Second", False), ("Third", True)]:
        await rpc.call("OfferTitle", title=title, replace=replace)
        titles.append((await rpc.call("GetConversation")).conversation.title)
    await rpc.finish(turn, "Hello")
    assert titles == ["First", "First", "Third"]
    assert not (await rpc.begin("More")).untitled


async def test_a_key_cannot_stand_for_two_questions(rpc):
    first = await rpc.begin("One", idempotency_key="k")
    for ending in ({}, {"failure": FAILURE}):
        await rpc.save(first, **ending)
        for other in ({"message": "Two"}, {"images": ["i"]}, {"from_id": first.reply_id}):
            with pytest.raises(Conflict) as refused:
                await rpc.begin(**{"message": "One"} | other, idempotency_key="k", take_over=True)
            assert refused.value.code == "idempotency_key_reused"
    assert await rpc.contents() == ["One", ""]


@pytest.mark.parametrize("lapsed", [False, True])
async def test_a_stop_is_final_for_a_writer_that_wakes(short_leases, rpc, monkeypatch, lapsed):
    async def has_lapsed():
        return not (await rpc.messages())[-1].pending_reply_id

    monkeypatch.setattr("breeze.store.turns.followers.STOP_SECONDS", 0)
    old = await two_turns(rpc)
    turn = await rpc.begin(from_id=old[1].id)
    if lapsed:
        await eventually(has_lapsed)
    await rpc.call("StopReply", reply_id=turn.reply_id)
    assert await rpc.finish(turn, "Awake again")
    assert await rpc.messages() == old


async def test_a_reply_that_loses_its_writer_keeps_its_sources(short_leases, rpc):
    sources = [{"title": "T", "url": "u"}, {"title": "F", "file_id": "f", "page": 2}]
    known = Done(model="m", sources=sources, usage={"cached_tokens": 0}, tools=[{"name": "t"}])
    await rpc.save(await rpc.begin("Hi"), "Half [1]", so_far=known)
    await eventually(lambda: has_status(rpc, "failed"))
    assert (await rpc.messages())[1].done == known
    remembered = (await rpc.begin("Next")).history.messages[1]
    assert (remembered.done.sources, remembered.failure.code) == (
        known.sources,
        "reply_interrupted",
    )


async def test_followers_of_one_reply_share_their_queries(rpc, database):
    turn = await rpc.begin("Hi")
    followers = [rpc.follow(turn) for _ in range(40)]
    await asyncio.gather(*map(anext, followers))
    since = now()
    reads = {"ts": {"$gte": since}, "command.filter._id": ObjectId(turn.reply_id)}
    database.command("profile", 2)
    await eventually(lambda: database.system.profile.count_documents(reads) >= 3)
    database.command("profile", 0)
    polls = (now() - since).total_seconds() / POLL_SECONDS
    assert database.system.profile.count_documents(reads) <= polls + 2

    await followers.pop(0).aclose()
    await rpc.finish(turn, "Hello")
    for events in followers:
        assert [event.text async for event in events] == ["Hello", ""]


async def test_a_turn_gets_the_users_and_the_conversations_instructions(rpc):
    await rpc.call("UpdateUser", instructions="Be brief.")
    await rpc.call("UpdateConversation", instructions=" In French.\n")
    with pytest.raises(InvalidInput):
        await rpc.call("UpdateConversation", instructions="x" * 20_001)
    begun, read = await rpc.begin("Hi", switches={"model": "m"}), await rpc.call("ReadHistory")
    for history in (begun.history, read.history):
        assert history.user_instructions == "Be brief."
        assert history.conversation_instructions == "In French."
    assert read.switches.model == "m"
