"""No client holds the gateway's memory or its connections for long, or keeps others out."""

import asyncio
import json

import pytest

from breeze.common.limits import MAX_BODY_BYTES
from breeze.common.workers.pool import WorkerPool
from breeze.gateway.budget import Budget
from breeze.store.rpc.conversations import ConversationService
from tests.fakes.client import KEY, eventually
from tests.fakes.pictures import PIXEL
from tests.fakes.replies import DEFAULT_TEXT, Gate
from tests.fakes.store import Account

LARGE = [{"role": "user", "content": "word " * 1000}] * 100


@pytest.fixture
def budgets(monkeypatch):
    """Of the gateways that start after it."""
    made, make = [], Budget.__init__
    monkeypatch.setattr(Budget, "__init__", lambda self: make(self) or made.append(self))
    return made


async def connect(stack, client, sent):
    reader, writer = await asyncio.open_connection("127.0.0.1", client.service.port, limit=1024)
    stack.callback(lambda: writer.transport.abort())
    writer.write(sent.encode())
    return reader, writer


def head(route, user="ada", length=0, key=KEY):
    named = f"X-API-Key: {key}\r\nX-User-Id: {user}\r\nContent-Length: {length}"
    return f"{route} HTTP/1.1\r\nHost: x\r\n{named}\r\n\r\n"


async def until_closed(reader):
    try:
        return await asyncio.wait_for(reader.read(), 20)
    except ConnectionResetError:
        return b""


async def test_one_users_stalled_uploads_hold_one_share(budgets, stack, client):
    stalled = head("POST /completion", length=MAX_BODY_BYTES - 2**20) + "{"
    uploads = [await connect(stack, client, stalled) for _ in range(34)]
    assert b" 503 " in await uploads[-1][0].readline()
    assert budgets[0].large.held == MAX_BODY_BYTES - 2**20
    assert (await client.chat(user="bo", history=LARGE)).text == DEFAULT_TEXT
    assert (await client.chat(user="ada")).text == DEFAULT_TEXT
    for _, writer in uploads:
        writer.close()
    await eventually(lambda: not budgets[0].large.held and not budgets[0].large.waiting)


async def test_a_turn_holds_what_is_left_of_its_body_until_its_first_token(budgets, client, ollama):
    first = Gate()
    ollama.script("answer", gates={0: first, 1: Gate()})
    async with client.stream(history=LARGE * 20, genui="off") as stream:
        await first.reached()
        assert 3 * 2**20 < budgets[0].large.held < 5 * 2**20
        assert not budgets[0].parsed.held
        first.open()
        await stream.until(lambda stream: stream.text)
        assert not budgets[0].large.held


async def test_a_turn_needs_a_place_before_its_images_are_decoded(stack, ollama):
    client = await stack.breeze(ollama, max_concurrent_turns=1, max_queued_turns=0)
    damaged, gate = {"message": "Hi", "images": ["AAAA"]}, ollama.hold(1)
    async with client.stream() as running:
        await gate.reached()
        assert (await client.post("/completion", damaged)).refusal(503)["code"] == "overloaded"
        gate.open()
        await running.finish()
    assert (await client.post("/completion", damaged)).refusal(422)["code"] == "invalid_image"


async def test_a_killed_decoder_is_not_blamed_on_the_image(client, monkeypatch):
    def take_and_kill(pool, take=WorkerPool._take):
        (child := take(pool)).kill()
        return child

    with monkeypatch.context() as patch:
        patch.setattr(WorkerPool, "_take", take_and_kill)
        refused = await client.post("/completion", {"message": "Hi", "images": [PIXEL]})
    assert refused.refusal(503)["code"] == "decoder_unavailable"
    assert (await client.chat(images=[PIXEL])).done


async def test_a_body_that_stalls_or_drips_is_refused(stack, client, monkeypatch):
    monkeypatch.setattr("breeze.gateway.http.bodies.LATE_SECONDS", 0.2)
    stalled, _ = await connect(stack, client, head("POST /completion", length=10_000))
    dripping, writer = await connect(stack, client, head("POST /completion", length=10_000))
    answer = asyncio.create_task(dripping.readline())
    await eventually(lambda: answer.done() or writer.write(b" "))
    assert b" 408 " in answer.result()
    assert b"request_timeout" in await until_closed(stalled)


@pytest.mark.parametrize(
    "sent",
    [
        "GET / HTTP/1.1\r\nX-Long: " + "a" * 2**20,
        "GET / HTTP/1.1\r\n" + "X-Short: a\r\n" * 6000 + "\r\n",
        "GET /" + "a" * 70_000,
    ],
    ids=["one", "many", "path"],
)
async def test_too_much_in_the_headers_is_431(stack, client, sent):
    reader, _ = await connect(stack, client, sent)
    status, _, body = (await until_closed(reader)).partition(b"\r\n\r\n")
    assert (status.split()[1], json.loads(body)["code"]) == (b"431", "headers_too_large")


async def test_the_limit_on_headers_is_for_each_request_of_a_connection(stack, client):
    request = "GET /health HTTP/1.1\r\nCookie: " + "a" * 40_000 + "\r\n\r\n"
    reader, _ = await connect(stack, client, request * 5)
    for _ in range(5):
        assert b" 200 " in await reader.readuntil(b'"ok"}')


async def test_endless_trailers_end_the_connection(stack, client):
    chunked = "POST /completion HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nX-Long: "
    reader, _ = await connect(stack, client, chunked + "a" * 2**20)
    assert b" 200 " not in await until_closed(reader)


async def test_a_connection_that_never_completes_a_request_is_closed(stack, client, monkeypatch):
    monkeypatch.setattr("breeze.gateway.http.connection.HEADER_SECONDS", 0.2)
    monkeypatch.setattr("breeze.gateway.http.connection.IDLE_SECONDS", 0.2)
    half = "GET /health HTTP/1.1\r\nHost"
    for sent in ("", half, head("GET /health") + half):
        await until_closed((await connect(stack, client, sent))[0])
    reader, writer = await connect(stack, client, head("POST /completion", length=99, key="wrong"))
    assert b" 401 " in await reader.readline()
    writer.write(b"{")
    await until_closed(reader)


async def test_unread_exports_take_one_share_and_are_dropped(budgets, stack, mongod, monkeypatch):
    client = await stack.gateway(store_target=(await stack.store(mongod.uri())).address)
    users = [
        (await client.post("/users", {"name": name, "email": email, "password": "12345678"})).json
        for name, email in (("Ada", "ada@example.com"), ("Bo", "bo@example.com"))
    ]
    ada, bo = (Account(client, user["id"]) for user in users)
    await ada.new_conversation()
    await ada.append("x" * 10_000_000)
    downloads = budgets[0].downloads
    export = head("GET /users/me/export", users[0]["id"])
    unread = [await connect(stack, client, export) for _ in range(4)]
    await eventually(lambda: downloads.held == 4)
    for _ in range(2):
        await connect(stack, client, export)
    await eventually(lambda: (downloads.held, len(downloads.waiting)) == (4, 2))
    assert await bo.json("GET", "/conversations") == []
    monkeypatch.setattr("breeze.gateway.http.connection.UNREAD_SECONDS", 0.2)
    for _, writer in unread:
        writer.transport.abort()
    await eventually(lambda: not downloads.held and not downloads.waiting)


async def test_a_call_to_the_store_ends_when_its_caller_has_gone(stack, mongod, monkeypatch):
    began, ended = asyncio.Event(), asyncio.Event()

    async def slow_search(*_):
        began.set()
        try:
            await asyncio.Event().wait()
        finally:
            ended.set()

    monkeypatch.setattr(ConversationService, "Search", slow_search)
    client = await stack.gateway(store_target=(await stack.store(mongod.uri())).address)
    _, writer = await connect(stack, client, head("GET /conversations/search?q=a"))
    await asyncio.wait_for(began.wait(), 20)
    writer.close()
    await asyncio.wait_for(ended.wait(), 20)


async def test_a_huge_bodys_room_stays_taken_for_a_rest(budgets, stack, ollama, monkeypatch):
    monkeypatch.setattr("breeze.gateway.budget.HUGE_BYTES", 400_000)
    monkeypatch.setattr("breeze.gateway.budget.REST_SECONDS", 3600)
    client = await stack.breeze(ollama)
    for size in (300_000, 500_000):
        assert (await client.post("/completion", {"thinking": "x" * size})).status == 422
    assert 500_000 < budgets[0].large.held < 501_000
