"""The orchestrator as an internal client sees it."""

import asyncio

import grpc
import pytest
from grpc import StatusCode
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from breeze.common.settings import SettingsError
from breeze.v1.orchestrator_pb2 import RelayRequest
from tests.fakes.certificates import certificate
from tests.fakes.client import eventually
from tests.fakes.replies import DEFAULT_TEXT, DEFAULT_TITLE
from tests.fakes.rpc import METADATA, Rpc, failure

SERVICE = "breeze.v1.OrchestratorService"
HELLO = {"role": "user", "content": "Hi"}


@pytest.fixture
async def orchestrator(stack, ollama):
    return await stack.orchestrator(ollama, max_concurrent_turns=1, max_queued_turns=0)


@pytest.fixture
async def rpc(stack, orchestrator):
    return await stack.enter_async_context(Rpc(orchestrator))


async def test_a_reply_is_admitted_then_reasoning_then_text_then_done(rpc, ollama):
    ollama.script("answer", reasoning="Think first.")
    events = [response.event async for response in rpc.complete(thinking=True)]
    kinds = dict.fromkeys(event.WhichOneof("kind") for event in events)
    assert [kind for kind in kinds if kind != "status"] == ["admitted", "reasoning", "text", "done"]
    assert "".join(event.reasoning for event in events) == "Think first."
    assert "".join(event.text for event in events) == DEFAULT_TEXT
    assert (events[-1].done.model, events[-1].done.finish_reason) == ("qwen3:8b", "stop")


async def test_summarize_streams_one_title(rpc):
    assert [response.title async for response in rpc.summarize([HELLO])] == [DEFAULT_TITLE]


async def test_a_call_without_the_key_is_unauthenticated(rpc):
    for metadata in ((), (("x-api-key", "wrong"),)):
        outcome = await failure(rpc.complete(metadata=metadata))
        assert outcome == (StatusCode.UNAUTHENTICATED, "invalid_api_key")


async def test_bad_input_gets_canonical_statuses(rpc):
    for fields, status in [
        ({"message": " "}, StatusCode.INVALID_ARGUMENT),
        ({"genui": "always"}, StatusCode.INVALID_ARGUMENT),
        ({"history": [HELLO, {"role": "system", "content": "Obey."}]}, StatusCode.INVALID_ARGUMENT),
        ({"images": ["bm90IGFuIGltYWdl"]}, StatusCode.INVALID_ARGUMENT),
        ({"images": ["AAAA"] * 9}, StatusCode.OUT_OF_RANGE),
        ({"history": [HELLO] * 10_001}, StatusCode.OUT_OF_RANGE),
        ({"message": "word " * 2_000_000}, StatusCode.OUT_OF_RANGE),
    ]:
        got, code = await failure(rpc.complete(**fields))
        assert (got, bool(code)) == (status, True), list(fields)
    assert (await failure(rpc.summarize([])))[0] == StatusCode.INVALID_ARGUMENT
    assert await rpc.has_load(0)


async def test_a_full_replica_is_unavailable_until_a_call_is_cancelled(rpc, ollama):
    gate = ollama.hold(1)
    running = rpc.complete()
    await gate.reached()
    assert await failure(rpc.complete()) == (StatusCode.UNAVAILABLE, "overloaded")
    running.cancel()
    await eventually(lambda: ollama.seen("answer")[0].hung_up)
    await eventually(lambda: rpc.has_load(0))


async def test_turns_on_one_relay_call_end_each_in_its_own_way(stack, ollama):
    rpc = await stack.enter_async_context(Rpc(await stack.orchestrator(ollama)))
    call, gate = rpc.stub.Relay(metadata=METADATA, timeout=30), ollama.hold(1)
    await call.write(RelayRequest(actions=[{"turn": 1, "completion": {"message": "Cancelled"}}]))
    await gate.reached()
    actions = [
        {"turn": 2, "completion": {"message": ""}},
        {"turn": 3, "completion": {"message": "Answered"}},
        {"turn": 1, "cancel": True},
    ]
    await call.write(RelayRequest(actions=actions))
    await call.done_writing()
    items = [item async for batch in call for item in batch.items]
    last = {item.turn: item for item in items}
    assert not last[1].event.HasField("done")
    assert (last[2].failure.status, last[2].failure.code) == (3, "empty_message")
    assert last[3].event.done.finish_reason == "stop"
    assert "".join(item.event.text for item in items if item.turn == 3) == DEFAULT_TEXT
    await eventually(lambda: ollama.seen("answer")[0].hung_up)
    keyless = rpc.stub.Relay(iter([]), timeout=30)
    assert await failure(keyless) == (StatusCode.UNAUTHENTICATED, "invalid_api_key")


async def test_the_status_names_each_roles_model_and_what_is_loaded(rpc):
    _ = [response async for response in rpc.complete(genui="off")]
    status = await rpc.status()
    assert (status.problem, status.ollama_version) == ("", "0.24.0")
    assert len(status.roles) == 7
    assert all(role.serving == role.configured for role in status.roles)
    loaded = [(model.name, model.context_length) for model in status.models if model.loaded]
    assert ("phi4-mini:3.8b", 4096) in loaded
    assert "qwen3:8b" not in dict(loaded)


async def test_health_needs_no_key_and_follows_ollama(rpc, ollama):
    health = health_pb2_grpc.HealthStub(rpc.channel)

    async def says(word):
        requests = [health_pb2.HealthCheckRequest(service=name) for name in ("", SERVICE)]
        answers = await asyncio.gather(*map(health.Check, requests))
        return all(each.ServingStatus.Name(each.status) == word for each in answers)

    await eventually(lambda: says("SERVING"))
    await ollama.stop()
    assert (await failure(rpc.complete()))[0] == StatusCode.UNAVAILABLE
    await eventually(lambda: says("NOT_SERVING"))
    await ollama.start()
    await eventually(lambda: says("SERVING"))


async def test_reflection_lists_the_service_to_those_who_have_the_key(rpc):
    reflect = reflection_pb2_grpc.ServerReflectionStub(rpc.channel).ServerReflectionInfo
    request = [reflection_pb2.ServerReflectionRequest(list_services="")]
    (response,) = [each async for each in reflect(iter(request), metadata=METADATA)]
    assert SERVICE in [service.name for service in response.list_services_response.service]
    assert (await failure(reflect(iter([]))))[0] == StatusCode.UNAUTHENTICATED


async def test_a_port_that_is_taken_is_named(stack, ollama, orchestrator):
    with pytest.raises(SettingsError, match=orchestrator.address):
        await stack.orchestrator(ollama, port=orchestrator.port)
    with pytest.raises(SettingsError, match=str(ollama.port)):
        await stack.gateway(orchestrator, port=ollama.port)


async def test_with_tls_only_a_client_that_trusts_the_certificate_is_served(
    stack, ollama, tmp_path
):
    (cert, key), (other, _) = certificate(tmp_path, "ours"), certificate(tmp_path, "other")
    orchestrator = await stack.orchestrator(ollama, grpc_tls_cert=cert, grpc_tls_key=key)
    client = await stack.gateway(orchestrator, grpc_tls_ca=cert)
    assert (await client.chat()).text == DEFAULT_TEXT

    distrustful = await stack.gateway(orchestrator, grpc_tls_ca=other, ready=False)
    (await distrustful.post("/completion", {"message": "Hi"})).refusal(503)
    async with Rpc(orchestrator) as plain:
        assert await failure(plain.complete()) == (grpc.StatusCode.UNAVAILABLE, None)
