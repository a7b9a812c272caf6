"""What a turn held is freed when it ends."""

import gc

import pytest

from breeze.common.parts import Tails
from tests.fakes.client import eventually
from tests.fakes.rpc import Rpc, failure


def requests_held():
    return sum(type(each) is Tails for each in gc.get_objects())


@pytest.fixture
def no_collections():
    gc.collect()
    gc.disable()
    yield
    gc.enable()


@pytest.mark.usefixtures("no_collections")
async def test_turns_that_fail_or_are_abandoned_need_no_collection(stack, ollama):
    orchestrator, before = await stack.orchestrator(ollama), requests_held()
    client = await stack.gateway(orchestrator)
    assert (await client.chat("word " * 30_000)).error["code"] == "context_overflow"
    (await client.post("/completion", {"message": "Hi", "genui": "maybe"})).refusal(422)
    ollama.hold(1)
    async with client.stream(genui="off") as stream:
        await stream.until(lambda stream: stream.text)
        assert requests_held() > before
    async with Rpc(orchestrator) as rpc:
        assert (await failure(rpc.complete("word " * 30_000)))[1] == "context_overflow"
        gate, call = ollama.hold(1), rpc.complete(genui="off")
        await gate.reached()
        call.cancel()
    await eventually(lambda: requests_held() <= before)
