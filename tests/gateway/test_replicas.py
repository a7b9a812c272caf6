"""Several orchestrators, each beside its own Ollama."""

import asyncio
from contextlib import AsyncExitStack
from types import SimpleNamespace

import pytest

from tests.fakes.client import eventually
from tests.fakes.ollama import DEFAULT_MODELS, Gate, Reply
from tests.fakes.pictures import PIXEL
from tests.fakes.ports import free_port
from tests.fakes.replies import default_reply
from tests.fakes.rpc import Rpc
from tests.fakes.site import OTHER_HOST

# An opening message has no prompt cache to return to, so it may go to any replica.
LATER_TURN = {"history": [{"role": "user", "content": "Hello"}], "genui": "off"}


async def replica(stack, name, models=DEFAULT_MODELS, **settings):
    """Its replies start with its name."""
    ollama = await stack.ollama(models)
    ollama.default = lambda call: (
        Reply(f"{name} has answered") if call.kind == "answer" else default_reply(call)
    )
    orchestrator = await stack.orchestrator(ollama, **settings)
    return SimpleNamespace(name=name, ollama=ollama, orchestrator=orchestrator)


async def who(client, *args, **fields):
    reply = await client.chat(*args, **LATER_TURN | fields)
    assert reply.done
    return reply.text.split()[0]


async def session_on(client, name):
    """A session that lives on this replica. It waits until the gateway sends work there."""
    numbers = iter(range(10_000))

    async def found():
        session = f"session-{next(numbers)}"
        return await who(client, session=session) == name and session

    return await eventually(found, 30)


async def gateway(stack, *replicas):
    client = await stack.gateway(*(each.orchestrator for each in replicas))
    for each in replicas:
        await session_on(client, each.name)
    return client


@pytest.fixture
async def pair(stack):
    a, b = await replica(stack, "a"), await replica(stack, "b")
    client = await gateway(stack, a, b)
    return SimpleNamespace(a=a, b=b, client=client, on_a=await session_on(client, "a"))


async def test_two_gateways_keep_each_conversation_on_the_same_replica(stack):
    replicas = [await replica(stack, name) for name in "abc"]
    first = await gateway(stack, *replicas)
    homes = {f"s{number}": await who(first, session=f"s{number}") for number in range(12)}
    assert len(set(homes.values())) > 1
    second = await stack.gateway(*(each.orchestrator for each in replicas[::-1]))
    # In an order in which taking the replicas by turns would not find the homes.
    for session in sorted(homes, key=homes.get):
        for client in (second, first):
            assert await who(client, session=session) == homes[session]


async def test_ready_does_not_wait_for_the_next_report_of_a_replica_that_died(
    stack, ollama, monkeypatch
):
    for name in ("STATUS_SECONDS", "LOOKUP_SECONDS"):
        monkeypatch.setattr(f"breeze.gateway.replicas.pool.{name}", 600)
    client = await stack.breeze(ollama, process=True)
    client.orchestrator.kill()

    async def refusal():
        return (await client.get("/ready")).json.get("code")

    assert await eventually(refusal) == "orchestrator_unavailable"


async def test_without_a_session_the_opening_message_names_the_conversation(pair):
    for number in range(12):
        opening = {"role": "user", "content": f"Question {number}"}
        home = await who(pair.client, opening["content"], history=[])
        history = [opening, {"role": "assistant", "content": "Yes"}]
        assert await who(pair.client, "And?", history=history) == home


async def test_a_conversation_spills_over_when_its_replica_is_much_busier(pair):
    pair.a.ollama.default = lambda _call: Reply("a is held", gates={1: Gate()})
    async with AsyncExitStack() as held:
        for _ in range(20):
            await held.enter_async_context(pair.client.stream(session=pair.on_a, **LATER_TURN))
        await eventually(lambda: any("capital" in c.prompt for c in pair.b.ollama.seen("answer")))
        assert await who(pair.client, session=pair.on_a) == "b"


async def test_a_turn_goes_only_where_its_model_is_installed(stack):
    small, full = await replica(stack, "a", DEFAULT_MODELS[:1]), await replica(stack, "b")
    client = await gateway(stack, small, full)
    session = await session_on(client, "a")
    assert await who(client, session=session, images=[PIXEL]) == "b"
    assert await who(client, session=session, thinking=True) == "b"


@pytest.mark.parametrize(
    "fault", [{"status": 500}, {"status": 503}, {"status": 404}, {"text": [], "finish": None}]
)
async def test_a_turn_that_fails_before_its_first_token_moves(pair, fault):
    pair.a.ollama.script("answer", **fault)
    assert await who(pair.client, "Moved", session=pair.on_a) == "b"
    assert pair.a.ollama.seen("answer")[-1].prompt.endswith("Moved")


@pytest.mark.parametrize("begun", [{"text": "a has"}, {"text": [], "reasoning": "a thinks"}])
async def test_a_turn_that_fails_after_its_first_token_is_not_replayed(pair, begun):
    pair.a.ollama.script("answer", **begun, reset=True)
    elsewhere = len(pair.b.ollama.seen("answer"))
    reply = await pair.client.chat(session=pair.on_a, **LATER_TURN, thinking=True)
    assert reply.error
    assert reply.text + reply.reasoning in ("a has", "a thinks")
    assert len(pair.b.ollama.seen("answer")) == elsewhere


async def test_a_replica_is_left_while_its_ollama_is_down_and_used_once_it_is_back(pair):
    await pair.a.ollama.stop()
    assert await who(pair.client, session=pair.on_a) == "b"
    await pair.a.ollama.start()
    assert await session_on(pair.client, "a")


async def test_a_title_moves_when_its_replica_has_no_ollama(pair):
    await pair.a.ollama.stop()
    body = {"history": [{"role": "user", "content": "Hi"}]}
    answer = await pair.client.post("/summarize", body, session=pair.on_a)
    assert answer.json == {"title": "Capital of France"}


async def test_a_turn_that_every_replica_fails_ends_in_one_error(pair):
    for each in (pair.a, pair.b):
        each.ollama.script("answer", status=500)
    assert (await pair.client.chat("Doomed", genui="off")).error
    for each in (pair.a, pair.b):
        assert sum("Doomed" in call.prompt for call in each.ollama.seen("answer")) == 1


async def test_a_third_replica_gets_work_once_it_starts(stack):
    a, b = await replica(stack, "a"), await replica(stack, "b")
    port = free_port()
    later = SimpleNamespace(address=f"127.0.0.1:{port}")
    client = await stack.gateway(a.orchestrator, b.orchestrator, later)
    assert await who(client) in "ab"
    await replica(stack, "c", port=port)
    assert await session_on(client, "c")


async def test_a_name_is_looked_up_again_and_stands_for_all_its_addresses(stack, monkeypatch):
    loop, addresses = asyncio.get_running_loop(), ["127.0.0.1"]
    system_lookup = loop.getaddrinfo

    async def lookup(host, *args, **options):
        hosts = addresses if host == "orchestrators.test" else [host]
        return [found for each in hosts for found in await system_lookup(each, *args, **options)]

    monkeypatch.setattr(loop, "getaddrinfo", lookup)
    monkeypatch.setattr("breeze.gateway.replicas.pool.LOOKUP_SECONDS", 1)
    a = await replica(stack, "a", shutdown_grace_seconds=60)
    port = a.orchestrator.port
    host = f"[{OTHER_HOST}]" if ":" in OTHER_HOST else OTHER_HOST
    await replica(stack, "b", orchestrator_listen=f"{host}:{port}")
    client = await stack.gateway(SimpleNamespace(address=f"orchestrators.test:{port}"))
    gate = a.ollama.hold(1, "a finishes this")
    async with client.stream(genui="off") as running:
        await gate.reached()
        addresses[:] = [OTHER_HOST]
        assert await session_on(client, "b")
        gate.open()
        assert (await running.finish()).done
    assert {await who(client, session=f"later-{number}") for number in range(6)} == {"b"}


async def test_a_request_outlives_the_dead_replica_that_it_waits_for(stack, ollama, monkeypatch):
    loop, addresses = asyncio.get_running_loop(), [OTHER_HOST]
    system_lookup = loop.getaddrinfo

    async def lookup(host, *args, **options):
        host = addresses[0] if host == "orchestrators.test" else host
        return await system_lookup(host, *args, **options)

    monkeypatch.setattr(loop, "getaddrinfo", lookup)
    monkeypatch.setattr("breeze.gateway.replicas.pool.LOOKUP_SECONDS", 1)
    port = (await stack.orchestrator(ollama)).port
    client = await stack.gateway(SimpleNamespace(address=f"orchestrators.test:{port}"), ready=False)
    addresses[:] = ["127.0.0.1"]
    statuses = set()

    async def is_answered():
        statuses.add((await client.post("/completion", {"message": "Hi"})).status)
        return 200 in statuses

    await eventually(is_answered)
    assert statuses <= {200, 503}


async def test_a_replica_that_is_told_to_stop_finishes_its_replies_and_takes_no_more(stack):
    a = await replica(stack, "a", shutdown_grace_seconds=60)
    client = await gateway(stack, a, await replica(stack, "b"))
    session = await session_on(client, "a")
    gate = a.ollama.hold(1, "a finishes this")
    async with client.stream(session=session, **LATER_TURN) as running:
        await gate.reached()
        stopping = asyncio.create_task(a.orchestrator.stop())
        await session_on(client, "b")
        assert await who(client, session=session) == "b"
        assert not stopping.done()
        gate.open()
        assert (await running.finish()).done
    assert running.text == "a finishes this"
    await stopping


async def test_a_reply_that_outlasts_the_grace_period_ends_in_error(stack, ollama):
    client = await stack.breeze(ollama, shutdown_grace_seconds=0.05)
    ollama.hold(1)
    async with client.stream() as stream:
        await stream.until(lambda stream: stream.text)
        await client.orchestrator.stop()
        assert (await stream.finish()).error


async def test_a_gateway_that_is_told_to_stop_finishes_its_replies(stack, ollama):
    client = await stack.gateway(await stack.orchestrator(ollama), shutdown_grace_seconds=60)
    gate = ollama.hold(1)

    async def refuses():
        return not await client.is_ready()

    async with client.stream() as stream:
        await gate.reached()
        client.service.terminate()
        await eventually(refuses)
        gate.open()
        assert (await stream.finish()).done


async def test_a_rolling_restart_fails_no_turn_and_a_kill_only_those_it_streamed(stack):
    settings = {"shutdown_grace_seconds": 60, "max_concurrent_turns": 2}
    a, b = (
        await replica(stack, "a", process=True, **settings),
        await replica(stack, "b", **settings),
    )
    for each in (a, b):
        reply = Reply(f"{each.name} one two three", seconds_per_token=0.03)
        each.ollama.default = lambda _call, reply=reply: reply
    client = await gateway(stack, a, b)
    replies, enough = [], asyncio.Event()

    async def user(name):
        while not enough.is_set():
            replies.append(await client.chat(session=f"{name}-{len(replies)}", genui="off"))

    async with asyncio.TaskGroup() as users:
        for name in range(6):
            users.create_task(user(name))
        for each in (a, b):
            await eventually(lambda each=each: each.ollama.open_calls)
            assert not await each.orchestrator.stop()
            await each.orchestrator.start()
            await eventually(lambda each=each: each.ollama.open_calls, 30)
        enough.set()
    assert {reply.text for reply in replies} == {"a one two three", "b one two three"}
    assert all(reply.done for reply in replies)

    session = await session_on(client, "a")
    async with Rpc(a.orchestrator) as rpc:
        await eventually(lambda: rpc.has_load(0))
    a.ollama.hold(1, "a was streaming")
    async with client.stream(session=session, **LATER_TURN) as streaming:
        await streaming.until(lambda stream: stream.text)
        gate = a.ollama.hold(0)
        async with client.stream(session=session, **LATER_TURN) as waiting:
            await gate.reached()
            a.orchestrator.kill()
            assert (await waiting.finish()).text == "b one two three"
        assert (await streaming.finish()).error
    assert (streaming.text, waiting.warnings) == ("a", [])


async def test_a_reply_that_outlasts_the_gateways_grace_period_ends_in_error(stack, ollama):
    orchestrator = await stack.orchestrator(ollama)
    client = await stack.gateway(orchestrator, process=True, shutdown_grace_seconds=1)
    ollama.hold(1)
    async with client.stream() as stream:
        await stream.until(lambda stream: stream.text)
        await client.service.stop()
        assert (await stream.finish()).error["code"] == "interrupted"
