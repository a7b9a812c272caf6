"""Other people's clients work unchanged."""

import pytest

from tests.fakes.examples import examples, run
from tests.fakes.ollama import DEFAULT_MODELS
from tests.fakes.openai_clients import WEATHER, llm, node_sdk
from tests.fakes.replies import DEFAULT_TEXT, Model, embedding

MODEL = "phi4-mini:3.8b"
CALL = [("weather", {"city": "Oslo"})]


async def test_the_sdk_for_node(stack):
    ollama = await stack.ollama([*DEFAULT_MODELS, Model("embed:latest", ("embedding",))])
    for _ in range(2):
        ollama.script("answer", tool_calls=CALL)
        ollama.script("answer", "It rains.")
    ollama.script("answer", "One two", finish=None)
    steps = ("tool", "streamedTool", "cut", "whole", "streamed", "models", "embedding")
    got = await node_sdk(await stack.breeze(ollama), MODEL, *steps, embedder="embed")
    assert got["tool"] == got["streamedTool"] == {"text": "It rains.", "cities": ["Oslo"]}
    assert got["cut"] == {"code": "reply_cut"}
    assert got["whole"] == got["streamed"] == DEFAULT_TEXT
    assert {"breeze", MODEL} < {*got["models"]}
    assert got["embedding"] == pytest.approx(embedding("red"))


@pytest.mark.parametrize("options", [[], ["--no-stream"]])
async def test_llm_with_a_tool(client, ollama, tmp_path, options):
    ollama.script("answer", tool_calls=CALL)
    ollama.script("answer", "It rains.")
    ran = await llm(client, tmp_path, MODEL, "Weather?", "--functions", WEATHER, *options)
    assert (ran.returncode, ran.stdout.strip()) == (0, "It rains."), ran.stderr
    assert "Rain in Oslo" in ollama.seen("answer")[-1].prompt


async def test_llm_fails_on_a_reply_that_is_cut(client, ollama, tmp_path):
    ollama.script("answer", "One two", finish=None)
    ran = await llm(client, tmp_path, "breeze", "Hi")
    assert ran.stdout.startswith("One two")
    assert ran.returncode


async def test_the_example_in_the_docs_works(client):
    example = examples("openai.md", "Python")[0]
    assert await run(example, {"127.0.0.1:8000": client.service.address}) == DEFAULT_TEXT
