"""Requests that are parsed in a child process, and cross gRPC in parts."""

import pytest
from grpc import StatusCode

from breeze.common.errors import Unavailable
from breeze.common.parsers import WHOLE_BYTES, Parsers
from breeze.v1.orchestrator_pb2 import RelayRequest
from tests.fakes.pictures import PIXEL, noise
from tests.fakes.replies import DEFAULT_TITLE
from tests.fakes.rpc import METADATA, Rpc, failure

OLD = [{"role": "user", "content": f"{number}🥧" * 100_000} for number in range(15)]
RECENT = [{"role": "user", "content": "Which?"}, {"role": "assistant", "content": "This 🥧."}]
GIANT = "word " * (WHOLE_BYTES // 4)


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
    images = [noise(WHOLE_BYTES), PIXEL]
    assert (await client.chat("Look", images=images, genui="off")).done
    _ = [response async for response in rpc.complete("Look", images=images, genui="off")]
    (over_http,), (over_grpc,) = shown(ollama)
    assert (over_http == over_grpc) is True
    assert (over_http[0] != over_http[1]) is True


async def test_a_giant_message_is_refused_and_not_cut(client, rpc, ollama):
    assert (await client.chat(GIANT, genui="off")).error["code"] == "context_overflow"
    assert await failure(rpc.complete(GIANT)) == (StatusCode.OUT_OF_RANGE, "context_overflow")
    assert not ollama.seen("answer")


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [({"thinking": "yes"}, 422, "thinking must be"), ({"genui": GIANT}, 413, "genui is too long")],
    ids=["type", "length"],
)
async def test_a_large_body_is_refused_with_its_cause(client, fields, status, cause):
    answer = await client.request("POST", "/completion", json={"message": GIANT, **fields})
    assert (answer.status, cause in answer.json["error"]) == (status, True)


async def test_a_long_blank_is_as_blank_as_a_short_one(client, ollama):
    blank = "\n" * 1_000_000
    (await client.post("/completion", {"message": blank})).refusal(422)
    history = [*RECENT, {"role": "assistant", "content": blank}]
    assert (await client.chat("Why?", history=history, genui="off")).warnings == []
    assert shown(ollama) == [["Which?", "This 🥧.", "Why?"]]


async def test_a_parser_that_dies_asks_for_another_try():
    parsers = Parsers()
    with pytest.raises(Unavailable, match="Try again"):
        await parsers.run("builtins:eval", ["__import__('os')._exit(1)"])
    await parsers.close()


@pytest.mark.parametrize("size", [10, WHOLE_BYTES + 1])
async def test_bytes_that_are_no_request_are_bad_input(rpc, size):
    method = rpc.channel.unary_stream("/breeze.v1.OrchestratorService/Completion")
    call = method(b"\xff" * size, metadata=METADATA, timeout=30)
    assert await failure(call) == (StatusCode.INVALID_ARGUMENT, "invalid_request")


async def test_the_parts_of_several_turns_may_mingle_on_a_relay_call(rpc, ollama):
    asked = {"message": "One", "genui": "off"}
    actions = [
        *({"turn": turn, "completion": asked, "more": True} for turn in (1, 2, 3)),
        {"turn": 1, "parts": [{"field": "message", "text": " two"}], "more": True},
        {"turn": 2, "parts": [{"field": "images", "text": "of none"}]},
        {"turn": 3, "cancel": True},
        {"turn": 1, "parts": [{"field": "message", "text": " three"}]},
    ]
    call = rpc.stub.Relay([RelayRequest(actions=actions)], metadata=METADATA, timeout=30)
    last = {item.turn: item async for batch in call for item in batch.items}
    assert (sorted(last), last[2].failure.code) == ([1, 2], "invalid_part")
    assert shown(ollama) == [["One two three"]]
