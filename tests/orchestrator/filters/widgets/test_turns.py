"""Widgets in whole turns, through HTTP."""

import json

import pytest
from jsonschema import Draft202012Validator

from breeze.orchestrator.prompts.widgets import widget_prompt
from tests.fakes.search import FakeSearxng
from tests.fakes.widgets import CARD, PIE, WIDGETS, blocks, fenced


async def test_a_widget_call_brings_the_grammar_and_the_widget_model(client, ollama):
    ollama.script("acquire", tool_calls=[("show_widget", {})])
    drawn, plain = await client.chat("Chart my pets"), await client.chat("Hello")
    assert (drawn.done["model"], plain.done["model"]) == ("qwen3-vl:8b-instruct", "phi4-mini:3.8b")
    assert [widget_prompt() in call.prompt for call in ollama.seen("answer")] == [True, False]


async def test_mended_widgets_fit_the_schema_that_the_gateway_serves(client, ollama):
    slipped = "\n".join(fenced(json.dumps(widget)[:-1] + ",}") for widget in WIDGETS)
    ollama.script("answer", list(slipped))
    reply = await client.chat(genui="on")
    widgets = [json.loads(body) for body in blocks(reply.text)]
    assert (widgets, reply.warnings) == (WIDGETS, [])
    schema = Draft202012Validator((await client.get("/widgets/schema.json")).json)
    assert all(map(schema.is_valid, widgets))


async def test_prose_arrives_while_a_block_is_held(client, ollama):
    tokens = ["Here:\n", "```breeze-ui\n", json.dumps(PIE), "\n```\n", "Done."]
    gate = ollama.hold(3, tokens)
    async with client.stream(genui="on") as stream:
        await gate.reached()
        await stream.until(lambda stream: stream.text)
        assert stream.text == "Here:\n"
        gate.open()
        assert (await stream.finish()).text == "".join(tokens)


@pytest.mark.parametrize("genui", ["on", "off"])
async def test_a_block_cut_off_by_the_budget_is_plain_json(client, ollama, genui):
    cut = json.dumps(PIE)[:-2]
    ollama.script("answer", f"```breeze-ui\n{cut}", finish="length")
    reply = await client.chat(genui=genui)
    assert reply.text == fenced(cut, "json")
    assert set(reply.warnings) == {"invalid_widget", "length_limit"}


async def test_a_model_that_dies_inside_a_block_leaves_no_widget(client, ollama):
    ollama.script("answer", 'Look:\n```breeze-ui\n{"type": "card"', finish=None)
    reply = await client.chat(genui="on")
    assert reply.error["code"] == "reply_cut"
    assert reply.text == "Look:\n" + fenced('{"type": "card"', "json")


async def test_a_widget_written_from_evidence_stays_valid_without_its_image(stack, ollama):
    card = CARD | {"body": "![x](https://site1.example/x.png)", "eyebrow": "<img a=" + "b" * 33}
    ollama.script("acquire", tool_calls=[("web_search", {"query": "news"}), ("show_widget", {})])
    ollama.script("answer", fenced(card))
    async with FakeSearxng() as searxng:
        client = await stack.breeze(ollama, **searxng.settings)
        reply = await client.chat("Chart the news of today.")
    schema = Draft202012Validator((await client.get("/widgets/schema.json")).json)
    (body,) = blocks(reply.text)
    assert schema.is_valid(json.loads(body))
    assert "![" not in body
