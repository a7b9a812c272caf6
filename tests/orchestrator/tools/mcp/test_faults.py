"""No fault of a tool server fails or stalls a turn."""

import signal

import pytest

from tests.fakes.client import eventually
from tests.fakes.ports import free_port

BOTH = pytest.mark.parametrize("company", ["stdio", "http"], indirect=True)
ASK = "What does the customer Ada owe?"
WRITES = {"tools": ["create_ticket", "find_customer"]}


async def use(client, ollama, tool, **arguments):
    ollama.script("acquire", tool_calls=[(f"crm__{tool}", arguments)])
    ollama.script("acquire", "NONE")
    return await client.chat(ASK)


@pytest.mark.parametrize("where", ["command", "url"])
async def test_a_server_that_never_starts_is_reported(start, where):
    nowhere = {"command": "no-such-program", "url": f"http://127.0.0.1:{free_port()}/mcp"}
    client = await start({"command": "", where: nowhere[where]}, up=False)

    assert (await client.chat(ASK)).warnings == ["tool_unavailable"]
    assert (await client.chat("Why is the sky blue?")).warnings == []
    assert (await client.tool_server()).problem


@BOTH
async def test_a_server_that_was_restarted_serves_the_next_turn(start, ollama, company):
    client = await start()
    if company.process:
        company.process.kill()
        reply = await use(client, ollama, "find_customer", name="Ada")
        assert reply.warnings == ["tool_unavailable"]
        assert "was not run" in ollama.seen("answer")[0].prompt
        assert (await client.tool_server()).problem
        await company.process.start()
    else:
        company.signal()

    reply = await use(client, ollama, "find_customer", name="Ada")

    assert (reply.warnings, len(company.seen("started"))) == ([], 2)
    assert not (await client.tool_server()).problem


@BOTH
async def test_a_slow_tool_is_cancelled_at_its_deadline(start, ollama, company):
    client = await start(tool_timeout_seconds=2)

    reply = await use(client, ollama, "forecast", seconds=600)

    assert (reply.warnings, reply.done["tools"][0]["ok"]) == (["tool_timeout"], False)
    await company.saw("cancelled")


@pytest.mark.parametrize("company", ["http"], indirect=True)
async def test_a_frozen_server_is_given_up_on(start, ollama, company):
    client = await start(tool_timeout_seconds=1)
    company.signal(signal.SIGSTOP)

    reply = await use(client, ollama, "find_customer", name="Ada")

    async def problem():
        return (await client.tool_server()).problem

    assert reply.warnings == ["tool_unavailable"]
    assert await eventually(problem) == "it does not answer"


@BOTH
async def test_a_running_tool_holds_no_slot_and_stops_with_its_turn(start, ollama, company):
    client = await start(max_concurrent_turns=1)
    ollama.script("acquire", tool_calls=[("crm__forecast", {"seconds": 600})])

    async with client.stream(ASK, user="ada"):
        await company.saw("forecast")
        other = await client.chat("Why is the sky blue?", user="bo")
        assert (other.done["finish_reason"], company.seen("cancelled")) == ("stop", [])

    await company.saw("cancelled")


@BOTH
async def test_megabytes_are_cut(start, ollama):
    client = await start()

    reply = await use(client, ollama, "export", megabytes=5)

    assert (reply.warnings, reply.done["tools"][0]["ok"]) == (["tool_result_cut"], True)
    (answer,) = ollama.seen("answer")
    assert "The ledger begins." in answer.prompt
    assert all(call.prompt_tokens < 4096 for call in (answer, *ollama.seen("acquire")))


async def test_a_tool_that_has_gone_or_begun_to_write_is_not_run(start, ollama, company):
    client = await start()
    (company.folder / "changed").touch()
    stale = [("crm__find_customer", {"name": "Ada"}), ("crm__balance", {"customer": 4711})]
    ollama.script("acquire", tool_calls=stale)

    reply = await client.chat(ASK)

    assert set(reply.warnings) == {"tool_unavailable"}
    assert company.seen("find_customer") == company.seen("balance") == []
    assert (await use(client, ollama, "holidays")).done["tools"][0]["ok"]


@BOTH
async def test_a_write_whose_server_dies_is_not_sent_again(start, ollama, company):
    client = await start(WRITES)

    reply = await use(client, ollama, "create_ticket", title="Printer", crash=True)

    assert len(company.seen("create_ticket")) == 1
    assert "may or may not have done its work" in reply.done["warnings"][0]["message"]


@pytest.mark.parametrize("company", ["http"], indirect=True)
@pytest.mark.parametrize("stored", [False, True])
async def test_a_failover_does_not_write_again(stack, company, mongod, stored):
    store = {"store_target": (await stack.store(mongod.uri())).address}
    settings = await company.settings(**WRITES) | store
    ollamas = [await stack.ollama(), await stack.ollama()]
    replicas = [await stack.orchestrator(each, process=True, **settings) for each in ollamas]
    client = await stack.gateway(*replicas, **store)
    options = {}
    if stored:
        account = {"name": "Ada", "email": "ada@example.com", "password": "correct-horse-9"}
        user = (await client.post("/users", account)).json["id"]
        chat = (await client.post("/conversations", {}, user=user)).json["id"]
        options = {"user": user, "path": f"/conversations/{chat}/turns"}
    for each in ollamas:
        each.script("acquire", tool_calls=[("crm__create_ticket", {"title": "A", "seconds": 600})])

    async with client.stream("Open a ticket for the printer", **options) as reply:
        await company.saw("create_ticket")
        replicas[bool(ollamas[1].seen("acquire"))].kill()
        await reply.finish()

    assert reply.warnings == ["tool_not_repeated"]
    assert len(company.seen("create_ticket")) == 1
