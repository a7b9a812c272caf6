"""Calls on a model server, below the turn."""

import itertools

import pytest

from breeze.common.errors import BreezeError
from breeze.orchestrator.servers.protocol import Outcome
from tests.fakes.catalogs import catalog_of
from tests.fakes.ollama import FakeOllama, Model
from tests.fakes.replies import embedding
from tests.fakes.server import FakeServer

ASK = {"model": "phi4-mini:3.8b", "messages": [{"role": "user", "content": "Hi"}]}


@pytest.fixture
async def server(stack, ollama):
    return (await catalog_of(stack, ollama)).server


async def streamed(server, request=ASK):
    outcome, deltas = Outcome(), []
    await server.stream(request, outcome, deltas.append)
    return outcome, deltas


@pytest.mark.parametrize(
    ("tokens", "finish", "reason"),
    [
        (["1", *"0" * 31], None, "repetition"),
        (["a", *[" a"] * 30], None, "repetition"),
        (["1", *"0" * 10], None, None),
        ([f"word{number} " for number in range(40)], None, None),
        (["1", *"0" * 100], "stop", "stop"),
        (["No"], "content_filter", "content_filter"),
        (["Yes"], "eos_token", "stop"),
    ],
)
async def test_how_a_reply_ended_is_told_apart(server, ollama, tokens, finish, reason):
    for kind in ("answer", "title"):
        ollama.script(kind, tokens, finish=finish)
    assert (await streamed(server))[0].finish_reason == reason
    await server.complete(ASK, outcome := Outcome())
    assert outcome.finish_reason == reason


@pytest.mark.timeout(30)
@pytest.mark.parametrize(
    "end", [(), [b'data: {"choices": [{"delta": {}, "finish_reason": "stop"}]}\n\n']]
)
async def test_a_finished_reply_does_not_wait_for_its_socket_to_close(
    server, ollama, monkeypatch, end
):
    monkeypatch.setattr(
        "breeze.orchestrator.servers.completions.USAGE_SECONDS", 0.05 if end else 99
    )
    ollama.script("answer", then_bytes=end, stays_open=True)
    assert (await streamed(server))[0].finish_reason == "stop"


async def test_a_line_without_end_is_refused(server, ollama):
    ollama.script("answer", then_bytes=itertools.repeat(b"x" * 2**16))
    with pytest.raises(BreezeError, match="garbled"):
        await streamed(server)


async def test_an_error_inside_a_stream_is_no_finished_reply(server, ollama):
    error = [b'data: {"error": {"message": "Context size has been exceeded."}}\n\ndata: [DONE]\n\n']
    ollama.script("answer", then_bytes=error)
    assert (await streamed(server))[0].finish_reason is None
    ollama.script("answer", [], then_bytes=error)
    with pytest.raises(BreezeError, match="overloaded"):
        await streamed(server)


async def test_parallel_tool_calls_get_an_index_each(server, ollama):
    ollama.script("answer", tool_calls=[("a", {}), ("b", {"x": 1})])
    _, (delta,) = await streamed(server)
    assert [(call.index, call.name) for call in delta.tool_calls] == [(0, "a"), (1, "b")]


async def test_a_models_own_prompt_and_parameters_are_known_and_fill_what_is_left_out(stack):
    own = [("stop", '"<end>"'), ("temperature", 0.2), ("top_p", 1), ("num_predict", -1)]
    ollama = await stack.ollama([Model(ASK["model"], system="Be a pirate.", parameters=own)])
    catalog = await catalog_of(stack, ollama)
    model = catalog.named(" PHI4-mini:3.8b")
    assert (model.system, model.parameters) == ("Be a pirate.", {"temperature": 0.2, "top_p": 1})
    await streamed(catalog.server, ASK | {"top_p": 0.5, "max_completion_tokens": 3})
    body = ollama.seen("answer")[0].body
    assert (body["temperature"], body["top_p"], body["max_tokens"]) == (0.2, 0.5, 3)


@pytest.mark.parametrize(
    ("server", "prompts"),
    [(FakeOllama, 1), (lambda: FakeOllama(version="0.35.1"), 16), (FakeServer, 0)],
)
async def test_only_a_known_server_is_trusted_to_cache(stack, server, prompts):
    catalog = await catalog_of(stack, await stack.enter_async_context(server()))
    assert catalog.named(ASK["model"]).cached_prompts == prompts


@pytest.mark.parametrize("kind", [FakeOllama, FakeServer])
async def test_embeddings_come_in_order_with_their_usage(stack, kind):
    models = [Model("chat:1"), Model("vectors:1", ("embedding",))]
    server = await stack.enter_async_context(kind(models))
    catalog = await catalog_of(stack, server, model_embed="Vectors:1")
    texts, outcome = ["one two", "three"], Outcome()
    vectors = await catalog.server.embed(catalog.embedder, texts, 0, outcome)
    assert (vectors, outcome.usage.prompt_tokens) == (list(map(embedding, texts)), 3)
    assert len((await catalog.server.embed(catalog.embedder, texts, 64, outcome))[0]) == 64


@pytest.mark.parametrize("cached", [None, 0, 7])
async def test_cached_tokens_are_passed_on_where_they_are_reported(server, ollama, cached):
    ollama.script("answer", cached_tokens=cached)
    usage = (await streamed(server))[0].usage
    assert (usage.cached_tokens if usage.HasField("cached_tokens") else None) == cached


async def test_a_connection_that_closes_before_any_answer_is_replaced_a_few_times(server, ollama):
    ollama.script("answer", unanswered=True)
    assert (await streamed(server))[0].finish_reason == "stop"
    for _ in range(4):
        ollama.script("answer", unanswered=True)
    with pytest.raises(BreezeError, match="not answering"):
        await streamed(server)
    assert len(ollama.seen("answer")) == 6
