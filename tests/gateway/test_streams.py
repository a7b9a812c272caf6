"""A reply from the model's socket to the caller's."""

import asyncio

import pytest

from tests.fakes.client import eventually
from tests.fakes.ollama import Gate, Reply
from tests.fakes.replies import DEFAULT_TEXT
from tests.fakes.rpc import Rpc
from tests.fakes.site import hang

AWKWARD = 'a\x00b\u2028c\u2029d\x85e\x0b\x0c\x1c\r\nf "quoted" \\n 漢字 👩‍👩‍👧 data: [DONE]\n\nend'


@pytest.fixture
async def client(stack, ollama):
    """One turn at a time, so that a slot that is not given back stops the next turn."""
    return await stack.breeze(ollama, max_concurrent_turns=1)


@pytest.fixture
async def rpc(stack, client):
    return await stack.enter_async_context(Rpc(client.orchestrator))


async def is_idle(client):
    """The one request in flight is this one."""
    return "breeze_requests_in_flight 1.0" in (await client.get("/metrics")).text


async def test_a_reply_ends_in_done_with_its_model_and_usage(client, ollama):
    reply = await client.chat()
    prompt_tokens = ollama.seen("answer")[0].prompt_tokens
    assert reply.text == DEFAULT_TEXT
    assert reply.done == {
        "type": "done",
        "content": "",
        "model": "phi4-mini:3.8b",
        "finish_reason": "stop",
        "usage": {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": 6,
            "total_tokens": prompt_tokens + 6,
        },
        "sources": [],
        "warnings": [],
    }
    assert reply.headers["X-Accel-Buffering"] == "no"
    assert "no-transform" in reply.headers["Cache-Control"]


async def test_each_token_arrives_without_waiting_for_the_next(client, ollama):
    gates = {1: Gate(), 2: Gate(), 3: Gate()}
    ollama.script("answer", "One two three", gates=gates)
    async with client.stream() as stream:
        for gate, text in zip(gates.values(), ["One", "One two", "One two three"], strict=True):
            await stream.until(lambda stream, text=text: stream.text == text)
            gate.open()
        assert (await stream.finish()).done


@pytest.mark.parametrize("ending", [{"finish": None}, {"reset": True}])
async def test_a_reply_that_is_cut_short_ends_in_error_and_keeps_its_text(client, ollama, ending):
    ollama.script("answer", "One two three", **ending)
    reply = await client.chat()
    assert reply.text == "One two three"
    assert reply.error["code"] == "reply_cut"
    assert len(ollama.seen("answer")) == 1


@pytest.mark.parametrize("text", [[], [" ", "\n"]])
async def test_a_reply_with_no_text_ends_in_error(client, ollama, text):
    ollama.script("answer", text)
    assert (await client.chat()).error["code"] == "empty_reply"


async def test_a_reply_that_reaches_the_length_limit_is_done_with_a_warning(stack, ollama):
    client = await stack.breeze(ollama, max_reply_tokens=3)
    reply = await client.chat()
    assert (reply.text, reply.done["finish_reason"]) == ("The capital of", "length")
    assert reply.warnings == ["length_limit"]


@pytest.mark.parametrize("status", [400, 404, 500, 503])
async def test_a_failure_of_ollama_is_one_error_that_shows_none_of_its_text(client, ollama, status):
    ollama.script("answer", status=status, error="open /srv/models/blob: from 10.1.2.3")
    error = (await client.chat()).error
    assert "/srv" not in error["content"]
    assert "10.1.2.3" not in error["content"]
    assert len(ollama.seen("answer")) == 1


async def test_awkward_text_round_trips_though_characters_are_split_between_chunks(client, ollama):
    ollama.script("answer", list(AWKWARD), write_size=7)
    reply = await client.chat(AWKWARD)
    assert reply.text == AWKWARD
    assert ollama.seen("answer")[0].body["messages"][-1]["content"] == AWKWARD


async def test_half_a_surrogate_pair_is_replaced_in_both_directions(client, ollama):
    ollama.script("answer", ["cut \ud83d", " here"])
    history = [{"role": "user", "content": "old \udc00"}]
    reply = await client.chat("new \ud83d 😀", history=history)
    assert (reply.text, reply.warnings) == ("cut \ufffd here", [])
    assert ollama.seen("answer")[0].prompt.split()[-5:] == ["old", "\ufffd", "new", "\ufffd", "😀"]


@pytest.mark.parametrize("tokens", [0, 3])
async def test_a_hang_up_closes_the_model_call_and_frees_the_slot(client, ollama, rpc, tokens):
    gate = ollama.hold(tokens)
    async with client.stream():
        await gate.reached()
    await eventually(lambda: ollama.seen("answer")[0].hung_up)
    await eventually(lambda: rpc.has_load(0))
    assert (await client.chat()).done


async def test_a_hang_up_in_the_queue_gives_up_the_place(client, ollama, rpc):
    gate = ollama.hold(1)
    async with client.stream() as first:
        await gate.reached()
        async with client.stream() as second:
            await second.until(lambda stream: "queued" in stream.statuses)
            assert await rpc.has_load(1, queued=1)
        await eventually(lambda: rpc.has_load(1, queued=0))
        gate.open()
        assert (await first.finish()).done
    assert len(ollama.seen("answer")) == 1


async def test_a_hang_up_during_acquire_closes_that_call(client, ollama, rpc):
    gate = ollama.hold(kind="acquire")
    async with client.stream("Any news today?"):
        await gate.reached()
    await eventually(lambda: ollama.seen("acquire")[0].hung_up)
    await eventually(lambda: rpc.has_load(0))
    assert not ollama.seen("answer")


async def test_a_hang_up_during_a_search_closes_that_call(stack, ollama, searxng):
    client = await stack.breeze(ollama, max_concurrent_turns=1, **searxng.settings)
    searxng.fault = hang
    ollama.script("acquire", tool_calls=[("web_search", {"query": "weather"})])
    async with client.stream("Any news today?"):
        (visit,) = await eventually(lambda: searxng.visits)
    # Sooner than the search's own deadline would close it.
    await eventually(lambda: not visit.open, 4)
    assert (await client.chat()).done
    assert len(ollama.seen("answer")) == 1


async def test_a_hang_up_during_a_load_frees_the_slot(client, ollama, rpc):
    gate = ollama.load_gates["qwen3:8b"] = Gate()
    async with client.stream(thinking=True) as stream:
        await gate.reached()
        await stream.until(lambda stream: "loading" in stream.statuses)
    await eventually(lambda: rpc.has_load(0))
    await eventually(lambda: not any(call.open for call in ollama.calls))
    assert (await client.chat()).done


async def test_a_hang_up_closes_the_model_call_of_a_title(client, ollama, rpc):
    gate = ollama.hold(kind="title")
    body = {"history": [{"role": "user", "content": "Hi"}]}
    asking = asyncio.create_task(client.post("/summarize", body))
    await gate.reached()
    asking.cancel()
    await eventually(lambda: ollama.seen("title")[0].hung_up)
    await eventually(lambda: rpc.has_load(0))


async def test_a_slow_load_brings_heartbeats_and_delays_nobody_else(stack, ollama, monkeypatch):
    monkeypatch.setattr("breeze.gateway.http.streams.HEARTBEAT_SECONDS", 0.02)
    client = await stack.breeze(ollama)
    gate = ollama.load_gates["qwen3:8b"] = Gate()
    async with client.stream(thinking=True) as slow:
        await gate.reached()
        await slow.until(lambda stream: len(stream.events) >= 6)
        assert {(event["type"], event["content"]) for event in slow.events} == {("text", "")}
        assert (await client.get("/health")).status == 200
        assert (await client.chat()).text == DEFAULT_TEXT
        gate.open()
        assert (await slow.finish()).text == DEFAULT_TEXT


async def test_abandoned_streams_leave_nothing_behind(stack, ollama):
    client = await stack.breeze(ollama, max_queued_turns=200)
    rpc = await stack.enter_async_context(Rpc(client.orchestrator))
    await client.chat(genui="off")
    ollama.default = lambda _call: Reply(gates={1: Gate()})
    tasks = len(asyncio.all_tasks())

    async def abandon():
        async with client.stream(genui="off") as stream:
            await stream.next()

    await asyncio.gather(*(abandon() for _ in range(150)))
    await eventually(lambda: rpc.has_load(0))
    await eventually(lambda: not ollama.open_calls)
    await eventually(lambda: len(asyncio.all_tasks()) <= tasks + 2)
    await eventually(lambda: is_idle(client))


async def test_a_client_that_stops_reading_holds_no_slot_and_is_dropped(
    client, ollama, rpc, monkeypatch
):
    monkeypatch.setattr("breeze.gateway.http.streams.HEARTBEAT_SECONDS", 0.05)
    monkeypatch.setattr("breeze.gateway.http.connection.UNREAD_SECONDS", 0.2)
    ollama.script("answer", ["x" * 100_000 + " "] * 80)
    async with client.stream(genui="off") as stalled:
        stalled.response.connection.transport.pause_reading()
        await eventually(lambda: rpc.has_load(0))
        assert (await client.chat()).text == DEFAULT_TEXT
        await eventually(lambda: is_idle(client))
