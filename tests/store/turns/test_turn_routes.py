import base64
import io

import pytest
from PIL import Image

from tests.fakes.client import eventually
from tests.fakes.pictures import noise
from tests.fakes.replies import DEFAULT_TEXT, DEFAULT_TITLE, Gate
from tests.fakes.search import result
from tests.fakes.store import Account, add_user

TOKENS = [f"w{number} " for number in range(200)]


def photo():
    file = io.BytesIO()
    Image.new("RGB", (8, 8), "red").save(file, "WEBP")
    return base64.b64encode(file.getvalue()).decode()


def written(count):
    return lambda reply: reply["content"].split() == "".join(TOKENS[:count]).split()


@pytest.fixture
async def account(stack, ollama, store, database):
    orchestrator = await stack.orchestrator(ollama, store_target=store.address)
    client = await stack.gateway(orchestrator, store_target=store.address)
    account = Account(client, add_user(database))
    await account.new_conversation(title="Chosen")
    return account


async def test_a_turn_is_stored_titled_and_remembered(account, ollama):
    await account.new_conversation()
    stream = await account.chat("Capital of France?")

    question, reply = await account.messages()
    assert (question["role"], question["content"]) == ("user", "Capital of France?")
    assert (reply["id"], reply["content"]) == (stream.headers["X-Message-Id"], DEFAULT_TEXT)
    assert reply["status"] == "complete"
    assert (reply["model"], reply["sources"]) == (stream.done["model"], [])
    assert reply["usage"]["totalTokens"] == stream.done["usage"]["total_tokens"] > 0

    async def is_titled():
        return (await account.json("GET", ""))["title"] == DEFAULT_TITLE

    await eventually(is_titled)
    await account.chat("And of Spain?")
    sent = ollama.seen("answer")[1].body["messages"]
    assert [m["content"] for m in sent[1:3]] == ["Capital of France?", DEFAULT_TEXT]


async def test_large_images_are_stored_as_sent_and_shown_again(account, ollama):
    saved, sent = noise(5_000_000), noise(13_000_000)
    await account.append("This one", images=[saved])
    await account.chat("And this?", images=[sent], genui="off")
    messages = await account.messages()
    assert ([m.get("images") for m in messages[:2]] == [[saved], [sent]]) is True

    assert (await account.chat("", fromId=messages[2]["id"], genui="off")).done
    first, again = (call.body["messages"] for call in ollama.seen("answer"))
    assert (first == again) is True


async def test_a_giant_stored_message_is_kept_whole_and_shown_clipped(account, ollama):
    giant = "🥧 word " * 2_000_000
    saved = await account.append(giant, "assistant")
    assert (await account.chat(giant, genui="off")).error["code"] == "context_overflow"
    assert (await account.chat("Short?", genui="off")).warnings == ["history_trimmed"]
    clipped, question = (m["content"] for m in ollama.seen("answer")[0].body["messages"][1:])
    assert (clipped[:6], len(clipped) < 20_000, question) == ("🥧 word", True, "Short?")
    assert ((await account.contents())[:2] == [giant, giant]) is True
    async with account.resume(saved["id"]) as stream:
        assert ((await stream.finish()).text == giant) is True


async def test_a_store_with_another_key_is_named_as_the_cause(stack, ollama, uri, database):
    target = (await stack.store(uri, api_key="another-key")).address
    orchestrator = await stack.orchestrator(ollama, store_target=target)
    client = await stack.gateway(
        orchestrator, store_target=target, rate_limit_completion="99/minute"
    )
    account = Account(client, add_user(database), f"/conversations/{'0' * 24}")
    for text in ["Hi", "word " * 600_000] * 10:
        for path in ("/turns", "/messages"):
            body = {"message": text, "role": "user", "content": text}
            assert "same API_KEY" in (await account.json("POST", path, body, 503))["hint"]


async def test_summarize_replaces_the_title(account):
    await account.append("Capital of France?")
    assert await account.json("POST", "/summarize") == {"title": DEFAULT_TITLE}
    assert (await account.json("GET", ""))["title"] == DEFAULT_TITLE


async def test_a_reply_dropped_at_token_50_and_resumed_at_120_has_each_token_once(account, ollama):
    gates = {50: Gate(), 120: Gate()}
    ollama.script("answer", TOKENS, gates=gates)
    async with account.turn() as dropped:
        await dropped.until(lambda stream: "w49" in stream.text)
    gates[50].open()
    await account.reply_when(written(120))

    async with account.resume(dropped.headers["X-Message-Id"]) as resumed:
        await resumed.until(lambda stream: "w119" in stream.text)
        gates[120].open()
        await resumed.finish()
    assert resumed.text.split() == "".join(TOKENS).split()
    assert resumed.done["finish_reason"] == "stop"
    assert await account.contents() == ["Hi", resumed.text]
    assert len(ollama.seen("answer")) == 1


async def test_stop_cancels_the_model_keeps_the_text_and_frees_the_conversation(account, ollama):
    ollama.hold(5, TOKENS)
    async with account.turn() as stream:
        await stream.until(lambda stream: "w4" in stream.text)
        refused = await account.request("POST", "/turns", {"message": "Me too"})
        assert refused.refusal(409)["code"] == "turn_in_progress"
        for _ in range(2):
            await account.json("POST", f"/messages/{stream.headers['X-Message-Id']}/stop")
        _, reply = await account.messages()
        await stream.finish()
    assert (reply["status"], reply["content"]) == ("stopped", stream.text)
    assert stream.done["finish_reason"] == "stopped"
    await eventually(lambda: ollama.seen("answer")[0].hung_up)
    ollama.script("answer", "Next")
    assert (await account.chat()).text == "Next"


async def test_a_reply_stopped_before_its_text_ends_alike_for_a_follower(account, ollama):
    gate = ollama.hold(0)
    async with account.turn() as stream:
        await gate.reached()
        await account.json("POST", f"/messages/{stream.headers['X-Message-Id']}/stop")
        await stream.finish()
    async with account.resume(stream.headers["X-Message-Id"]) as resumed:
        assert (await resumed.finish()).error == stream.error


async def test_a_retry_follows_the_first_reply(account, ollama):
    first, retry = [await account.chat(headers={"Idempotency-Key": "k"}) for _ in range(2)]
    assert (retry.text, retry.done) == (first.text, first.done)
    assert retry.headers["X-Message-Id"] == first.headers["X-Message-Id"]
    assert (len(await account.messages()), len(ollama.seen("answer"))) == (2, 1)


async def test_edit_and_regenerate_replace_only_when_the_model_answers(account, ollama):
    await account.chat("First")
    old = await account.messages()
    ollama.script("answer", finish=None, text=[])
    assert (await account.chat("Edited", fromId=old[0]["id"])).error
    assert await account.contents() == [message["content"] for message in old]

    ollama.script("answer", "Again")
    await account.chat(None, fromId=old[1]["id"])
    assert await account.contents() == ["First", "Again"]
    ollama.script("answer", "Anew")
    await account.chat("Edited", fromId=old[0]["id"])
    assert await account.contents() == ["Edited", "Anew"]
    assert "First" not in ollama.seen("answer")[-1].prompt


async def test_a_follow_up_and_a_regeneration_see_an_earlier_image(account, ollama):
    first = await account.chat("What is this?", images=[photo()])
    await account.chat("Its colour?")
    await account.chat(None, fromId=first.headers["X-Message-Id"])

    shown = [
        [part for part in call.body["messages"][1]["content"] if part["type"] == "image_url"]
        for call in ollama.seen("answer")
    ]
    assert len(shown[0]) == 1
    assert shown == [shown[0]] * 3
    assert (await account.messages())[0]["images"] == [photo()]


async def test_bytes_that_are_no_image_store_nothing(account):
    answer = await account.request("POST", "/turns", {"message": "Hi", "images": ["bm8gaW1hZ2U="]})
    answer.refusal(422)
    assert await account.messages() == []


async def test_a_long_conversation_gives_the_prompt_that_completion_would(account, ollama):
    history = [
        {"role": ("user", "assistant")[number % 2], "content": f"{number} " + "café au lait " * 60}
        for number in range(60)
    ]
    for message in history:
        await account.append(**message)
    stored = await account.chat("Next", genui="off")
    await account.client.chat("Next", history=history, genui="off")

    from_store, from_client = (call.body["messages"] for call in ollama.seen("answer"))
    assert from_store == from_client
    assert "history_trimmed" in stored.warnings


async def test_another_user_cannot_start_resume_stop_or_title(account, ollama, database):
    gate = ollama.hold(1)
    other = Account(account.client, add_user(database), account.path)
    async with account.turn() as stream:
        reply = f"/messages/{stream.headers['X-Message-Id']}"
        for method, path in [
            ("POST", "/turns"),
            ("POST", "/summarize"),
            ("GET", f"{reply}/stream"),
            ("POST", f"{reply}/stop"),
        ]:
            (await other.request(method, path, {"message": "Hi"})).refusal(404)
        gate.open()
        assert (await stream.finish()).done["finish_reason"] == "stop"


@pytest.mark.parametrize(
    ("script", "shown"),
    [
        ({"text": ["\n"]}, False),
        ({"text": [], "reasoning": ["Hm."]}, False),
        ({"text": ["One"], "finish": None}, True),
    ],
)
async def test_a_regeneration_that_goes_wrong_erases_nothing(account, ollama, script, shown):
    first = (await account.chat("First")).headers["X-Message-Id"]
    await account.chat("Second")
    old = await account.contents()
    ollama.script("answer", **script)
    assert (await account.chat(None, fromId=first)).error
    assert await account.contents() == (["First", "One"] if shown else old)
    again = await account.json("POST", f"/messages/{first}/show")
    assert [message["content"] for message in again] == old


@pytest.mark.parametrize("path", ["", "/messages?fromId={}"])
async def test_a_reply_that_is_deleted_just_before_its_end_is_an_error(account, ollama, path):
    gate = ollama.hold(2, TOKENS[:3])
    async with account.turn() as stream:
        await gate.reached()
        await account.json("DELETE", path.format(stream.headers["X-Message-Id"]), status=204)
        gate.open()
        assert (await stream.finish()).error["code"] == "reply_deleted"


async def test_a_retry_follows_its_running_turn_on_a_full_replica(stack, ollama, store, database):
    full = {"max_concurrent_turns": 1, "max_queued_turns": 0}
    orchestrator = await stack.orchestrator(ollama, store_target=store.address, **full)
    client = await stack.gateway(orchestrator, store_target=store.address)
    account, gate = Account(client, add_user(database)), ollama.hold(0)
    await account.new_conversation(title="Chosen")
    key = {"headers": {"Idempotency-Key": "k"}}
    async with account.turn(**key) as first:
        await gate.reached()
        (await account.request("POST", "/turns", {"message": "Hi"})).refusal(503)
        (await account.request("POST", "/turns", {"message": "Other"}, **key)).refusal(409)
        async with account.turn(**key) as retry:
            gate.open()
            assert (await retry.finish()).text == (await first.finish()).text == DEFAULT_TEXT
    assert len(ollama.seen("answer")) == 1


async def test_a_fault_while_a_turn_begins_gives_its_place_back(
    stack, ollama, store, database, monkeypatch
):
    one = {"max_concurrent_turns": 1, "max_queued_turns": 0}
    orchestrator = await stack.orchestrator(ollama, store_target=store.address, **one)
    client = await stack.gateway(orchestrator, store_target=store.address)
    account = Account(client, add_user(database))
    await account.new_conversation(title="Chosen")
    with monkeypatch.context() as patch:
        patch.setattr("breeze.orchestrator.turns.stored.client.StoreClient.call", None)
        (await account.request("POST", "/turns", {"message": "Hi"})).refusal(500)
    assert (await account.chat()).done


async def test_a_searched_reply_that_is_cut_off_keeps_its_sources(
    stack, ollama, searxng, store, database
):
    searxng.results = {"rain": [result(1, "Rain is expected over the whole coast. " * 100)]}
    orchestrator = await stack.orchestrator(ollama, store_target=store.address, **searxng.settings)
    client = await stack.gateway(orchestrator, store_target=store.address)
    account = Account(client, add_user(database))
    await account.new_conversation(title="Chosen")
    ollama.script("acquire", tool_calls=[("web_search", {"query": "rain"})])
    ollama.script("answer", ["Yes [1]", ", and"], finish=None)
    assert (await account.chat("Will it rain today?")).error

    _, reply = await account.messages()
    assert (reply["status"], reply["usage"]["completionTokens"] > 0) == ("failed", True)
    assert [source["url"] for source in reply["sources"]] == [searxng.results["rain"][0]["url"]]


@pytest.mark.parametrize(
    ("script", "code"),
    [
        ({"text": "", "finish": "content_filter"}, "content_filtered"),
        ({"status": 400, "error": "exceed_context_size_error"}, "context_length_exceeded"),
    ],
)
async def test_a_question_that_the_model_server_refused_is_not_sent_again(
    account, ollama, script, code
):
    ollama.script("answer", **script)
    assert (await account.chat("Unspeakable", genui="off")).error["code"] == code
    assert (await account.chat("Hello", genui="off")).done
    assert "Unspeakable" not in ollama.seen("answer")[-1].prompt
