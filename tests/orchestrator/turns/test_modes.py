"""Which model answers, where, and with what budget."""

import itertools

import pytest

from breeze.orchestrator.prompts.widgets import widget_prompt
from breeze.orchestrator.settings import STARTER_MODEL
from tests.fakes.client import eventually
from tests.fakes.ollama import Model
from tests.fakes.pictures import PIXEL
from tests.fakes.replies import DEFAULT_TEXT

EVERYTHING = ("completion", "tools", "thinking", "vision")
ROLES = ("default", "thinking", "evidence", "genui", "vision", "acquire", "summarize")
SETTINGS = {f"model_{role}": f"{role}:1" for role in ROLES}
WINDOW, HOSTED_WINDOW = 8192, 16384
LONG_HISTORY = [
    {"role": ("user", "assistant")[number % 2], "content": f"Message {number}. " + "word " * 100}
    for number in range(400)
]
SEARCH = [("web_search", {"query": "capital of France"})]


@pytest.mark.parametrize("hosted", [False, True])
async def test_all_sixteen_combinations_of_the_modes(stack, searxng, hosted):
    ollama = await stack.ollama([Model(f"{role}:1", EVERYTHING, window=WINDOW) for role in ROLES])
    remote = await stack.ollama([Model("genui:1")], hosted=True)
    elsewhere = {
        "ui_model_base_url": remote.url,
        "ui_model_api_key": "hosted-key",
        "ui_model_context_length": HOSTED_WINDOW,
    }
    client = await stack.breeze(
        ollama, searxng_url=searxng.url, **SETTINGS, **(elsewhere if hosted else {})
    )
    for modes in itertools.product([False, True], repeat=4):
        images, widgets, thinking, evidence = modes
        role = ("vision", "genui", "thinking", "evidence", "default")[(*modes, True).index(True)]
        server = remote if hosted and role == "genui" else ollama
        ollama.calls.clear()
        remote.calls.clear()
        ollama.script("acquire", tool_calls=SEARCH if evidence else [])
        reply = await client.chat(
            history=LONG_HISTORY,
            images=[PIXEL] * images,
            genui="on" if widgets else "off",
            thinking=thinking,
        )

        (call,) = ollama.seen("answer") + remote.seen("answer")
        assert server.seen("answer") == [call], modes
        assert reply.done["model"] == call.body["model"] == f"{role}:1", modes
        assert [each.body["model"] for each in ollama.seen("acquire")] == ["acquire:1"]
        assert (widget_prompt() in call.prompt) == widgets, modes
        assert bool(reply.done["sources"]) == evidence, modes
        assert ("data:image/" in str(call.body["messages"][-1])) == images, modes
        assert ("hosted-key" in call.headers.get("Authorization", "")) == (server is remote)
        if server is ollama:
            assert (call.body["reasoning_effort"] != "none") == (thinking and not widgets), modes

        window = HOSTED_WINDOW if server is remote else WINDOW
        share = 3 / 8 if widgets else 1 / 2 if thinking else 1 / 4
        assert call.body["max_tokens"] >= share * window, modes
        assert reply.done["usage"]["prompt_tokens"] + call.body["max_tokens"] <= window, modes
    assert {call.path for call in remote.calls} <= {"/v1/chat/completions"}


async def test_the_default_models_fill_the_roles(client, ollama):
    assert (await client.chat()).done["model"] == "phi4-mini:3.8b"
    assert (await client.chat(thinking=True)).done["model"] == "qwen3:8b"
    assert (await client.chat(genui="on")).done["model"] == "qwen3-vl:8b-instruct"
    assert (await client.chat("", images=[PIXEL])).done["model"] == "qwen3-vl:8b-instruct"
    assert ollama.seen("acquire")[0].body["model"] == "qwen2.5:7b"


async def test_one_acquire_call_decides_on_search_and_widgets(stack, ollama, searxng):
    client = await stack.breeze(ollama, searxng_url=searxng.url, acquire_max_tokens=77)
    ollama.script("acquire", tool_calls=[*SEARCH, ("show_widget", {})])
    reply = await client.chat()
    (call,) = ollama.seen("acquire")
    assert (call.body["max_tokens"], call.body["reasoning_effort"]) == (77, "none")
    assert (reply.text, reply.done["model"]) == (DEFAULT_TEXT, "qwen3-vl:8b-instruct")
    assert reply.done["sources"]
    assert "searching" in reply.statuses


async def test_acquire_is_skipped_when_it_has_nothing_to_decide(client, ollama):
    for genui in ("on", "off"):
        assert (await client.chat(genui=genui)).warnings == []
    assert not ollama.seen("acquire")


async def test_asking_outright_for_a_search_with_no_provider_warns(client):
    assert (await client.chat(web_search=True)).warnings == ["search_unavailable"]


@pytest.mark.parametrize("failure", [{"status": 500}, {"text": "", "finish": None}])
async def test_a_failed_acquire_does_not_fail_the_turn(stack, ollama, searxng, failure):
    client = await stack.breeze(ollama, searxng_url=searxng.url)
    ollama.script("acquire", **failure)
    reply = await client.chat()
    assert (reply.text, reply.done["model"]) == (DEFAULT_TEXT, "phi4-mini:3.8b")
    assert reply.warnings == ["search_failed"]


async def test_a_missing_model_falls_to_a_configured_one_that_can_do_the_job(stack):
    models = [Model("phi4-mini:3.8b"), Model("qwen2.5:7b", EVERYTHING), Model("a:1", EVERYTHING)]
    client = await stack.breeze(await stack.ollama(models))
    for mode in ({"thinking": True}, {"images": [PIXEL]}):
        reply = await client.chat(**mode)
        assert (reply.done["model"], reply.warnings) == ("qwen2.5:7b", ["model_fallback"])
        assert "qwen3" in reply.done["warnings"][0]["message"]


async def test_the_starter_model_alone_is_enough_for_all_but_images(stack):
    ollama = await stack.ollama([Model(STARTER_MODEL, parameter_size="361.82M")])
    client = await stack.breeze(ollama)
    for mode in ({}, {"thinking": True}, {"genui": "on"}):
        reply = await client.chat(**mode)
        assert (reply.text, reply.done["model"]) == (DEFAULT_TEXT, STARTER_MODEL)
        assert "model_fallback" in reply.warnings
    assert not ollama.seen("acquire")
    ollama.calls.clear()
    error = (await client.chat(images=[PIXEL])).error
    assert error["code"] == "no_vision_model"
    assert "MODEL_VISION" in error["content"]
    assert not ollama.seen("answer")


async def test_a_vision_role_whose_model_is_blind_is_never_shown_an_image(stack):
    ollama = await stack.ollama([Model("phi4-mini:3.8b")])
    client = await stack.breeze(ollama, model_vision="phi4-mini:3.8b")
    assert (await client.chat(images=[PIXEL])).error["code"] == "no_vision_model"
    assert not ollama.seen("answer")


async def test_a_model_is_found_without_its_tag_and_in_any_case(stack):
    client = await stack.breeze(await stack.ollama([Model("Mine:latest")]), model_default=" mINE")
    assert (await client.chat(genui="off")).warnings == []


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


async def test_with_no_model_turns_are_refused_until_one_is_installed(stack):
    ollama = await stack.ollama([Model("unrelated:1b")])
    client = await stack.gateway(await stack.orchestrator(ollama), ready=False)
    refusal = (await client.post("/completion", {"message": "Hi"})).refusal(503)
    assert "breeze models pull" in refusal["error"]
    ollama.models.append(Model("phi4-mini:3.8b"))
    await eventually(client.is_ready)
    assert (await client.chat()).done


async def test_the_default_model_is_loaded_before_anyone_asks(client, ollama):
    await eventually(lambda: ollama.loaded)
    assert ollama.loaded == ["phi4-mini:3.8b"]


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
    assert ollama.seen("generate")[-1].body["keep_alive"] == "1h"
