"""/openapi.json and the docs say what the gateway does."""

import json
import re

import jsonschema
import pytest

from breeze.gateway import app
from breeze.gateway.http.openapi import description
from tests.fakes.examples import examples, run
from tests.fakes.ollama import DEFAULT_MODELS
from tests.fakes.openapi import Checked, operations
from tests.fakes.pictures import PIXEL
from tests.fakes.processes import ROOT
from tests.fakes.replies import DEFAULT_TEXT, DEFAULT_TITLE, Model

ADA = {"name": "Ada", "email": "ada@example.com", "password": "correct horse"}
PAGES = ("http-api", "storage", "people", "files", "openai")
HISTORY = [{"role": "user", "content": "Hi"}]


@pytest.fixture
async def ollama(stack):
    return await stack.ollama([*DEFAULT_MODELS, Model("embed:latest", ("embedding",))])


@pytest.fixture
async def api(stack, ollama, mongod, searxng):
    store = {"store_target": (await stack.store(mongod.uri())).address}
    orchestrator = await stack.orchestrator(ollama, **store, **searxng.settings)
    client = await stack.gateway(orchestrator, **store, rate_limit_summarize="2/minute")
    return Checked(client, (await client.get("/openapi.json")).json)


def test_the_docs_have_exactly_the_routes_of_the_app():
    routes = {f"{each.method} {each.path}" for each in app.operations()}
    pages = "".join(page.read_text() for page in (ROOT / "docs").iterdir() if page.stem in PAGES)
    assert set(re.findall(r"`([A-Z]+ /[^`? ]*)", pages)) == routes


def test_its_schemas_are_well_formed_and_all_in_use():
    document = description(app.operations())
    for schema in document["components"]["schemas"].values():
        jsonschema.Draft202012Validator.check_schema(schema)
    used = re.findall(r"#/components/schemas/(\w+)", json.dumps(document))
    assert set(used) == document["components"]["schemas"].keys()
    names = [operation["operationId"] for operation in operations(document).values()]
    assert len(set(names)) == len(names)


async def test_exactly_the_routes_that_it_says_need_the_key_or_a_user(client):
    api = Checked(client, description(app.operations()))
    for route, operation in api.operations.items():
        await api(route, status=401 if operation["security"] else 200, headers={"X-API-Key": None})
        if any(p["name"] == "X-User-Id" and p["required"] for p in operation["parameters"]):
            assert "X-User-Id" in (await api(route, status=422)).json["error"]


async def test_every_route_answers_as_described(api, ollama):
    for path in ("/", "/health", "/ready", "/openapi.json", "/widgets/schema.json", "/metrics"):
        await api(f"GET {path}")
    api.user = (await api("POST /users", ADA)).json["id"]
    await api("POST /users/verify", {"email": ADA["email"], "password": ADA["password"]})
    await api("PATCH /users/me", {"name": "Ada L.", "email": None})
    await api("GET /users/me")

    question = {"message": "Any news today?", "thinking": True, "web_search": True, "genui": "auto"}
    for path in ("/completion", "/conversations/{id}/turns"):
        api.ids["id"] = (await api("POST /conversations", {"title": "Hi there"})).json["id"]
        ollama.script("answer", "Cut", finish=None)
        assert '"error"' in (await api(f"POST {path}", {"message": "Hi"})).text
        ollama.script("acquire", tool_calls=[("web_search", {"query": "greetings"})])
        ollama.script("answer", reasoning="Greet.", finish="length")
        turn = await api(f"POST {path}", question)
        done = json.loads(turn.text.splitlines()[-1])
        assert all([done["sources"], done["warnings"]])
    api.ids["messageId"] = turn.headers["X-Message-Id"]
    await api("POST /conversations/{id}/messages/{messageId}/show")
    await api("POST /conversations/{id}/prepare", {"thinking": True})
    await api("GET /models")
    await api("GET /v1/models")
    api.ids["model"] = "qwen3:8b"
    await api("GET /v1/models/{model}")
    for stream in (False, True):
        chat = {"model": "qwen3:8b", "messages": HISTORY, "stream": stream}
        await api("POST /v1/chat/completions", chat)
    await api("POST /v1/chat/completions", {"model": "qwen3:8b"}, status=400)
    await api("POST /v1/embeddings", {"model": "embed", "input": "Hi"})
    await api("GET /conversations/{id}/messages/{messageId}/stream")
    await api("POST /conversations/{id}/messages/{messageId}/stop")
    await api("POST /conversations/{id}/summarize")
    await api("POST /summarize", {"history": HISTORY})

    message = {"role": "user", "content": "Hi", "reasoning": "Why", "images": [PIXEL]}
    saved = await api(
        "POST /conversations/{id}/messages", message, headers={"Idempotency-Key": "1"}
    )
    api.ids["messageId"] = saved.json["id"]
    await api("GET /conversations/{id}/messages/{messageId}/images/{index}")
    assert len((await api("GET /conversations/{id}/messages")).json) == 5
    assert "Link" in (await api("GET /conversations", params={"limit": 1})).headers
    assert all((await api("GET /conversations/search", params={"q": "hi"})).json.values())
    await api("GET /conversations/{id}")
    await api("GET /users/me/export")

    await api("POST /users", ADA, status=409)
    await api("POST /completion", {}, status=422)
    await api("POST /completion", {"message": "Hi", "images": [PIXEL] * 9}, status=413)
    await api("POST /summarize", {"history": HISTORY}, status=429)
    await api("DELETE /conversations/{id}/messages", params={"fromId": api.ids["messageId"]})
    await api("PATCH /conversations/{id}", {"isPinned": True, "isDeleted": True})
    await api("DELETE /conversations/{id}")
    await api("GET /conversations/{id}", status=404)
    await api("DELETE /users/me")
    # The tests of people and of files check their own routes.
    elsewhere = ("breeze.gateway.routes.people", "breeze.gateway.routes.files")
    assert api.succeeded >= {
        f"{each.method} {each.path}"
        for each in app.operations()
        if not each.handler.__module__.startswith(elsewhere)
    }


async def test_the_curl_lines_in_the_docs_work(client):
    address = {"127.0.0.1:8000": client.service.address}
    output = await run(examples("http-api.md", "POST /completion")[0], address)
    assert "".join(json.loads(line)["content"] for line in output.splitlines()) == DEFAULT_TEXT
    output = await run(examples("http-api.md", "POST /summarize")[0], address)
    assert json.loads(output) == {"title": DEFAULT_TITLE}
