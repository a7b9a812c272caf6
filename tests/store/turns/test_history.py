import random
from datetime import timedelta

import pytest
from bson import ObjectId

from breeze.store.documents import now


def expected(messages, wanted):
    shown = [(m.role, m.content) for m in messages if m.role in ("user", "assistant")]
    kept = []
    while shown and sum(len(content.encode()) for _, content in kept) < wanted:
        kept.insert(0, shown.pop())
    return kept, sum(len(content.encode()) for _, content in shown)


def actual(history):
    return [(m.role, m.content) for m in history.messages], history.skipped_bytes


def write_as_mongoose(rpc, database, role, content):
    owner = {"conversationId": ObjectId(rpc.ids["conversation_id"])}
    times = [m["createdAt"] for m in database.chatmessages.find(owner)]
    moment = max([now(), *times]) + timedelta(milliseconds=1)
    database.chatmessages.insert_one(
        {**owner, "role": role, "content": content, "createdAt": moment}
    )


@pytest.mark.parametrize("least_kept", [1, 10**9])
async def test_a_history_stays_exact_through_any_mix_of_writers_edits_and_removals(
    rpc, database, monkeypatch, least_kept
):
    monkeypatch.setattr("breeze.store.turns.tails.LEAST_KEPT_BYTES", least_kept)
    rng = random.Random(0)

    def text():
        return "".join(rng.choices("aé日🥧\0", k=rng.randint(1, 12)))

    for _ in range(80):
        messages, wanted = await rpc.messages(), rng.choice([0, 1, 40, 300, 10**6])
        read = await rpc.call("ReadHistory", history_bytes=wanted)
        assert actual(read.history) == expected(messages, wanted)

        role = rng.choice(["user", "assistant", "tool"])
        questions = [n for n, m in enumerate(messages) if m.role == "user"][-3:]
        step = rng.choice(
            ["append", "mongoose", "turn", "turn", "edit", "regenerate", "remove", "show"]
        )
        if step == "append":
            await rpc.append(text(), role)
        elif step == "mongoose":
            write_as_mongoose(rpc, database, role, text())
        elif step == "show" and (others := [each for m in messages for each in m.versions]):
            await rpc.call("ShowMessage", message_id=rng.choice(others))
        elif step == "remove" and messages:
            await rpc.call("DeleteMessages", from_id=rng.choice(messages[-2:]).id)
        else:
            if step == "edit" and questions:
                cut = rng.choice(questions)
                turn = await rpc.begin(text(), wanted, from_id=messages[cut].id)
            elif step == "regenerate" and questions and messages[-1].role == "assistant":
                cut = questions[-1]
                turn = await rpc.begin("", wanted, from_id=messages[-1].id)
            else:
                cut, turn = len(messages), await rpc.begin(text(), wanted)
            assert actual(turn.history) == expected(messages[:cut], wanted)
            if rng.random() < 0.3:
                await rpc.append(text())
            await rpc.finish(turn, text() if rng.random() < 0.8 else "")


async def test_a_turn_reads_only_the_end_of_a_long_conversation(rpc, database):
    owner = {"conversationId": ObjectId(rpc.ids["conversation_id"]), "role": "user"}
    start = now() - timedelta(days=1)
    database.chatmessages.insert_many(
        {**owner, "content": "x" * 100, "createdAt": start + timedelta(seconds=n)}
        for n in range(2000)
    )
    await rpc.finish(await rpc.begin("y" * 100), "z" * 100)

    since = now()
    database.command("profile", 2)
    turn = await rpc.begin("next", history_bytes=1000)
    database.command("profile", 0)

    assert (len(turn.history.messages), turn.history.skipped_bytes) == (10, 199_200)
    calls = database.system.profile.find({"ts": {"$gte": since}})
    assert 10 <= sum(each.get("docsExamined", 0) for each in calls) < 50


async def test_history_has_the_models_images_and_the_list_has_the_users(rpc):
    await rpc.append("saved by a client", images=["raw"])
    await rpc.finish(await rpc.begin("", images=["big"], model_images=["small"]), "A cat.")

    history = (await rpc.begin("Its colour?")).history.messages
    assert [(m.images, m.images_ready) for m in history] == [
        (["raw"], False),
        (["small"], True),
        ([], False),
    ]
    assert (await rpc.messages())[1].images == ["big"]
    read = await rpc.call("ReadHistory", history_bytes=1000)
    assert read.history.messages[:3] == history[:]


async def test_only_the_newest_8_images_are_read_and_the_others_are_counted(rpc):
    for letter in "abcd":
        await rpc.append(letter, images=[f"{letter}{n}" for n in range(3)])
    history = (await rpc.begin("And?")).history.messages
    assert [m.omitted_images for m in history] == [3, 1, 0, 0]
    assert [m.images[:1] for m in history] == [[], ["b1"], ["c0"], ["d0"]]


@pytest.mark.parametrize("letters", [100_000, 9_000_000])
async def test_a_giant_message_is_clipped_and_hides_nothing(rpc, letters):
    await rpc.append("My name is Ada")
    await rpc.append(giant := f"start {'é' * letters} end")
    name, clipped = (await rpc.begin("And?", 10_000)).history.messages
    assert name.content == "My name is Ada"
    assert (clipped.content[:6], clipped.content[-4:]) == ("start ", " end")
    assert len(clipped.content.encode()) <= 5_000
    assert len(clipped.content.encode()) + clipped.omitted_bytes == len(giant.encode())


async def test_a_long_history_is_read_once_and_again_when_it_has_changed(rpc, database):
    async def examined():
        messages, since = await rpc.messages(), now()
        database.command("profile", 2)
        read = await rpc.call("ReadHistory", history_bytes=10**6)
        database.command("profile", 0)
        assert actual(read.history) == expected(messages, 10**6)
        assert [m.images for m in read.history.messages] == [m.images for m in messages]
        calls = database.system.profile.find({"ts": {"$gte": since}})
        return sum(each.get("docsExamined", 0) for each in calls)

    await rpc.save(await rpc.begin("Hi", idempotency_key="k"), failure={"code": "model_failed"})
    for number in range(60):
        await rpc.append("x" * 1000, images=["photo"] * (number == 30))
    await rpc.finish(await rpc.begin("More"), "Yes")
    assert await examined() > 60
    await rpc.finish(await rpc.begin("More"), "Yes")
    write_as_mongoose(rpc, database, "user", "And more")
    assert await examined() < 30

    await rpc.finish(await rpc.begin("Hi", idempotency_key="k"), "A late answer")
    assert await examined() > 60
