"""Admission, as callers see it."""

import asyncio
from contextlib import AsyncExitStack

import grpc

from tests.fakes.client import eventually
from tests.fakes.replies import Gate
from tests.fakes.rpc import Rpc


async def test_past_the_running_and_the_waiting_a_turn_gets_a_503(stack, ollama):
    client = await stack.breeze(ollama, max_concurrent_turns=2, max_queued_turns=1)
    gates = [ollama.hold(1), ollama.hold(1)]
    async with client.stream() as first, client.stream() as second, client.stream() as third:
        await third.until(lambda stream: "queued" in stream.statuses)
        refusal = (await client.post("/completion", {"message": "Hi"})).refusal(503)
        assert refusal["code"] == "overloaded"
        for gate in gates:
            await gate.reached()
        assert len(ollama.seen("answer")) == 2
        for gate in gates:
            gate.open()
        for stream in (first, second, third):
            assert (await stream.finish()).done
    assert (await client.chat()).done


async def order_of_service(stack, ollama, turns):
    """Queues (message, fields) pairs behind a held turn of ada's, then lets them all run."""
    client = await stack.breeze(ollama, max_concurrent_turns=1)
    gate = ollama.hold(1)
    async with AsyncExitStack() as held:
        await held.enter_async_context(client.stream("held", user="ada", genui="off"))
        await gate.reached()
        streams = [
            await held.enter_async_context(client.stream(message, genui="off", **fields))
            for message, fields in turns
        ]
        gate.open()
        for stream in streams:
            assert (await stream.finish()).done
    return [call.prompt.split()[-1] for call in ollama.seen("answer")[1:]]


async def test_one_users_many_turns_do_not_keep_another_waiting(stack, ollama):
    turns = [(f"ada{number}", {"user": "ada"}) for number in range(4)] + [("bo", {"user": "bo"})]
    order = await order_of_service(stack, ollama, turns)
    assert order.index("bo") <= 1
    assert [name for name in order if name != "bo"] == ["ada0", "ada1", "ada2", "ada3"]


async def test_work_for_the_loaded_model_goes_first(stack):
    ollama = await stack.ollama(max_loaded=1)
    turns = [
        ("think1", {"user": "bo", "thinking": True}),
        ("plain1", {"user": "cy"}),
        ("think2", {"user": "di", "thinking": True}),
        ("plain2", {"user": "ed"}),
    ]
    order = await order_of_service(stack, ollama, turns)
    assert order == ["plain1", "plain2", "think1", "think2"]


async def test_a_chat_goes_before_a_title_that_came_first(stack, ollama):
    client = await stack.breeze(ollama, max_concurrent_turns=1)
    rpc = await stack.enter_async_context(Rpc(client.orchestrator))
    gate = ollama.hold(1)
    async with client.stream(user="ada", genui="off"):
        await gate.reached()
        body = {"history": [{"role": "user", "content": "Hi"}]}
        title = asyncio.create_task(client.post("/summarize", body, user="bo"))
        await eventually(lambda: rpc.has_load(1, queued=1))
        async with client.stream(user="cy", genui="off"):
            gate.open()
            assert (await title).status == 200
    kinds = [call.kind for call in ollama.calls if "messages" in call.body]
    assert kinds == ["answer", "answer", "title"]


async def test_a_stored_turn_that_waits_for_the_store_holds_a_place_but_no_slot(stack, ollama):
    begun, gate = Gate(), ollama.hold(1)

    async def begin(_, context):
        await begun.pass_through()
        await context.abort(grpc.StatusCode.UNAVAILABLE)

    slow = grpc.aio.server()
    methods = {"BeginTurn": grpc.unary_unary_rpc_method_handler(begin)}
    slow.add_registered_method_handlers("breeze.v1.TurnService", methods)
    store = f"127.0.0.1:{slow.add_insecure_port('127.0.0.1:0')}"
    await slow.start()
    stack.push_async_callback(slow.stop, None)
    limits = {"max_concurrent_turns": 1, "max_queued_turns": 1}
    client = await stack.breeze(ollama, store_target=store, **limits)
    stored = asyncio.create_task(client.post("/conversations/c/turns", {"message": "Hi"}, user="u"))
    await begun.reached()

    async with client.stream() as stream:
        await stream.until(lambda stream: stream.text or "queued" in stream.statuses)
        assert "queued" not in stream.statuses
        refused = await client.post("/completion", {"message": "Hi"})
        assert refused.refusal(503)["code"] == "overloaded"
        begun.open()
        assert (await stored).refusal(503)["code"] == "store_unavailable"
        async with client.stream() as waiting:
            gate.open()
            assert (await waiting.finish()).done
