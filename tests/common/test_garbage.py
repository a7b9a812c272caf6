"""What a turn held is freed when it ends."""

import gc

import pytest
from uvicorn.protocols.http.httptools_impl import RequestResponseCycle

from breeze.gateway.http.operations import Call
from breeze.orchestrator.chat.question import Question
from tests.fakes.client import eventually
from tests.fakes.rpc import Rpc, failure


def held(kind):
    return sum(type(each) is kind for each in gc.get_objects())


@pytest.fixture
def no_collections():
    gc.collect()
    gc.disable()
    yield
    gc.enable()


@pytest.mark.usefixtures("no_collections")
async def test_turns_that_fail_or_are_abandoned_need_no_collection(stack, ollama):
    before = {kind: held(kind) for kind in (Question, Call, RequestResponseCycle)}
    orchestrator = await stack.orchestrator(ollama)
    client = await stack.gateway(orchestrator)
    assert (await client.chat("word " * 30_000)).error["code"] == "context_overflow"
    (await client.post("/completion", {"message": "Hi", "genui": "maybe"})).refusal(422)
    (await client.post("/completion", {"message": "x" * 2**20, "genui": 5})).refusal(422)
    ollama.script("answer", status=503)
    assert (await client.chat(genui="off")).error
    ollama.hold(1)
    async with client.stream(genui="off") as stream:
        await stream.until(lambda stream: stream.text)
        assert all(held(kind) > before[kind] for kind in (Question, Call))
    async with Rpc(orchestrator) as rpc:
        assert (await failure(rpc.complete("word " * 30_000)))[1] == "context_overflow"
        gate, call = ollama.hold(1), rpc.complete(genui="off")
        await gate.reached()
        call.cancel()
    await eventually(lambda: held(Call) <= before[Call])
    await eventually(lambda: held(Question) <= before[Question])
    # An open connection keeps its last request.
    await eventually(lambda: held(RequestResponseCycle) <= before[RequestResponseCycle] + 1)
