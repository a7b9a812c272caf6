"""A turn's fields, its versions and its replica, over HTTP."""

import base64

import pymongo
import pytest

from tests.fakes.client import eventually
from tests.fakes.ollama import DEFAULT_MODELS
from tests.fakes.pictures import PIXEL
from tests.fakes.replies import DEFAULT_TEXT, Gate, Model, Reply, default_reply
from tests.fakes.store import Account, add_user

SPECIAL = Model("special:latest")


@pytest.fixture(scope="module")
def uri(mongod):
    return mongod.uri()


@pytest.fixture
async def store(stack, uri):
    return await stack.store(uri)


@pytest.fixture
def sign_up(stack, store, uri):
    """An account with a conversation, before one replica for each model server."""

    async def sign_up(*servers, **settings):
        settings["store_target"] = store.address
        replicas = [await stack.orchestrator(server, **settings) for server in servers]
        client = await stack.gateway(*replicas, store_target=store.address)
        client.replicas = replicas
        with pymongo.MongoClient(uri) as database:
            account = Account(client, add_user(database.get_default_database()))
        await account.new_conversation(title="Named")
        return account

    return sign_up


async def named_server(stack, name, models=DEFAULT_MODELS):
    server = await stack.ollama(models)
    server.default = lambda call: Reply(name) if call.kind == "answer" else default_reply(call)
    return server


async def test_the_fields_of_a_turn_reach_the_model(client, ollama):
    ollama.script("answer", "{}", cached_tokens=0)
    form = {"type": "json_object"}
    fields = {"temperature": 0, "max_tokens": 9, "response_format": form}
    reply = await client.chat(model=" Qwen2.5:7B", system="Rhyme.", timezone="Asia/Tokyo", **fields)
    (call,) = ollama.seen("answer")
    assert call.body.items() >= (fields | {"model": "qwen2.5:7b"}).items()
    assert "Rhyme." in call.prompt
    assert reply.done["usage"]["cached_tokens"] == 0


async def test_wrong_fields_are_named(client):
    for name, value in (
        ("web_search", "sometimes"),
        ("max_tokens", 2**31),
        ("max_tokens", 0),
        ("temperature", "hot"),
        ("response_format", "json"),
        ("timezone", "Mars/Olympus"),
        ("files", "one"),
    ):
        answer = await client.post("/completion", {"message": "Hi", name: value})
        assert name in answer.refusal(422)["error"]
    answer = await client.post("/completion", {"message": "Hi", "model": "gpt-4o"})
    assert answer.refusal(422)["code"] == "unknown_model"


async def test_a_regeneration_reuses_only_what_the_request_leaves_out(sign_up, ollama):
    account = await sign_up(ollama)

    async def regenerate(**fields):
        assert (await account.chat(None, fromId=(await account.messages())[1]["id"], **fields)).done
        return (await account.messages())[1].get("switches", {})

    given = {"webSearch": "always", "temperature": 0.5, "thinking": True}
    await account.chat(**given)
    assert (await regenerate()).items() >= given.items()
    switches = await regenerate(web_search="auto", thinking=False)
    assert (switches.get("webSearch"), switches["temperature"]) == (None, 0.5)
    assert ollama.seen("answer")[-1].body["model"] == "phi4-mini:3.8b"


async def test_an_edit_keeps_its_images_unless_it_gives_a_list(sign_up, ollama):
    account = await sign_up(ollama)
    await account.chat(images=[PIXEL])
    for fields, images in (({}, [PIXEL]), ({"images": []}, None)):
        await account.chat("Other", fromId=(await account.messages())[0]["id"], **fields)
        question, _ = await account.messages()
        assert question.get("images") == images
    shown = await account.json("POST", f"/messages/{question['versions'][0]}/show")
    assert [message["content"] for message in shown] == ["Hi", DEFAULT_TEXT]
    assert shown == await account.messages()


async def test_messages_are_paged_from_the_end_and_images_fetched_apart(sign_up):
    account = await sign_up()
    page = "data:text/html;base64," + base64.b64encode(b"<script>1</script>").decode()
    images = [PIXEL, f"data:image/png;base64,{PIXEL}", page, "https://example.org/a.png"]
    first = await account.append("0", images=images)
    for number in range(1, 5):
        await account.append(str(number))
    pages, path = [], "/messages?from=end&limit=2&images=count"
    while path:
        answer = await account.request("GET", path)
        pages.append([message["content"] for message in answer.json])
        path = answer.headers.get("Link", "").partition(">")[0][1:]
    assert pages == [["3", "4"], ["1", "2"], ["0"]]
    assert (answer.json[0]["imageCount"], "images" in answer.json[0]) == (4, False)
    route = f"/messages/{first['id']}/images"
    got = [await account.request("GET", f"{route}/{index}") for index in (0, 1, 2, 3, 4, -1)]
    kinds = ["image/png", "image/png", "application/octet-stream", "text/uri-list"]
    assert [answer.headers["Content-Type"] for answer in got[:4]] == kinds
    assert got[0].text == base64.b64decode(PIXEL).decode(errors="replace")
    assert [answer.status for answer in got[4:]] == [404, 404]


async def test_search_is_paged(sign_up):
    account = await sign_up()
    for number in range(3):
        await account.append(f"needle {number}")
    first = await account.request("GET", "/conversations/search?q=needle&limit=2")
    second = await account.request("GET", first.headers["Link"].partition(">")[0][1:])
    found = [match["snippet"] for page in (first, second) for match in page.json["messages"]]
    assert found == ["needle 2", "needle 1", "needle 0"]
    assert "Link" not in second.headers


async def test_a_conversation_keeps_instructions(sign_up, ollama):
    account = await sign_up(ollama)
    assert (await account.json("PATCH", "", {"instructions": "Rhyme."}))["instructions"] == "Rhyme."
    await account.chat()
    assert "Rhyme." in ollama.seen("answer")[0].prompt


async def test_ready_tells_whether_the_store_works(sign_up, ollama, store):
    client = (await sign_up(ollama)).client

    async def says(state):
        return (await client.get("/ready")).json == {"status": "ok", "store": state}

    await eventually(lambda: says("ok"))
    await store.stop()
    await eventually(lambda: says("unavailable"))


async def test_a_named_model_is_listed_and_finds_the_replica_that_has_it(stack, sign_up):
    a = await named_server(stack, "a")
    b = await named_server(stack, "b", [*DEFAULT_MODELS, SPECIAL])
    account = await sign_up(a, b)

    async def listed():
        models = {model["name"]: model for model in (await account.client.get("/models")).json}
        return SPECIAL.name in models and models

    models = await eventually(listed)
    assert len(models) == 5
    assert "vision" in models["qwen3-vl:8b-instruct"]["capabilities"]
    assert "default" in models["phi4-mini:3.8b"]["roles"]
    for number in range(4):
        assert (await account.client.chat(f"Hi {number}", model="special")).text == "b"
    # The gateway cannot know that a regeneration will reuse the model.
    await account.chat(model="special")
    reply_id = (await account.messages())[1]["id"]
    await account.chat(model="phi4-mini:3.8b", thinking=False)
    b.script("answer", status=503)
    assert (await account.chat()).text == "a"
    assert (await account.chat(None, fromId=reply_id)).text == "b"

    await account.client.replicas[1].stop()
    answer = await account.client.post("/completion", {"message": "Hi", "model": "special"})
    answer.refusal(503)


async def test_a_turn_goes_to_the_replica_that_was_prepared_for_it(stack, sign_up):
    servers = {name: await named_server(stack, name) for name in "ab"}
    account = await sign_up(*servers.values())

    def readers(text):
        calls = {name: server.seen("read_ahead") for name, server in servers.items()}
        return [name for name in servers if any(text in call.prompt for call in calls[name])]

    for number in range(3):
        await account.new_conversation(title="Named")
        await account.append(f"Topic {number}")
        await account.append("Noted.", "assistant")
        await account.json("POST", "/prepare", {"thinking": False}, 202)
        (prepared,) = await eventually(lambda number=number: readers(f"Topic {number}"))
        assert (await account.chat()).text == prepared


async def test_prepare_needs_the_users_conversation_and_no_replica(sign_up):
    account = await sign_up()
    await account.json("POST", "/prepare", None, 202)
    await account.json("POST", f"/conversations/{'0' * 24}/prepare", None, 404)


async def test_a_retry_follows_its_running_turn_while_every_replica_is_full(stack, sign_up):
    servers = [await stack.ollama() for _ in "ab"]
    account = await sign_up(*servers, max_concurrent_turns=1, max_queued_turns=0)
    gate, key = Gate(), {"Idempotency-Key": "once"}
    for server in servers:
        server.script("answer", gates={0: gate})
    async with account.turn(headers=key, genui="off") as first, account.client.stream(genui="off"):
        await eventually(lambda: all(server.seen("answer") for server in servers))
        (await account.client.post("/completion", {"message": "Hi"}, user="bo")).refusal(503)
        async with account.turn(headers=key, genui="off") as retry:
            gate.open()
            assert (await retry.finish()).text == (await first.finish()).text == DEFAULT_TEXT
    assert [len(server.seen("answer")) for server in servers] == [1, 1]
