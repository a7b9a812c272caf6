"""From a model's decision to the answer's prompt, through HTTP."""

import json

import pytest

from breeze.orchestrator.settings import STARTER_MODEL
from tests.fakes.ollama import DEFAULT_MODELS, Model
from tests.fakes.search import result
from tests.fakes.site import ALLOWED, content

ONE_MODEL = [Model("phi4-mini:3.8b")]


async def test_good_calls_run_once_and_no_tool_json_reaches_the_user(stack, ollama, searxng):
    searxng.results = {"tides": [result(1), result(2)], "moon": [result(2), result(3)]}
    client = await stack.breeze(ollama, **searxng.settings)
    calls = [
        ("web_search", {"query": "tides"}),
        ("web_search", {"query": {"type": "string", "value": "moon"}}),
        ("web_search", {"query": "Tides"}),
        ("web_search", {"query": 7}),
        ("web_search", '{"query": "cut'),
        ("run_shell", {"query": "ls"}),
    ]
    ollama.script("acquire", tool_calls=calls)
    ollama.script("answer", "The moon [1].")

    reply = await client.chat("What makes today's tides?")

    assert sorted(searxng.queries) == ["moon", "tides"]
    assert (reply.text, reply.reasoning, reply.warnings) == ("The moon [1].", "", [])
    assert "web_search" not in json.dumps(reply.events)
    assert sorted(s["title"] for s in reply.done["sources"]) == ["Result 1", "Result 2", "Result 3"]
    system, question = ollama.seen("answer")[0].body["messages"]
    assert (system["role"], question["role"]) == ("system", "user")
    assert question["content"].count("The text of result 2.") == 1


async def test_a_url_that_the_model_made_up_is_not_fetched(stack, ollama, site):
    written = site.serve("/notes", content("The code word is heron.", "text/plain"))
    client = await stack.breeze(ollama, fetch_allowed_networks=ALLOWED)
    urls = [f"{written}?chat=secret", f"{site.url}/other", written]
    ollama.script("acquire", tool_calls=[("fetch_url", {"url": url}) for url in urls])

    reply = await client.chat(f"What does {written} say?")

    assert [(visit.path, visit.query) for visit in site.visits] == [("/notes", {})]
    assert [source["url"] for source in reply.done["sources"]] == [written]
    assert "heron" in ollama.seen("answer")[0].prompt


async def test_a_tool_that_was_switched_off_does_not_run(stack, ollama, searxng):
    client = await stack.breeze(ollama, **searxng.settings)
    ollama.script("acquire", tool_calls=[("web_search", {"query": "private"})])

    reply = await client.chat("Something private", web_search=False)

    (tool,) = ollama.seen("acquire")[0].body["tools"]
    assert tool["function"]["name"] == "show_widget"
    assert (searxng.queries, reply.done["sources"]) == ([], [])


async def test_one_model_without_tools_searches_reads_and_draws(stack, searxng, site):
    url = site.serve("/sales", content("Sales rose to 41.", "text/plain"))
    ollama = await stack.ollama(ONE_MODEL)
    client = await stack.breeze(ollama, fetch_allowed_networks=ALLOWED, **searxng.settings)
    ollama.script(
        "acquire",
        '{"kind": "chart or table", "data": "web search", "read": true, "query": "rival sales"}',
    )

    reply = await client.chat(f"Chart {url} against our rivals")

    assert searxng.queries == ["rival sales"]
    assert len(reply.done["sources"]) == 3
    prompt = ollama.seen("answer")[0].prompt
    assert all(text in prompt for text in ("rose to 41", "text of result 1", "```breeze-ui"))


@pytest.mark.parametrize("models", [DEFAULT_MODELS, ONE_MODEL])
@pytest.mark.parametrize("said", ["NONE", "", '{"kind": "web search", "query": "ha', "[1]"])
async def test_an_unreadable_decision_gives_a_plain_answer(stack, searxng, models, said):
    ollama = await stack.ollama(models)
    client = await stack.breeze(ollama, **searxng.settings)
    ollama.script("acquire", said, finish="length")

    reply = await client.chat("What is the capital of France today?")

    assert (reply.text, reply.done["sources"]) == ("The capital of France is Paris.", [])
    assert searxng.queries == []


async def test_a_plain_message_costs_no_call(stack, ollama, searxng):
    client = await stack.breeze(ollama, **searxng.settings)

    reply = await client.chat("How do magnets work?")

    assert (ollama.seen("acquire"), reply.statuses.count("deciding")) == ([], 0)


@pytest.mark.parametrize("models", [DEFAULT_MODELS, ONE_MODEL])
async def test_always_searches_whatever_the_model_decides(stack, searxng, models):
    ollama = await stack.ollama(models)
    client = await stack.breeze(ollama, **searxng.settings)
    history = [
        {"role": "user", "content": "Who is Ada Lovelace?"},
        {"role": "assistant", "content": "A mathematician."},
    ]
    await client.chat("How do magnets work?", web_search="always")
    ollama.script("acquire", '{"kind": "chat"}')
    ollama.script("acquire", '{"query": "Ada Lovelace birthplace"}')
    await client.chat("Born where?", history=history, web_search="always")
    assert "A mathematician." in ollama.seen("acquire")[-1].prompt
    for _ in range(2):
        ollama.script("acquire", status=500)

    reply = await client.chat("Died when?", history=history, web_search="always")

    expected = [
        "How do magnets work?",
        "Ada Lovelace birthplace",
        "Who is Ada Lovelace? Died when?",
    ]
    assert searxng.queries == expected
    assert reply.done["sources"]


@pytest.mark.parametrize("chosen", [False, True])
async def test_the_starter_searches_unasked_only_if_it_was_chosen(stack, searxng, chosen):
    ollama = await stack.ollama([Model(STARTER_MODEL, parameter_size="361M")])
    settings = {"model_default": STARTER_MODEL} if chosen else {}
    client = await stack.breeze(ollama, **searxng.settings, **settings)
    ollama.script("acquire", '{"kind": "web search", "query": "my diagnosis"}')

    reply = await client.chat("My diagnosis came today", web_search=True)
    await client.chat("Oslo weather", web_search="always")

    assert searxng.queries == ["my diagnosis"] * chosen + ["Oslo weather"]
    assert ("search_unavailable" in reply.warnings) != chosen


@pytest.mark.parametrize("models", [DEFAULT_MODELS, ONE_MODEL])
@pytest.mark.parametrize("spent", [{"text": "", "reasoning": "Hm"}, {"text": "<think>Hm"}])
async def test_a_model_that_reasons_gets_more_tokens_and_then_a_warning(
    stack, searxng, models, spent
):
    ollama = await stack.ollama(models)
    client = await stack.breeze(ollama, **searxng.settings)
    ollama.script("acquire", **spent, finish="length")
    if models is ONE_MODEL:
        ollama.script("acquire", '<think>Hm</think>{"kind": "web search", "query": "Oslo"}')
    else:
        ollama.script("acquire", tool_calls=[("web_search", {"query": "Oslo"})])
    for _ in range(2):
        ollama.script("acquire", **spent, finish="length")

    await client.chat("Any news from Oslo?")
    reply = await client.chat("Any news from Bergen?")

    assert [call.body["max_tokens"] for call in ollama.seen("acquire")] == [256, 2048] * 2
    assert searxng.queries == ["Oslo"]
    assert "search_failed" in reply.warnings


@pytest.mark.parametrize("models", [DEFAULT_MODELS, ONE_MODEL])
@pytest.mark.parametrize("origin", ["user", "search", "model"])
async def test_a_page_of_an_earlier_turn_is_read_again(stack, site, models, origin):
    url = site.serve("/pets", content("Dogs may stay for 12 crowns.", "text/plain"))
    ollama = await stack.ollama(models)
    client = await stack.breeze(ollama, fetch_allowed_networks=ALLOWED)
    history = [
        {"role": "user", "content": f"Summarize {url if origin == 'user' else 'the rules'}"},
        {"role": "assistant", "content": f"See {url}"},
    ]
    if origin == "search":
        history[1]["sources"] = [{"title": "Pets", "url": url}]
    if models is ONE_MODEL:
        ollama.script("acquire", '{"kind": "about a linked page", "page": 1}')
    else:
        ollama.script("acquire", tool_calls=[("fetch_url", {"url": url})])

    asked = "What does that page say about dogs?" if origin == "user" else "Explain the second rule"
    await client.chat(asked, history=history)

    assert ("12 crowns" in ollama.seen("answer")[0].prompt) == (origin != "model")


@pytest.mark.parametrize("fields", [{}, {"web_search": False}])
async def test_a_link_that_is_not_read_is_reported(stack, ollama, site, fields):
    client = await stack.breeze(ollama, fetch_allowed_networks=ALLOWED)

    reply = await client.chat(f"Summarize {site.url}/notes", **fields)

    assert (reply.warnings, site.visits) == (["link_not_read"], [])
