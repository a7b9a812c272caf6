import asyncio

import pytest

from tests.fakes.client import KEY

HELLO = {"message": "Hi", "history": [{"role": "user", "content": "Hi"}]}


async def test_the_public_routes_need_no_key(client):
    client.key = None
    assert (await client.get("/")).json == {"status": "ok", "message": "Breeze Chat API is running"}
    assert (await client.get("/health")).json == {"status": "ok"}
    assert (await client.get("/ready")).status == 200
    assert (await client.get("/openapi.json")).json["openapi"].startswith("3.")


async def test_a_missing_or_wrong_key_is_refused_before_any_model_call(client, ollama):
    for client.key in (None, "wrong", KEY[:-1], KEY + "0", KEY.upper(), "ключ"):
        for route in ("POST /completion", "POST /summarize", "GET /metrics"):
            answer = await client.request(*route.split(), json=HELLO)
            assert answer.refusal(401)["code"] == "invalid_api_key"
    assert not ollama.seen("answer") + ollama.seen("title")


async def test_every_key_of_a_rotation_is_accepted(stack, ollama):
    orchestrator = await stack.orchestrator(ollama, api_key="old, new")
    client = await stack.gateway(orchestrator, api_key="new,old")
    for client.key in ("old", "new"):
        assert (await client.chat()).done
    client.key = "new,old"
    (await client.post("/completion", HELLO)).refusal(401)


async def test_metrics_take_the_key_as_a_bearer_token_too(client):
    assert (await client.get("/metrics")).status == 200
    client.key = None
    assert (await client.get("/metrics", headers={"Authorization": f"Bearer {KEY}"})).status == 200
    (await client.get("/metrics", headers={"Authorization": "Bearer wrong"})).refusal(401)


@pytest.mark.parametrize(("key", "length", "status"), [("wrong", 1000, 401), (KEY, 2**26 + 1, 413)])
async def test_a_refusal_does_not_wait_for_the_body(client, key, length, status):
    reader, writer = await asyncio.open_connection("127.0.0.1", client.service.port)
    head = f"POST /completion HTTP/1.1\r\nHost: x\r\nX-API-Key: {key}\r\nContent-Length: {length}"
    writer.write(f"{head}\r\n\r\n".encode())
    line = await asyncio.wait_for(reader.readline(), 20)
    writer.close()
    await writer.wait_closed()
    assert int(line.split()[1]) == status


async def test_services_with_different_keys_do_not_blame_the_caller(stack, ollama):
    orchestrator = await stack.orchestrator(ollama, api_key="another")
    client = await stack.gateway(orchestrator, ready=False)
    refusal = (await client.post("/completion", HELLO)).refusal(503)
    assert "API_KEY" in refusal["hint"]
