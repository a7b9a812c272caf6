"""OpenAI's clients, through Breeze, on a real Ollama."""

import json

import openai
import pytest

from tests.fakes.client import KEY
from tests.fakes.openai_clients import WEATHER, llm, node_sdk

QUESTION = "What is the capital of France?"
# The model is too small to choose a tool, so examples lead it to one call, and then to an answer.
EXAMPLE = """<|im_start|>user
What is the weather in CITY?<|im_end|>
<|im_start|>assistant
<tool_call>{"name": "weather", "arguments": {"city": "CITY"}}</tool_call><|im_end|>
"""
TEMPLATE = (
    "{{ if and .Tools (eq (len .Messages) 1) }}"
    + "".join(EXAMPLE.replace("CITY", city) for city in ("Rome", "Lima", "Cairo"))
    + """{{ end }}{{ range .Messages }}{{ if .ToolCalls }}{{ if not $.Messages }}<tool_call>
{{- range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{- end }}</tool_call>{{ end }}{{ else }}<|im_start|>user
{{ .Content }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
"""
)


@pytest.fixture(scope="module")
def tool_model(real_ollama):
    parameters = {"temperature": 0, "stop": [".", "<|im_end|>"]}
    return real_ollama.derive("calls-weather", template=TEMPLATE, parameters=parameters)


@pytest.fixture
async def client(stack, real_ollama, tool_model):
    settings = {"model_default": real_ollama.model, "model_embed": real_ollama.embedder}
    return await stack.breeze(real_ollama, max_reply_tokens=40, **settings)


async def test_the_sdk_for_python(client, real_ollama, tool_model):
    async with openai.AsyncOpenAI(base_url=f"{client.url}/v1", api_key=KEY) as sdk:
        chat, asked = sdk.chat.completions, [{"role": "user", "content": QUESTION}]
        whole = await chat.create(model="breeze", messages=asked, temperature=0)
        assert "Paris" in whole.choices[0].message.content
        chunks = await chat.create(
            model=real_ollama.model, messages=asked, seed=1, temperature=0, stream=True
        )
        assert "Paris" in "".join([chunk.choices[0].delta.content or "" async for chunk in chunks])

        city = {"type": "object", "properties": {"city": {"type": "string"}}}
        called = await chat.create(
            model=tool_model,
            messages=[{"role": "user", "content": "What is the weather in Oslo?"}],
            tools=[{"type": "function", "function": {"name": "weather", "parameters": city}}],
        )
        (call,) = called.choices[0].message.tool_calls
        assert json.loads(call.function.arguments) == {"city": "Oslo"}

        with pytest.raises(openai.BadRequestError, match="maximum context length"):
            await chat.create(model=real_ollama.model, messages=asked * 600)

        texts = ["A cat sleeps.", "A kitten naps.", "Interest rates rose."]
        embedded = await sdk.embeddings.create(model=real_ollama.embedder, input=texts)
        cat, *others = (item.embedding for item in embedded.data)
        near, far = (sum(a * b for a, b in zip(cat, other, strict=True)) for other in others)
        assert near > far + 0.2


async def test_the_sdk_for_node(client, real_ollama, tool_model):
    steps = ("whole", "streamed", "tool", "streamedTool", "embedding")
    got = await node_sdk(client, tool_model, *steps, embedder=real_ollama.embedder)
    assert all("Paris" in got[step] for step in ("whole", "streamed"))
    assert got["tool"]["cities"] == got["streamedTool"]["cities"] == ["Oslo"]
    assert got["tool"]["text"]
    assert len(got["embedding"]) == 384


async def test_llm(client, tool_model, tmp_path):
    question = ("What is the weather in Oslo?", "--functions", WEATHER, "--tools-debug")
    for options in ([], ["--no-stream"]):
        ran = await llm(client, tmp_path, tool_model, *question, *options)
        assert (ran.returncode, bool(ran.stdout.strip())) == (0, True), ran.stderr
        assert "Rain in Oslo" in ran.stderr
