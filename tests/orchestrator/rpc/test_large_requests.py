"""Requests of many megabytes."""

import pytest
from grpc import StatusCode

from tests.fakes.pictures import PIXEL, noise
from tests.fakes.replies import DEFAULT_TITLE
from tests.fakes.rpc import Rpc, failure

OLD = [{"role": "user", "content": f"{number}🥧" * 100_000} for number in range(15)]
RECENT = [{"role": "user", "content": "Which?"}, {"role": "assistant", "content": "This 🥧."}]
GIANT = "word " * 1_500_000


@pytest.fixture
async def rpc(stack, ollama):
    return await stack.enter_async_context(Rpc(await stack.orchestrator(ollama)))


def shown(ollama):
    """What the model was sent after the system prompt, in each of its answering calls."""
    return [[m["content"] for m in call.body["messages"][1:]] for call in ollama.seen("answer")]


@pytest.mark.parametrize("old", [OLD, [{"role": "user", "content": GIANT}]], ids=["many", "one"])
async def test_the_end_of_a_large_history_reaches_the_model(client, rpc, ollama, old):
    reply = await client.chat("Why?", history=old + RECENT, genui="off")
    assert reply.warnings == ["history_trimmed"]
    _ = [response async for response in rpc.complete("Why?", history=old + RECENT, genui="off")]
    assert shown(ollama) == [["Which?", "This 🥧.", "Why?"]] * 2
    assert [each.title async for each in rpc.summarize(old + RECENT)] == [DEFAULT_TITLE]


async def test_a_large_image_is_the_same_over_http_and_grpc(client, rpc, ollama):
    images = [noise(6 * 2**20), PIXEL]
    assert (await client.chat("Look", images=images, genui="off")).done
    _ = [response async for response in rpc.complete("Look", images=images, genui="off")]
    (over_http,), (over_grpc,) = shown(ollama)
    assert (over_http == over_grpc) is True
    assert (over_http[0] != over_http[1]) is True


async def test_a_giant_message_is_refused_and_not_cut(client, rpc, ollama):
    assert (await client.chat(GIANT, genui="off")).error["code"] == "context_overflow"
    assert await failure(rpc.complete(GIANT)) == (StatusCode.OUT_OF_RANGE, "context_overflow")
    assert not ollama.seen("answer")


async def test_a_long_blank_is_as_blank_as_a_short_one(client, ollama):
    blank = "\n" * 1_000_000
    (await client.post("/completion", {"message": blank})).refusal(422)
    history = [*RECENT, {"role": "assistant", "content": blank}]
    assert (await client.chat("Why?", history=history, genui="off")).warnings == []
    assert shown(ollama) == [["Which?", "This 🥧.", "Why?"]]
