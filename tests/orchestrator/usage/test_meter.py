import asyncio
from datetime import timedelta
from functools import partial

import grpc
import pytest

from breeze.common.errors import Unavailable
from breeze.common.people import today
from breeze.store.usage.counts import Counts
from tests.fakes.client import eventually
from tests.fakes.people import comes_to, outcome, with_key
from tests.fakes.replies import DEFAULT_MODELS, Model
from tests.fakes.rpc import Rpc, failure
from tests.fakes.store import Account

HELLO = {"message": "Hi"}
EXCEEDED = (429, "quota_exceeded")


async def counted(company, calls):
    """The rows of the report, once it has this many model calls."""

    async def rows():
        answer = await company.ask("GET /admin/usage")
        found = answer.json if answer.status == 200 else []
        return sum(row["requests"] for row in found) >= calls and found

    found = await eventually(rows)
    assert sum(row["requests"] for row in found) == calls
    return found


async def test_every_model_call_counts_and_outlives_its_chat(company, ollama):
    user, client = await company.sign_up(), await company.replica(ollama)
    account = Account(client, user["id"])
    await account.new_conversation(title="Named")
    used = (await account.chat()).done["usage"]
    await account.json("DELETE", "", status=204)
    (row,) = await counted(company, 1)
    assert (row["email"], row["model"]) == (user["email"], "phi4-mini:3.8b")
    assert (row["promptTokens"], row["completionTokens"]) == (
        used["prompt_tokens"],
        used["completion_tokens"],
    )

    ollama.script("answer", "Cut off here", finish=None)
    assert (await client.chat(user="failed")).error
    ollama.hold(3)
    async with client.stream(user="stopped") as stream:
        await stream.until(lambda stream: "of" in stream.text)
    await client.post("/summarize", {"history": [{"role": "user", "content": "Hi"}]})
    rows = await counted(company, 4)
    assert {row["userId"] for row in rows} == {user["id"], "failed", "stopped", ""}
    assert all(row["promptTokens"] and row["completionTokens"] for row in rows)


async def test_the_request_after_the_quota_is_refused_on_every_replica(company, ollama):
    other, user = await company.sign_up(), await company.sign_up()
    await company.change(user, tokensPerDay=1)
    key, first, second = await company.new_key(user), *[await company.replica(ollama) for _ in "12"]
    used = (await first.chat(**with_key(key))).done["usage"]["total_tokens"]

    refused = await first.post("/completion", HELLO, user=user["id"].upper())
    assert outcome(refused) == EXCEEDED
    assert 0 < int(refused.headers["Retry-After"]) <= 86400
    await counted(company, 1)
    assert outcome(await second.post("/completion", HELLO, **with_key(key))) == EXCEEDED
    async with Rpc(second.orchestrator) as rpc:
        ended = await failure(rpc.complete(user_id=f" {user['id'].upper()}"))
    assert ended == (grpc.StatusCode.RESOURCE_EXHAUSTED, "quota_exceeded")
    assert len(ollama.seen("answer")) == 1
    assert (await first.chat(user=other["id"])).done
    assert await company.json("GET /users/me/quota", **with_key(key)) == {
        "tokensPerDay": 1,
        "usedToday": used,
        "resetsAt": f"{today() + timedelta(1)}T00:00:00.000Z",
    }

    # One more than was used: tokens that the store has are not counted here as well.
    await company.change(user, tokensPerDay=used + 1)
    await comes_to(200, partial(first.post, "/completion", HELLO, user=user["id"]))
    assert outcome(await first.post("/completion", HELLO, user=user["id"])) == EXCEEDED


@pytest.mark.parametrize("set_on", ["store", "orchestrator", "an orchestrator with no store"])
async def test_the_default_quota_holds_for_anyone_who_is_named(
    company, ollama, monkeypatch, set_on
):
    if set_on == "store":
        await company.open(tokens_per_day=1)
    client = await company.replica(ollama, **{} if set_on == "store" else {"tokens_per_day": 1})
    if "no store" in set_on:
        await company.store.stop()
    for user, second in (("no account", EXCEEDED), (None, 200)):
        assert (await client.chat(user=user)).done
        assert outcome(await client.post("/completion", HELLO, user=user)) == second

    monkeypatch.setattr("breeze.orchestrator.usage.meter.today", lambda: today() + timedelta(1))
    assert (await client.chat(user="no account")).done


async def test_an_outage_and_lost_acknowledgements_change_no_count(company, ollama, monkeypatch):
    add, lost = Counts.add, iter([True, True, False] * 10)

    async def add_and_lose_the_answer(self, batch):
        await add(self, batch)
        if next(lost):
            raise Unavailable("store_unavailable", "The answer was lost.")

    monkeypatch.setattr(Counts, "add", add_and_lose_the_answer)
    clients = [await company.replica(ollama) for _ in range(2)]
    await company.store.stop()
    replies = await asyncio.gather(*(client.chat(user="ada") for client in clients * 3))
    await company.store.start()
    (row,) = await counted(company, 6)
    for client in clients:
        await client.orchestrator.stop()
    assert await counted(company, 6) == [row]
    assert row["promptTokens"] == sum(reply.done["usage"]["prompt_tokens"] for reply in replies)


async def test_a_replica_that_stops_sends_what_it_has(company, ollama, monkeypatch):
    monkeypatch.setattr("breeze.common.watch.REFRESH_SECONDS", 3600)
    client = await company.replica(ollama)
    await client.chat(user="ada")
    await client.orchestrator.stop()
    assert [row["requests"] for row in await company.json("GET /admin/usage")] == [1]


async def test_a_reply_that_runs_when_its_account_is_disabled_ends_whole(company, ollama):
    user, client = await company.sign_up(), await company.replica(ollama)
    account, gate = Account(client, user["id"]), ollama.hold(2)
    await account.new_conversation(title="Named")
    async with account.turn() as stream:
        await gate.reached()
        await company.change(user, disabled=True)
        await comes_to((403, "account_disabled"), partial(client.get, "/models", user=user["id"]))
        gate.open()
        assert (await stream.finish()).done
    await company.change(user, disabled=False)
    reply = await account.reply_when(lambda reply: reply["status"] == "complete")
    assert reply["content"] == stream.text


async def test_deciding_named_models_and_embeddings_count_and_reading_ahead_does_not(
    company, stack, searxng
):
    ollama = await stack.ollama([*DEFAULT_MODELS, Model("embedder:latest", ("embedding",))])
    user, client = await company.sign_up(), await company.replica(ollama, **searxng.settings)
    account, key = Account(client, user["id"]), with_key(await company.new_key(user))
    await account.new_conversation(title="Named")
    await account.append("Hi")
    await account.append("Hello", "assistant")
    await account.json("POST", "/prepare", {}, 202)
    await eventually(lambda: ollama.seen("read_ahead"))

    await client.chat("What is the latest news today?", **key)
    asked = {
        "/v1/chat/completions": {
            "model": "qwen3:8b",
            "messages": [{"role": "user", "content": "Hi"}],
        },
        "/v1/embeddings": {"model": "embedder", "input": "Hi"},
    }
    for path, body in asked.items():
        assert (await client.post(path, body, **key)).status == 200
    rows = await counted(company, 4)
    assert {row["model"].partition(":")[0] for row in rows} == {
        "embedder",
        "phi4-mini",
        "qwen2.5",
        "qwen3",
    }

    await company.change(user, tokensPerDay=0)
    await comes_to(EXCEEDED, partial(client.post, "/completion", HELLO, **key))
    asked |= {"/summarize": {"history": [{"role": "user", "content": "Hi"}]}}
    asked |= {f"{account.path}/turns": HELLO, f"{account.path}/summarize": {}}
    for path, body in asked.items():
        answer = await client.post(path, body, **key)
        assert (answer.status, "quota_exceeded" in answer.text) == (429, True), path
    assert await account.contents() == ["Hi", "Hello"]


async def test_a_users_instructions_reach_the_model_in_their_turns_only(company, ollama):
    other, user = await company.sign_up(), await company.sign_up()
    changed = await company.json("PATCH /users/me", {"instructions": " Rhyme. "}, user=user["id"])
    assert changed["instructions"] == "Rhyme."
    too_long = {"instructions": "x" * 8001}
    assert await company.refused("PATCH /users/me", too_long, user=user["id"]) == (
        422,
        "invalid_request",
    )
    client = await company.replica(ollama)
    for each in (user, other):
        account = Account(client, each["id"])
        await account.new_conversation(title="Named")
        await account.chat()
        await client.chat(user=each["id"])
    said = [str(call.body["messages"]).count("Rhyme.") for call in ollama.seen("answer")]
    assert said == [1, 1, 0, 0]
