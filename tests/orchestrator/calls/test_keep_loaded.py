"""What is in Ollama's memory, and with what window."""

import asyncio
from dataclasses import replace

import pytest

from tests.fakes.client import eventually
from tests.fakes.ollama import Gate, Model

DEFAULT, ACQUIRE, THINKER = "phi4-mini:3.8b", "qwen2.5:7b", "qwen3:8b"
NEEDS_DECIDING = "Chart the latest figures today."


@pytest.mark.parametrize("window", [2048, 16384])
async def test_a_model_whose_weights_are_loaded_under_another_name_gets_its_own_window(
    stack, window
):
    other = Model("phi4-mini:latest", window=16384, weights="phi")
    ollama = await stack.ollama([other, Model("phi4-mini:3.8b", window=window, weights="phi")])
    ollama.loaded.append(other.name)
    client = await stack.breeze(ollama, max_reply_tokens=100_000)
    assert (await client.chat(genui="off")).done
    assert "loading" not in (await client.chat(genui="off")).statuses
    assert all(window - 300 < call.body["max_tokens"] < window for call in ollama.seen("answer"))


@pytest.mark.parametrize(("trained", "assumed"), [(131072, 8192), (2048, 2048)])
async def test_a_model_that_is_evicted_before_its_window_is_read_still_answers(
    stack, trained, assumed
):
    window = min(trained, 16384)
    evicted = Model("qwen3-vl:8b-instruct", window=window, trained_window=trained)
    ollama = await stack.ollama([Model("phi4-mini:3.8b", window=8192), evicted])
    client = await stack.breeze(ollama, max_reply_tokens=100_000)
    await client.chat(genui="off")
    for names, expected in (({evicted.name}, assumed), (set(), window)):
        ollama.evicted_at_once = names
        assert (await client.chat(genui="on")).done
        assert expected - 1500 < ollama.seen("answer")[-1].body["max_tokens"] < expected


async def test_the_default_and_acquire_models_are_loaded_before_anyone_asks(client, ollama):
    await eventually(lambda: ollama.loaded == [DEFAULT, ACQUIRE])


async def after_a_look(ollama):
    """Returns once the orchestrator has taken in what is loaded now."""
    looks = len(ollama.seen("ps"))
    await eventually(lambda: len(ollama.seen("ps")) > looks + 1)


@pytest.fixture
def quick_looks(monkeypatch):
    """Name it before `client`."""
    monkeypatch.setattr("breeze.orchestrator.calls.catalog.REFRESH_SECONDS", 0.01)
    monkeypatch.setattr("breeze.orchestrator.calls.keep_loaded.CHECK_SECONDS", 0.01)


async def test_a_window_that_another_client_asked_for_is_not_ours(quick_looks, client, ollama):
    for foreign in (32768, 2048, 32768):
        await client.chat(genui="off")
        await after_a_look(ollama)
        ollama.foreign_windows["phi4-mini:3.8b"] = foreign
        await after_a_look(ollama)
        await client.chat(genui="off")
        assert ollama.seen("answer")[-1].body["max_tokens"] < 4096
    assert ollama.seen("answer")[-1].body["max_tokens"] > 3800


async def test_a_model_that_came_back_during_a_turn_is_kept_loaded_again(
    quick_looks, client, ollama
):
    await eventually(lambda: len(ollama.seen("generate")) == 2)
    gate = ollama.hold(1)
    async with client.stream(genui="off") as stream:
        await gate.reached()
        for name in ("qwen3:8b", "phi4-mini:3.8b"):
            ollama.loaded[:] = [name]
            for _ in range(3):
                await after_a_look(ollama)
        gate.open()
        await stream.finish()
    await eventually(lambda: len(ollama.seen("generate")) == 3, 5)
    assert ollama.seen("generate")[-1].body["keep_alive"] == "3h"


async def test_the_default_and_acquire_models_outlive_the_others(stack):
    ollama = await stack.ollama(max_loaded=3)
    client = await stack.breeze(ollama)
    for mode in ({}, {"thinking": True}, {"genui": "on"}, {"thinking": True}, {}):
        assert (await client.chat(NEEDS_DECIDING, **mode)).done
    assert (ollama.loads.count(DEFAULT), ollama.loads.count(ACQUIRE)) == (1, 1)
    assert ollama.keep_alive[DEFAULT] > ollama.keep_alive[ACQUIRE] > ollama.keep_alive[THINKER]


async def test_where_two_models_do_not_fit_one_does_both_and_no_plain_turn_swaps(stack):
    ollama = await stack.ollama(max_loaded=1)
    client = await stack.breeze(ollama)
    await eventually(lambda: ollama.loads == [DEFAULT, ACQUIRE, DEFAULT])
    for _ in range(3):
        assert (await client.chat(NEEDS_DECIDING)).warnings == []
    assert {call.body["model"] for call in ollama.seen("acquire")} == {DEFAULT}
    assert len(ollama.loads) == 3


async def test_two_turns_that_need_different_models_load_each_once(stack):
    ollama = await stack.ollama(max_loaded=1)
    client = await stack.breeze(ollama, model_acquire=DEFAULT)
    await eventually(lambda: ollama.loaded)
    gate = ollama.load_gates[THINKER] = Gate()
    first = asyncio.create_task(client.chat(thinking=True, genui="off"))
    await gate.reached()
    async with client.stream(genui="on") as second:
        await second.until(lambda stream: "loading" in stream.statuses)
        gate.open()
        await asyncio.gather(first, second.finish())
    assert ollama.loads == [DEFAULT, THINKER, "qwen3-vl:8b-instruct"]


async def test_a_window_that_shrinks_at_a_later_load_holds_for_that_very_turn(stack):
    thinker = Model(THINKER, ("completion", "thinking"), window=32768)
    ollama = await stack.ollama([Model(DEFAULT), thinker], max_loaded=1, version="0.35.1")
    client = await stack.breeze(ollama, max_reply_tokens=100_000)
    for window in (32768, 4096, 32768):
        ollama.models[1] = replace(thinker, window=window)
        await client.chat(thinking=True, genui="off")
        assert window - 500 < ollama.seen("answer")[-1].body["max_tokens"] < window
        await client.chat(genui="off")


async def test_a_cloud_model_has_its_whole_window_and_is_never_loaded(quick_looks, stack):
    cloud = Model("big:cloud", trained_window=131072, remote_host="https://ollama.com:443")
    ollama = await stack.ollama([cloud])
    client = await stack.breeze(ollama, model_default="big:cloud", max_reply_tokens=200_000)
    assert "loading" not in (await client.chat(genui="off")).statuses
    await after_a_look(ollama)
    assert ollama.seen("answer")[0].body["max_tokens"] > 130_000
    assert not ollama.seen("generate")


async def test_a_thinking_model_that_does_not_fit_beside_the_acquire_model_decides_too(stack):
    ollama = await stack.ollama(max_loaded=2)
    client = await stack.breeze(ollama)
    await eventually(lambda: len(ollama.loads) == 2)
    for _ in range(3):
        await client.chat(NEEDS_DECIDING, thinking=True)
    assert ollama.loads == [DEFAULT, ACQUIRE, THINKER]
