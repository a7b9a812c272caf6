"""What Breeze sends a model, on a real one. Some JSON schemas crash Ollama's runner."""

import json
from datetime import date

import pytest
from jsonschema import Draft202012Validator

from breeze.orchestrator.endpoint import Endpoint
from breeze.orchestrator.prompts.widgets import widget_prompt
from breeze.orchestrator.servers.completions import Completions
from breeze.orchestrator.servers.protocol import Outcome
from breeze.orchestrator.tools.deciding import by_schema, by_tools
from breeze.orchestrator.tools.deciding.offer import Link, Offer
from breeze.orchestrator.tools.tool import Tool
from tests.fakes.processes import ROOT

AWKWARD = {
    "type": "object",
    "properties": {
        "code": {"type": "string", "pattern": r"^\d{4}$", "maxLength": 5000},
        "größe": {"enum": ['say "a"', "back\\slash", 7]},
        "kind": {"anyOf": [{"const": "a b"}, {"type": ["integer", "null"]}], "default": None},
        "tree": {"$ref": "#/$defs/tree"},
        "any": True,
        "when": {"type": "array", "items": {"type": "string", "format": "date"}, "maxItems": 9000},
    },
    "required": ["kind", "missing"],
    "$defs": {"tree": {"properties": {"children": {"type": "array", "items": {"$ref": "#"}}}}},
}
TOOLS = [Tool("my crm__find", "Finds.", AWKWARD, None), Tool("crm__ping", "", {}, None)]
EVERYTHING = Offer(True, ["https://example.com/"], True, [Link("https://example.org/")], TOOLS)
OFFERS = {
    "widget": Offer(widget=True),
    "usual": Offer(search=True, widget=True),
    "everything": EVERYTHING,
    "later": Offer(search=True, tools=TOOLS, later=True),
}


@pytest.fixture
async def complete(real_ollama):
    client = Completions(Endpoint.parse(real_ollama.url))

    async def ask(request):
        outcome = Outcome()
        return await client.complete({"model": real_ollama.model} | request, outcome), outcome

    yield ask
    await client.close()


@pytest.mark.parametrize("name", [*OFFERS, "query"])
async def test_every_schema_constrains_a_real_model(complete, name):
    asked = "Search the web for today's news."
    if name == "query":
        request = by_schema.query_request([], asked)
    else:
        request = by_schema.request(OFFERS[name], [], asked)
    message, outcome = await complete(request | {"max_tokens": 256, "temperature": 0})
    assert outcome.finish_reason == "stop"
    decided = json.loads(message["content"])
    Draft202012Validator(request["response_format"]["json_schema"]["schema"]).validate(decided)


async def test_a_real_server_takes_the_definitions_of_awkward_tools(real_ollama, complete):
    template = (ROOT / "evals/smollm2-tools.template").read_text()
    model = real_ollama.derive("with-tools", template=template)
    request = by_tools.request(Offer(tools=TOOLS), "Hi", [], date(2027, 1, 4))
    _, outcome = await complete(request | {"model": model, "max_tokens": 1})
    assert outcome.finish_reason


async def test_the_widget_prompt_is_under_700_tokens(complete):
    request = {"messages": [{"role": "user", "content": widget_prompt()}], "max_tokens": 1}
    assert (await complete(request))[1].usage.prompt_tokens < 700
