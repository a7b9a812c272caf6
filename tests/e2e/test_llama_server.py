"""Breeze on a real llama-server, with the GGUF file that Breeze's importer wrote."""

import asyncio

import aiohttp
import pytest

from breeze.common.errors import TooLarge
from breeze.orchestrator.servers.protocol import Outcome
from tests.cli.launch import BREEZE, breeze_up, run
from tests.fakes.catalogs import catalog_of
from tests.fakes.client import KEY, Client
from tests.fakes.ports import free_port
from tests.fakes.real import EMBEDDER, RealLlamaServer, weights

TEXTS = [
    "The river runs past the old mill and on through the fields to the sea. " * 5,
    "Съешь ещё этих мягких французских булок, да выпей же чаю. " * 5,
    "def f(x):\n    return {'a': x[0] + 12345}\n" * 5,
    "今天天气很好，我们去公园散步吧。🙂" * 5,
]


async def started(stack, *options, **how):
    server = RealLlamaServer(stack.folder / "llama.log", *options, **how)
    stack.push_async_callback(server.stop)
    await server.start()
    return server


async def test_up_serves_cached_turns_with_no_model_setting(stack, model_folder, tmp_path):
    server = await started(stack, "--api-key", "sk-secret", "--parallel", 2)
    settings = {"ollama_base_url": server.url, "api_key": KEY, "max_reply_tokens": 8}
    settings |= {"orchestrator_listen": free_port(), "gateway_listen": free_port()}
    async with (
        breeze_up(tmp_path, **settings, model_server_api_key="sk-secret") as up,
        Client(up.url) as client,
    ):
        assert "with smollm2." in up.output
        first = await client.chat(
            question := "What is the capital of France?", temperature=0, footer=False
        )
        assert "Paris" in first.text
        assert "model_fallback" not in first.warnings
        history = [
            {"role": "user", "content": question},
            {"role": "assistant", "content": first.text},
        ]
        usage = (await client.chat("And of Spain?", history=history)).done["usage"]
        assert usage["cached_tokens"] >= first.done["usage"]["prompt_tokens"]

        status, output = await run(*BREEZE, "status", **settings, store_listen=free_port())
        assert (status, "llama-server b" in output, "of 2 turns" in output) == (0, True, True), (
            output
        )
        assert "window 2,048 tokens" in output
        assert "secret" not in up.output + output
        assert await up.stop() == 0


async def test_calls_that_would_overfill_the_shared_memory_take_turns(stack, model_folder):
    catalog = await catalog_of(stack, await started(stack, "--ctx-size", 256))

    async def ask(text):
        request = {"model": "smollm2", "messages": [{"role": "user", "content": text}]}
        await catalog.server.stream(request | {"max_tokens": 2}, outcome := Outcome(), [].append)
        return outcome.finish_reason

    assert all(await asyncio.gather(ask("a " * 110), ask("b " * 110)))
    with pytest.raises(TooLarge):
        await ask("c " * 300)


async def test_a_router_loads_its_models_on_demand_and_counts_as_they_do(stack, model_folder):
    presets = stack.folder / "models.ini"
    presets.write_text(
        f"[chat]\nmodel = {weights()}\n[vectors]\nmodel = {weights(EMBEDDER)}\nembeddings = true\n"
    )
    server = await started(stack, "--models-preset", presets, router=True)
    catalog = await catalog_of(stack, server, model_embed="vectors")
    assert "chat" not in catalog.server.loaded
    window = await catalog.server.window(catalog.named("chat"))
    assert window.tokens == 4096
    for text in TEXTS:
        body = {"model": "chat", "content": text}
        async with aiohttp.request(
            "POST", f"http://{server.address}/tokenize", json=body
        ) as answer:
            true = len((await answer.json())["tokens"])
        assert true <= window.counter.count(text) <= 1.6 * true, text

    texts = ["This is an example sentence"]
    (vector,) = await catalog.server.embed(catalog.embedder, texts, 0, Outcome())
    # What the model's own library gives.
    assert vector[:4] == pytest.approx([0.0677, 0.0635, 0.0487, 0.0793], abs=0.005)


async def test_long_replies_never_overfill_the_shared_memory(stack, model_folder):
    catalog = await catalog_of(stack, await started(stack, "--ctx-size", 256))

    async def ask(text):
        request = {"model": "smollm2", "messages": [{"role": "user", "content": text}]}
        request |= {"max_tokens": 110, "ignore_eos": True}
        await catalog.server.stream(request, outcome := Outcome(), [].append)
        return outcome.finish_reason

    assert await asyncio.gather(ask("a"), ask("b")) == ["length", "length"]
