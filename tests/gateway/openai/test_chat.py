"""/v1 through the official Python SDK."""

import base64
import struct

import openai
import pytest

from tests.fakes.client import KEY
from tests.fakes.ollama import DEFAULT_MODELS
from tests.fakes.pictures import PIXEL
from tests.fakes.replies import DEFAULT_TEXT, Gate, Model, Reply, embedding, text_of

MODEL, THINKER, SEER = "phi4-mini:3.8b", "qwen3:8b", "qwen3-vl:8b-instruct"
EMBEDDER = "hf.co/acme/embed:latest"
PLAIN = "tutor:latest"
IMAGE = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PIXEL}"}}
HI = [{"role": "user", "content": "Hi"}]
WEATHER = {
    "type": "function",
    "function": {"name": "weather", "parameters": {"type": "object", "properties": {}}},
}


@pytest.fixture
async def ollama(stack):
    further = Model(EMBEDDER, ("embedding",)), Model(PLAIN, system="rule " * 2500)
    return await stack.ollama([*DEFAULT_MODELS, *further])


async def sdk_of(stack, client, key=KEY):
    sdk = openai.AsyncOpenAI(base_url=f"{client.url}/v1", api_key=key, max_retries=0)
    return await stack.enter_async_context(sdk)


@pytest.fixture
async def sdk(stack, client):
    return await sdk_of(stack, client)


@pytest.fixture(params=["whole", "streamed"])
def ask(request, sdk):
    """Either way it returns the whole completion."""

    async def ask(model=MODEL, messages=HI, **fields):
        if request.param == "whole":
            return await sdk.chat.completions.create(model=model, messages=messages, **fields)
        options = {"stream_options": {"include_usage": True}, **fields}
        async with sdk.chat.completions.stream(model=model, messages=messages, **options) as stream:
            await stream.until_done()
            return stream.current_completion_snapshot

    return ask


async def test_models_are_listed_and_found(sdk):
    names = [model.id async for model in sdk.models.list()]
    assert names == ["breeze", *sorted([EMBEDDER, PLAIN, *(m.name for m in DEFAULT_MODELS)])]
    assert (await sdk.models.retrieve("hf.co/acme/embed")).id == EMBEDDER
    with pytest.raises(openai.NotFoundError):
        await sdk.models.retrieve("gpt-4o")


async def test_a_named_model_gets_the_request_as_it_is(ask, ollama):
    messages = [{"role": "system", "content": "Be brief."}, *HI]
    sampling = {"temperature": 0.2, "top_p": 0.5, "seed": 7, "stop": ["END"], "max_tokens": 50}
    ollama.script("answer", "0.5 é\u2028 %b", reasoning="Let me see.", cached_tokens=3)
    answer = await ask(THINKER, messages, **sampling)
    (call,) = ollama.seen("answer")
    assert call.body.items() >= {"model": THINKER, "messages": messages, **sampling}.items()
    (choice,) = answer.choices
    assert (choice.message.role, choice.finish_reason) == ("assistant", "stop")
    assert (choice.message.content, choice.message.reasoning) == ("0.5 é\u2028 %b", "Let me see.")
    assert answer.usage.prompt_tokens == call.prompt_tokens
    assert answer.usage.prompt_tokens_details.cached_tokens == 3
    assert not ollama.seen("acquire")


async def test_tool_calls_go_out_and_their_results_come_back(ask, ollama):
    ollama.script("answer", tool_calls=[("weather", {"in": "Oslo"}), ("weather", {"in": "Rome"})])
    (choice,) = (await ask(tools=[WEATHER])).choices
    calls = choice.message.tool_calls
    assert choice.finish_reason == "tool_calls"
    assert [call.function.arguments for call in calls] == ['{"in": "Oslo"}', '{"in": "Rome"}']
    results = [{"role": "tool", "tool_call_id": call.id, "content": "Rain"} for call in calls]
    answer = await ask(messages=[*HI, choice.message.model_dump(), *results], tools=[WEATHER])
    assert answer.choices[0].message.content == DEFAULT_TEXT
    sent = ollama.seen("answer")[-1].body
    assert (sent["messages"][-2:], sent["tools"]) == (results, [WEATHER])


@pytest.mark.parametrize("model", [SEER, "breeze"])
async def test_an_image_reaches_the_model_also_a_turn_later(ask, ollama, model):
    shown = {"role": "user", "content": [{"type": "text", "text": "What is it?"}, IMAGE]}
    await ask(model, [shown, {"role": "assistant", "content": "A dot."}, *HI])
    (call,) = ollama.seen("answer")
    assert call.body["model"] == SEER
    assert "data:image/" in str(call.body["messages"])


async def test_breeze_still_sees_an_image_when_a_second_one_comes(sdk, ollama):
    shown = {"role": "user", "content": [{"type": "text", "text": "And this?"}, IMAGE]}
    messages = [shown, {"role": "assistant", "content": "A dot."}, shown]
    await sdk.chat.completions.create(model="breeze", messages=messages)
    (call,) = ollama.seen("answer")
    assert str(call.body["messages"]).count("data:image/") == 2
    assert "New images: the last 1." in call.prompt


async def test_a_part_reaches_the_server_with_no_url_that_was_not_checked(sdk, ollama):
    further = {"video_url": {"url": ollama.url}}
    parts = [{"type": "text", "text": "Hi"} | further, IMAGE | further]
    await sdk.chat.completions.create(model=SEER, messages=[{"role": "user", "content": parts}])
    assert ollama.url not in str(ollama.seen("answer")[0].body)


async def test_what_a_model_cannot_do_is_the_callers_to_mend(ask, ollama):
    ollama.script("answer", status=400)
    for fields, cause in (
        ({"top_p": 7}, "sampling"),
        ({"model": PLAIN, "tools": [WEATHER]}, "cannot call tools"),
        ({"reasoning_effort": "low"}, "cannot think"),
        ({"extra_body": {"functions": [WEATHER["function"]]}}, "as tools"),
    ):
        with pytest.raises(openai.BadRequestError, match=cause):
            await ask(**fields)


async def test_all_that_a_template_shows_must_fit_the_window(sdk):
    thought = {"role": "assistant", "content": "", "reasoning": "word " * 5000}
    result = {"role": "tool", "tool_call_id": "1", "content": "Rain"}
    half = [{"role": "user", "content": "word " * 2500}]
    for model, messages in ((THINKER, [*HI, thought, result]), (PLAIN, half)):
        with pytest.raises(openai.BadRequestError, match="maximum context length"):
            await sdk.chat.completions.create(model=model, messages=messages)
    own_prompt = {"role": "system", "content": "Be brief."}
    for model, messages in ((THINKER, [*HI, thought, *HI]), (PLAIN, [own_prompt, *half])):
        assert (await sdk.chat.completions.create(model=model, messages=messages)).choices


async def test_messages_far_past_the_window_are_refused_without_being_counted(sdk, monkeypatch):
    monkeypatch.delattr("breeze.orchestrator.servers.tokens.TokenCounter.count")
    with pytest.raises(openai.BadRequestError, match="maximum context length"):
        await sdk.chat.completions.create(model=MODEL, messages=HI * 5000)


async def test_breeze_is_a_whole_turn_with_a_footer(ask, ollama):
    ollama.script("answer", finish="length")
    messages = [{"role": "developer", "content": "Speak French."}, *HI]
    first = (await ask("breeze", messages)).choices[0]
    assert first.finish_reason == "length"
    assert first.message.content.startswith(f"{DEFAULT_TEXT}\n\n---\n\n⚠")
    await ask("breeze", [*messages, {"role": "assistant", "content": first.message.content}, *HI])
    system, _, reply, _ = ollama.seen("answer")[-1].body["messages"]
    assert "Speak French." in text_of(system)
    assert text_of(reply) == DEFAULT_TEXT


@pytest.mark.parametrize("model", [MODEL, "breeze"])
async def test_a_reply_that_is_cut_raises(ask, ollama, model):
    ollama.script("answer", "One two", finish=None)
    with pytest.raises(openai.APIError) as raised:
        await ask(model)
    assert raised.value.code == "reply_cut"


async def test_refusals_have_openais_shape_and_status(ask):
    long = [{"role": "user", "content": "word " * 9000}]
    for fields, status, code in (
        ({"model": "gpt-4o"}, 404, "model_not_found"),
        ({"messages": long}, 400, "context_length_exceeded"),
        ({"model": "breeze", "messages": long}, 400, "context_length_exceeded"),
        ({"messages": []}, 400, "invalid_field"),
        ({"model": "breeze", "messages": []}, 400, "invalid_field"),
        ({"n": 2}, 400, "invalid_field"),
        ({"temperature": "hot"}, 400, "invalid_field"),
        ({"temperature": -1}, 400, "invalid_field"),
        ({"model": "breeze", "tools": [WEATHER]}, 400, "invalid_field"),
    ):
        with pytest.raises(openai.APIStatusError) as raised:
            await ask(**fields)
        assert (raised.value.status_code, raised.value.code) == (status, code), fields
        assert raised.value.body["message"]


async def test_so_have_those_of_the_key_the_rate_and_the_route(stack, ollama):
    client = await stack.gateway(await stack.orchestrator(ollama), rate_limit_completion="1/day")
    sdk, stranger = await sdk_of(stack, client), await sdk_of(stack, client, "wrong")
    await sdk.chat.completions.create(model=MODEL, messages=HI)
    for asking, kind, code in (
        (stranger.models.list(), openai.AuthenticationError, "invalid_api_key"),
        (sdk.chat.completions.create(model=MODEL, messages=HI), openai.APIError, "rate_limited"),
        (sdk.responses.create(model=MODEL, input="Hi"), openai.NotFoundError, "not_found"),
    ):
        with pytest.raises(kind) as raised:
            await asking
        assert raised.value.code == code


async def test_a_long_wait_brings_heartbeats_and_a_later_failure_still_raises(
    sdk, ollama, monkeypatch
):
    monkeypatch.setattr("breeze.gateway.routes.openai.answers.Chunks.patience_seconds", 0.01)
    gate = Gate()
    ollama.script("answer", status=500, gates={0: gate})
    stream = await sdk.chat.completions.create(model=MODEL, messages=HI, stream=True)
    gate.open()
    with pytest.raises(openai.APIError):
        await anext(stream)


async def test_chats_that_share_a_system_prompt_each_keep_a_replica(stack):
    servers = [await stack.ollama() for _ in "ab"]
    for server, name in zip(servers, "ab", strict=True):
        server.default = lambda _call, name=name: Reply(name)
    client = await stack.gateway(*[await stack.orchestrator(server) for server in servers])
    sdk, homes = await sdk_of(stack, client), {}
    chats = [
        [{"role": "system", "content": "Rules. " * 300}, {"role": "user", "content": f"Task {n}"}]
        for n in range(7)
    ]
    for _ in range(3):
        for number, chat in enumerate(chats):
            answer = await sdk.chat.completions.create(model=MODEL, messages=chat)
            name = answer.choices[0].message.content
            assert homes.setdefault(number, name) == name
            chat += [{"role": "assistant", "content": name}, *HI]
    assert {*homes.values()} == {"a", "b"}


async def test_embeddings_come_as_numbers_or_as_base64(sdk):
    texts = ["red apples", "blue sky"]
    for form in (openai.omit, "float"):
        answer = await sdk.embeddings.create(model=EMBEDDER, input=texts, encoding_format=form)
        for item, text in zip(answer.data, texts, strict=True):
            assert item.embedding == pytest.approx(embedding(text))
        assert answer.usage.prompt_tokens
    answer = await sdk.embeddings.create(model=EMBEDDER, input=texts[0], encoding_format="base64")
    packed = base64.b64decode(answer.data[0].embedding)
    assert [value for (value,) in struct.iter_unpack("<f", packed)] == pytest.approx(
        embedding(texts[0])
    )
    for model, given, status in ((EMBEDDER, [[1, 2]], 400), (EMBEDDER, [], 400), ("no", "a", 404)):
        with pytest.raises(openai.APIStatusError) as raised:
            await sdk.embeddings.create(model=model, input=given)
        assert raised.value.status_code == status
    with pytest.raises(openai.NotFoundError, match="Name a model that makes embeddings"):
        await sdk.embeddings.create(model="", input="a")
