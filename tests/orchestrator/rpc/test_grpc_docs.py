"""The examples in docs/grpc.md."""

import json
import re

import pytest

from breeze.cli.launcher.programs import find_or_fetch
from tests.fakes.examples import examples, run
from tests.fakes.processes import CACHE
from tests.fakes.replies import DEFAULT_TEXT
from tests.fakes.rpc import Rpc


@pytest.fixture
def grpcurl():
    return find_or_fetch("grpcurl", CACHE)


async def test_grpcurl_streams_a_reply(client, grpcurl):
    (example,) = examples("grpc.md", "grpcurl")
    output = await run(example, {"127.0.0.1:50051": client.orchestrator.address}, grpcurl.parent)
    events = [json.loads(part)["event"] for part in re.findall(r"^{.*?^}", output, re.M | re.S)]
    assert "".join(event.get("text", "") for event in events) == DEFAULT_TEXT
    assert events[-1]["done"]["model"] == "phi4-mini:3.8b"


async def test_a_few_lines_of_python_stream_a_reply(client):
    (example,) = examples("grpc.md", "Python")
    assert await run(example, {"127.0.0.1:50051": client.orchestrator.address}) == DEFAULT_TEXT


async def test_the_channel_spreads_calls_and_retries_a_refused_one(stack):
    first, second = await stack.ollama(), await stack.ollama()
    small = await stack.orchestrator(first, max_concurrent_turns=1, max_queued_turns=0)
    addresses = {
        "10.0.0.1:50051": small.address,
        "10.0.0.2:50051": (await stack.orchestrator(second)).address,
    }
    (example,) = examples("grpc.md", "Several replicas")
    assert (await run(example, addresses)).splitlines() == [DEFAULT_TEXT] * 6
    assert first.seen("answer")
    assert second.seen("answer")

    gate = first.hold(1)
    async with Rpc(small) as rpc:
        filling = rpc.complete()
        await gate.reached()
        second.calls.clear()
        assert (await run(example, addresses)).splitlines() == [DEFAULT_TEXT] * 6
        assert len(second.seen("answer")) == 6
        filling.cancel()
