"""Which model answers, where, and with what budget."""

import itertools

import pytest

from breeze.orchestrator.prompts.widgets import widget_prompt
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
NEEDS_DECIDING = "Chart the latest news from France today."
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
            NEEDS_DECIDING,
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
    assert (await client.chat(NEEDS_DECIDING)).done["model"] == "phi4-mini:3.8b"
    assert (await client.chat(thinking=True)).done["model"] == "qwen3:8b"
    assert (await client.chat(genui="on")).done["model"] == "qwen3-vl:8b-instruct"
    assert (await client.chat("", images=[PIXEL])).done["model"] == "qwen3-vl:8b-instruct"
    assert ollama.seen("acquire")[0].body["model"] == "qwen2.5:7b"


async def test_one_acquire_call_decides_on_search_and_widgets(stack, ollama, searxng):
    client = await stack.breeze(ollama, searxng_url=searxng.url, acquire_max_tokens=77)
    ollama.script("acquire", tool_calls=[*SEARCH, ("show_widget", {})])
    reply = await client.chat(NEEDS_DECIDING)
    (call,) = ollama.seen("acquire")
    assert (call.body["max_tokens"], call.body["reasoning_effort"]) == (77, "none")
    assert (reply.text, reply.done["model"]) == (DEFAULT_TEXT, "qwen3-vl:8b-instruct")
    assert reply.done["sources"]
    assert "searching" in reply.statuses


async def test_acquire_is_skipped_when_it_has_nothing_to_decide(client, ollama):
    for genui in ("on", "off"):
        assert (await client.chat(NEEDS_DECIDING, genui=genui)).warnings == []
    assert not ollama.seen("acquire")


async def test_asking_outright_for_a_search_with_no_provider_warns(client):
    assert (await client.chat(web_search=True)).warnings == ["search_unavailable"]


@pytest.mark.parametrize("failure", [{"status": 500}, {"text": "", "finish": None}])
async def test_a_failed_acquire_does_not_fail_the_turn(stack, ollama, searxng, failure):
    client = await stack.breeze(ollama, searxng_url=searxng.url)
    ollama.script("acquire", **failure)
    reply = await client.chat(NEEDS_DECIDING)
    assert (reply.text, reply.done["model"]) == (DEFAULT_TEXT, "phi4-mini:3.8b")
    assert reply.warnings == ["search_failed"]
