"""Servers other than Ollama, on stand-ins. tests/e2e has the real llama-server."""

import pytest

from breeze.common.errors import BreezeError
from breeze.orchestrator.servers.protocol import Outcome
from tests.fakes.catalogs import catalog_of
from tests.fakes.client import eventually
from tests.fakes.ollama import FakeOllama, Model
from tests.fakes.pictures import PIXEL
from tests.fakes.replies import DEFAULT_TEXT
from tests.fakes.rpc import Rpc
from tests.fakes.server import FakeServer, refused
from tests.fakes.vllm import FakeVllm

EVERYTHING = ("completion", "tools", "thinking", "vision")


async def status_of(orchestrator):
    async with Rpc(orchestrator) as rpc:
        return await rpc.status()


@pytest.mark.parametrize("can", [EVERYTHING, ("completion",)])
async def test_vllm_is_found_out_with_what_its_model_can_do(stack, can):
    vllm = await stack.enter_async_context(FakeVllm([Model("Org/Big-8B", can, window=6000)]))
    client = await stack.breeze(vllm)
    status = await status_of(client.orchestrator)
    assert (status.server_kind, status.ollama_version) == ("vLLM", "0.30.0")
    (model,) = status.models
    assert (set(model.capabilities), model.context_length) == (set(can), 6000)
    assert status.max_concurrent_turns == 64
    assert all(role.configured == role.serving for role in status.roles)

    for thinking in (False, True):
        reply = await client.chat(thinking=thinking)
        assert reply.done["model"] == "Org/Big-8B"
        assert "model_fallback" not in reply.warnings
        options = vllm.seen("answer")[-1].body["chat_template_kwargs"]
        assert options == {"enable_thinking": thinking and "thinking" in can}
    assert ((await client.chat(images=[PIXEL])).events[-1]["type"] == "done") == ("vision" in can)


async def test_the_servers_own_vocabulary_lets_other_scripts_fill_the_window(stack):
    vllm = await stack.enter_async_context(FakeVllm([Model("big")]))
    client = await stack.breeze(vllm, max_concurrent_turns=2)
    assert (await client.chat(" привет" * 2000, genui="off")).done
    assert (await status_of(client.orchestrator)).max_concurrent_turns == 2


@pytest.mark.parametrize("lists", [True, False])
async def test_a_plain_server_gets_the_named_model_and_the_set_window(stack, lists):
    models = [Model("other"), Model("Chat-1", window=3000)]
    server = await stack.enter_async_context(FakeServer(models, lists=lists))
    client = await stack.breeze(server, model_default="Chat-1", model_context_length=3000)
    for _ in range(2):
        reply = await client.chat(genui="on")
        assert (reply.text, reply.done["model"], reply.warnings) == (DEFAULT_TEXT, "Chat-1", [])
    refused, *taken = server.seen("answer")
    assert "reasoning_effort" in refused.body
    assert [1000 < call.body["max_tokens"] < 3000 for call in taken] == [True, True]
    assert (await client.chat(images=[PIXEL])).error["code"] == "no_vision_model"
    assert (await status_of(client.orchestrator)).server_kind == "OpenAI-compatible"


@pytest.mark.parametrize("for_widgets", [True, False])
async def test_a_hosted_reasoning_model_is_asked_in_the_way_that_it_takes(
    stack, ollama, for_widgets
):
    server = await stack.enter_async_context(FakeServer([Model("o9", EVERYTHING, window=8192)]))
    if for_widgets:
        client = await stack.breeze(ollama, ui_model_base_url=server.url, model_genui="o9")
    else:
        client = await stack.breeze(server)
    await client.chat(genui="on")
    server.calls.clear()
    assert (await client.chat(genui="on")).text == DEFAULT_TEXT
    (call,) = server.seen("answer")
    assert call.body["max_completion_tokens"] > 1000


@pytest.mark.parametrize(
    "said",
    [
        "{'loc': ('body', 'reasoning_effort'), 'msg': \"Input should be 'low' or 'high'\"}",
        "`reasoning_effort` must be one of `low`, `medium`, or `high`",
        "This model has no parameter reasoningEffort.",
    ],
)
async def test_an_effort_that_is_refused_in_any_words_is_left_out(stack, said):
    class Strict(FakeServer):
        def _refusal(self, call, model):
            return refused(400, said) if "reasoning_effort" in call.body else None

    client = await stack.breeze(await stack.enter_async_context(Strict([Model("chat")])))
    assert (await client.chat(genui="off")).text == DEFAULT_TEXT


async def test_one_callers_bad_effort_changes_nothing_for_the_others(stack):
    fake = await stack.enter_async_context(FakeServer([Model("o9", EVERYTHING)]))
    server = (await catalog_of(stack, fake)).server
    fake.script("answer", status=400, error="Unsupported value: 'reasoning_effort' is 'utmost'.")
    ask = {"model": "o9", "messages": [{"role": "user", "content": "Hi"}]}
    with pytest.raises(BreezeError, match="rejected"):
        await server.stream(ask | {"reasoning_effort": "utmost"}, Outcome(), [].append)
    await server.stream(ask | {"reasoning_effort": "medium"}, Outcome(), [].append)
    assert fake.seen("answer")[-1].body["reasoning_effort"] == "medium"


async def test_a_title_that_current_ollama_aborts_for_repeating_is_no_crash(client, ollama):
    ollama.script("title", status=500, error="prediction aborted, token repeat limit reached")
    answer = await client.post("/summarize", {"history": [{"role": "user", "content": "Zeros"}]})
    assert (answer.status, answer.json["title"]) == (200, "Zeros")


async def test_a_window_smaller_than_was_assumed_is_a_clear_error(stack):
    server = await stack.enter_async_context(FakeServer([Model("small", window=1000)]))
    error = (await (await stack.breeze(server)).chat("word " * 2000, genui="off")).error
    assert error["code"] == "context_length_exceeded"


@pytest.mark.parametrize("kind", [FakeOllama, FakeVllm, FakeServer])
@pytest.mark.parametrize(
    ("login", "key", "header"),
    [("ann:p%40ss@", "", "Basic YW5uOnBAc3M="), ("", "sk-secret", "Bearer sk-secret")],
)
async def test_a_login_or_a_key_reaches_every_route(stack, kind, login, key, header):
    server = await stack.enter_async_context(kind([Model("mine:1")], authorization=header))
    url = server.root.replace("//", f"//{login}") + "/"
    orchestrator = await stack.service(
        "orchestrator", ollama_base_url=url, model_server_api_key=key
    )
    assert (await (await stack.gateway(orchestrator)).chat()).done
    assert {call.headers.get("Authorization") for call in server.calls} == {header}
    shown = repr(orchestrator.settings) + repr(orchestrator.settings.server)
    assert not any(secret in shown for secret in ("p%40ss", "YW5u", "sk-secret"))


@pytest.mark.parametrize(
    ("authorization", "path", "hint"),
    [("Bearer other", "", "MODEL_SERVER_API_KEY"), (None, "/wrong", "base of an OpenAI API")],
)
async def test_the_status_says_what_is_wrong(stack, authorization, path, hint):
    server = await stack.enter_async_context(FakeOllama(authorization=authorization))
    orchestrator = await stack.service("orchestrator", ollama_base_url=server.root + path)
    status = await status_of(orchestrator)
    assert (hint in status.problem_hint, status.server_kind) == (True, "")


async def test_a_server_that_is_replaced_by_another_kind_is_found_out_again(stack, ollama, client):
    await ollama.stop()

    async def noticed():
        return (await status_of(client.orchestrator)).problem

    await eventually(noticed)
    await stack.enter_async_context(FakeVllm([Model("big")], port=ollama.port))

    async def found():
        return not await noticed() and await client.is_ready()

    await eventually(found)
    assert (await client.chat()).done["model"] == "big"
