from datetime import UTC, datetime

import pytest
from bson import ObjectId

from breeze.common.errors import TooLarge
from breeze.store.documents import now
from tests.fakes.store import StoreRpc, add_user

TENTH = 2**20 // 10


@pytest.fixture
async def store(stack, uri):
    return await stack.store(uri, storage_per_user_mb=1)


async def test_versions_replies_and_files_count_and_deleting_makes_room(rpc, store, database):
    file = await rpc.put(content=b"x" * 2 * TENTH, text=b"x" * TENTH)
    old = await rpc.append("x" * 2 * TENTH, idempotency_key="k")
    turn = await rpc.begin("Edited", from_id=old.id, idempotency_key="k")
    assert not await rpc.finish(turn, "x" * 6 * TENTH)

    for write in (
        lambda: rpc.append("More"),
        lambda: rpc.begin("More"),
        lambda: rpc.begin(from_id=turn.reply_id),
        lambda: rpc.put(content=b"More"),
    ):
        with pytest.raises(TooLarge) as refused:
            await write()
        assert refused.value.code == "storage_full"
    assert (len(await rpc.messages()), await rpc.files()) == (2, [file])
    assert await rpc.append("x" * 2 * TENTH, idempotency_key="k") == old
    assert (await rpc.begin("Edited", from_id=old.id, idempotency_key="k")).follow
    async with StoreRpc(store, add_user(database)) as other:
        await other.put(content=b"x" * 9 * TENTH)

    await rpc.call("DeleteFile", file_id=file.id)
    await rpc.append("x" * TENTH)
    with pytest.raises(TooLarge):
        await rpc.append("x" * TENTH)
    await rpc.call("DeleteMessages", from_id=turn.reply_id)
    await rpc.append("x" * 5 * TENTH)


async def test_the_limit_holds_over_two_stores_and_what_mongoose_wrote(stack, uri, rpc, database):
    holder = {"conversationId": ObjectId(rpc.ids["conversation_id"])}
    written = {"role": "user", "content": "x" * 5 * TENTH, "createdAt": datetime.now(UTC)}
    database.chatmessages.insert_one(holder | written)
    second = await stack.store(uri, storage_per_user_mb=1)
    async with StoreRpc(second, *rpc.ids.values()) as replica:
        for number in range(60):
            try:
                await (rpc, replica)[number % 2].append("x" * 10_000)
            except TooLarge:
                break
    assert 0.95 * 2**20 < sum(map(len, await rpc.contents())) <= 2**20


async def test_a_write_far_from_the_limit_counts_nothing(rpc, database):
    await rpc.append("First")
    since = now()
    database.command("profile", 2)
    await rpc.finish(await rpc.begin("Second"), "Yes")
    database.command("profile", 0)
    calls = list(database.system.profile.find({"ts": {"$gte": since}}))
    assert calls
    assert not [call for call in calls if "aggregate" in call["command"]]
