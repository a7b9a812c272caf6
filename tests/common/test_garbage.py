"""What a turn held is freed when it ends."""

import gc

import pytest
from uvicorn.protocols.http.httptools_impl import RequestResponseCycle

from breeze.common.parts import Tails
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
    before = {kind: held(kind) for kind in (Tails, RequestResponseCycle)}
    orchestrator = await stack.orchestrator(ollama)
    client = await stack.gateway(orchestrator)
    assert (await client.chat("word " * 30_000)).error["code"] == "context_overflow"
    (await client.post("/completion", {"message": "Hi", "genui": "maybe"})).refusal(422)
    ollama.hold(1)
    async with client.stream(genui="off") as stream:
        await stream.until(lambda stream: stream.text)
        assert held(Tails) > before[Tails]
    async with Rpc(orchestrator) as rpc:
        assert (await failure(rpc.complete("word " * 30_000)))[1] == "context_overflow"
        gate, call = ollama.hold(1), rpc.complete(genui="off")
        await gate.reached()
        call.cancel()
    await eventually(lambda: held(Tails) <= before[Tails])
    # An open connection keeps its last request.
    await eventually(lambda: held(RequestResponseCycle) <= before[RequestResponseCycle] + 1)
