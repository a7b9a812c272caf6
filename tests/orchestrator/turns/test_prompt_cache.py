"""Prompts fit the window, and begin as the one before did."""

import itertools
import re

from tests.fakes.ollama import Model
from tests.fakes.replies import text_of

PROSE = "The river runs past the old mill and on through the fields to the sea. "


def exchange(number, sentences=4):
    return [
        {"role": "user", "content": f"Question {number}. {PROSE}"},
        {"role": "assistant", "content": f"Answer {number}. {PROSE * sentences}"},
    ]


def history_of(turns):
    return [message for number in range(turns) for message in exchange(number)]


def extends(later, earlier):
    """But for the last message, which may hold passages from the dropped history."""
    prefix = earlier.body["messages"][:-1]
    return later.body["messages"][: len(prefix)] == prefix


async def test_a_long_conversation_seldom_changes_the_beginning_of_its_prompt(client, ollama):
    for turn in range(80):
        question = exchange(turn)[0]["content"]
        reply = await client.chat(question, history=history_of(turn), genui="off")
        call = ollama.seen("answer")[-1]
        assert reply.warnings == ([] if "Question 0." in call.prompt else ["history_trimmed"])
        assert call.body["messages"][1]["role"] == "user"
    calls = ollama.seen("answer")
    misses = sum(not extends(later, earlier) for earlier, later in itertools.pairwise(calls))
    assert 1 <= misses <= 8
    (system,) = {text_of(call.body["messages"][0]) for call in calls}
    assert re.search(r"\b20\d\d\b", system)
    assert not re.search(r"\d:\d\d", system)


async def test_another_replica_trims_a_history_at_the_same_point(stack, client, ollama):
    await client.chat(history=history_of(59))
    await client.chat(history=history_of(60))
    await (await stack.breeze(ollama)).chat(history=history_of(60))
    _, experienced, fresh = ollama.seen("answer")
    assert fresh.body == experienced.body


async def test_forty_turns_and_large_evidence_fit_a_small_window(stack, ollama, searxng):
    searxng.results = [
        {"title": f"Page {number}", "url": f"https://example.org/{number}", "content": PROSE * 200}
        for number in range(5)
    ]
    client = await stack.breeze(ollama, searxng_url=searxng.url)
    await client.chat(genui="off", web_search=False)
    ollama.script("acquire", tool_calls=[("web_search", {"query": "mill"})])
    reply = await client.chat("Where is the mill?", history=history_of(40))
    plain, call = ollama.seen("answer")
    assert reply.done["usage"]["prompt_tokens"] + call.body["max_tokens"] <= 4096
    assert call.body["max_tokens"] >= 1024
    assert call.body["messages"][0] == plain.body["messages"][0]
    assert "Where is the mill?" in text_of(call.body["messages"][-1])
    assert reply.done["sources"][0]["title"] in text_of(call.body["messages"][-1])
    assert "history_trimmed" in reply.warnings


async def test_a_message_that_cannot_fit_is_an_error_with_both_sizes(client, ollama):
    error = (await client.chat(PROSE * 1000)).error
    assert error["code"] == "context_overflow"
    sizes = [int(size.replace(",", "")) for size in re.findall(r"\d[\d,]*", error["content"])]
    assert 4096 in sizes
    assert max(sizes) > 15_000
    assert not ollama.seen("answer")


async def test_the_reply_may_use_what_the_prompt_leaves_up_to_the_limit(stack):
    models = [Model("phi4-mini:3.8b", window=4096), Model("qwen3:8b", window=32768)]
    ollama = await stack.ollama(models)
    client = await stack.breeze(ollama, model_genui="qwen3:8b")
    await client.chat(genui="off")
    await client.chat(genui="on")
    small, large = (call.body["max_tokens"] for call in ollama.seen("answer"))
    assert 3700 < small < 4096
    assert large == 8192


async def test_a_title_on_the_chats_model_shares_its_prefix(client, ollama):
    history = history_of(3)
    await client.chat(history[-2]["content"], history=history[:-2])
    await client.post("/summarize", {"history": history})
    assert extends(ollama.seen("title")[0], ollama.seen("answer")[0])


async def test_with_one_model_acquire_and_widgets_share_the_answers_prefix(stack):
    ollama = await stack.ollama([Model("phi4-mini:3.8b", ("completion", "tools"))])
    client = await stack.breeze(ollama)
    for turns in (3, 60):
        ollama.calls.clear()
        await client.chat("Chart it.", history=history_of(turns))
        (acquire,), (answer,) = ollama.seen("acquire"), ollama.seen("answer")
        assert "tools" not in acquire.body
        assert acquire.body["messages"][:-1] == answer.body["messages"][:-1]
        assert text_of(acquire.body["messages"][-1]).startswith("Chart it.")

    ollama.calls.clear()
    ollama.script("acquire", '{"kind": "chart or table"}')
    await client.chat("Chart it.", history=history_of(3))
    (acquire,), (answer,) = ollama.seen("acquire"), ollama.seen("answer")
    assert acquire.body["messages"][:-1] == answer.body["messages"][:-1]
    assert "breeze-ui" in text_of(answer.body["messages"][-1])
