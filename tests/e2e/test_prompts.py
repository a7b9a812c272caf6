"""What Breeze sends a model, on a real one. Some JSON schemas crash Ollama's runner."""

import json
from itertools import product, starmap

import pytest
from jsonschema import Draft202012Validator

from breeze.orchestrator.prompts.widgets import widget_prompt
from breeze.orchestrator.servers.completions import ModelClient
from breeze.orchestrator.tools.deciding import Offer, read_decision, schema_request

URLS = ["https://example.com/"]
OFFERS = list(filter(None, starmap(Offer, product([True, False], [URLS, []], [True, False]))))


@pytest.fixture
async def complete(real_ollama):
    client = ModelClient(real_ollama.url)
    yield lambda request: client.complete(request | {"model": real_ollama.model})
    await client.close()


@pytest.mark.parametrize("offer", OFFERS, ids=str)
async def test_every_schema_constrains_a_real_model(complete, offer):
    request = schema_request(offer, [], "Search the web for today's news.")
    (choice,) = (await complete(request | {"max_tokens": 256}))["choices"]
    assert choice["finish_reason"] == "stop"
    decided = json.loads(choice["message"]["content"])
    Draft202012Validator(request["response_format"]["json_schema"]["schema"]).validate(decided)
    assert bool(read_decision(offer, choice["message"]).queries) == ("query" in decided)


async def test_the_widget_prompt_is_under_700_tokens(complete):
    request = {"messages": [{"role": "user", "content": widget_prompt()}], "max_tokens": 1}
    assert (await complete(request))["usage"]["prompt_tokens"] < 700
