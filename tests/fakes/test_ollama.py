"""The stand-in answers as Ollama 0.24 did in captures/."""

import json
import re
import sys
from pathlib import Path

import aiohttp
import pytest

from tests.fakes.client import eventually
from tests.fakes.ollama import Gate, Model
from tests.fakes.ports import free_port
from tests.fakes.processes import ROOT

MODELS = [
    Model("smol:latest"),
    Model("smol-q8:latest"),
    Model("smol-tools:latest", ("completion", "tools")),
    Model("smol-think:latest", ("completion", "thinking")),
]
ASK = {"model": "smol", "messages": [{"role": "user", "content": "Hi"}]}
CHAT = "/v1/chat/completions"
VARYING = {"id", "created", "created_at", "prompt_tokens", "completion_tokens", "total_tokens"}
SEARCH = [("web_search", '{"query":{"type":"string","value":"today\'s weather in Paris"}}')]
PARIS = (
    "The capital of France is Paris. It's a city that has been a major cultural, economic, and "
    "historical center for centuries, with a rich history"
)
BUSY = "server busy, please try again.  maximum pending requests exceeded"


def capture(name):
    text = (Path(__file__).parent / "captures" / f"{name}.txt").read_text()
    request, status, body = re.fullmatch(
        r"(?:# (?:GET|POST) ([^\n]*)\n)?# HTTP (\d+)[^\n]*\n(.*)", text, re.DOTALL
    ).groups()
    path, _, sent = (request or "").partition(" ")
    return path, json.loads(sent or "null"), int(status), body


def parsed(body):
    def steady(fields):
        return {key: type(value) if key in VARYING else value for key, value in fields.items()}

    parts = [part.removeprefix("data: ") for part in body.strip().split("\n\n")]
    return [part if part == "[DONE]" else json.loads(part, object_hook=steady) for part in parts]


def shape(value):
    return {k: shape(v) for k, v in value.items()} if isinstance(value, dict) else type(value)


async def ask(ollama, path, body=None):
    async with aiohttp.request("POST" if body else "GET", ollama.root + path, json=body) as answer:
        return answer.status, await answer.text()


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        ("api_show_missing", {}),
        ("effort_nonthinking_low", {}),
        ("err_missing_model", {}),
        ("err_tools_unsupported", {}),
        ("preload", {}),
        ("nonstream", {"text": PARIS, "finish": "length"}),
        ("repeat_abort_nonstream", {"text": "a" + " a" * 30, "finish": None}),
        ("stream_length_usage", {"text": PARIS}),
        ("stream_stop", {"text": "The capital of France is Paris"}),
        ("think_budget_exhausted", {"reasoning": "I need to recall the capital"}),
        ("tool_nonstream", {"tool_calls": SEARCH}),
        ("tool_stream", {"tool_calls": SEARCH}),
    ],
)
async def test_it_answers_a_captured_request_as_ollama_did(stack, name, reply):
    ollama = await stack.ollama(MODELS)
    for kind in ("answer", "acquire", "title"):
        ollama.script(kind, **reply)
    path, sent, status, body = capture(name)
    got_status, got = await ask(ollama, path, sent)
    assert (got_status, parsed(got)) == (status, parsed(body))


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        ("runner_killed_v1", {"text": ["[", "S", "inging"], "finish": None}),
        ("err_queue_full", {"status": 503, "error": BUSY}),
    ],
)
async def test_it_fails_as_ollama_did(stack, name, reply):
    ollama = await stack.ollama(MODELS)
    ollama.script("answer", **reply)
    _, _, status, body = capture(name)
    got_status, got = await ask(ollama, CHAT, ASK | {"stream": True})
    assert (got_status, parsed(got)) == (status, parsed(body))


async def test_it_streams_reasoning_as_ollama_did(stack):
    path, sent, _, body = capture("think_default_stream")
    deltas = [chunk["choices"][0]["delta"] for chunk in parsed(body)[:-2]]
    ollama = await stack.ollama(MODELS)
    ollama.script(
        "answer",
        [delta["content"] for delta in deltas if "reasoning" not in delta],
        [delta["reasoning"] for delta in deltas if "reasoning" in delta],
    )
    assert parsed((await ask(ollama, path, sent))[1]) == parsed(body)


@pytest.mark.parametrize("name", ["api_tags", "api_ps"])
async def test_it_lists_models_as_ollama_did(stack, name):
    ollama = await stack.ollama(MODELS)
    await ask(ollama, "/api/generate", {"model": "smol"})
    path, _, _, body = capture(name)
    got = json.loads((await ask(ollama, path))[1])
    assert shape(got["models"][0]) == shape(json.loads(body)["models"][0])


async def test_a_hosted_server_has_no_native_routes_and_refuses_ollamas_fields(stack):
    hosted = await stack.ollama(MODELS, hosted=True)
    assert (await ask(hosted, "/api/tags"))[0] == 404
    assert (await ask(hosted, CHAT, ASK | {"reasoning_effort": "none"}))[0] == 400
    assert (await ask(hosted, CHAT, ASK))[0] == 200


async def test_gates_hold_a_load_and_a_stream_and_a_hang_up_is_seen(stack):
    ollama = await stack.ollama(MODELS)
    load = ollama.load_gates["smol:latest"] = Gate()
    load.open()
    gate = ollama.hold(2)
    async with aiohttp.request("POST", ollama.root + CHAT, json=ASK | {"stream": True}):
        await load.reached()
        await gate.reached()
        (call,) = ollama.open_calls
    await eventually(lambda: not ollama.open_calls)
    assert (call.tokens_sent, call.hung_up) == (2, True)


async def test_it_runs_as_a_process(stack):
    port = free_port()
    command = [sys.executable, "-m", "tests.fakes.ollama", "--port", port]
    await stack.program(command, port, {"PYTHONPATH": ROOT})
    body = ASK | {"model": "phi4-mini:3.8b"}
    async with aiohttp.request("POST", f"http://127.0.0.1:{port}{CHAT}", json=body) as answer:
        assert (await answer.json())["choices"][0]["finish_reason"] == "stop"
