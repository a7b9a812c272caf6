"""What Breeze sends a model, on a real one. Some JSON schemas crash Ollama's runner."""

import json
from itertools import product, starmap

import pytest
from jsonschema import Draft202012Validator

from breeze.orchestrator.prompts.widgets import widget_prompt
from breeze.orchestrator.servers.completions import Completions
from breeze.orchestrator.servers.protocol import Outcome
from breeze.orchestrator.tools.deciding import Offer, read_decision, schema_request

URLS = ["https://example.com/"]
OFFERS = list(filter(None, starmap(Offer, product([True, False], [URLS, []], [True, False]))))


@pytest.fixture
async def complete(real_ollama):
    client = Completions(real_ollama.url)

    async def ask(request):
        outcome = Outcome()
        return await client.complete(request | {"model": real_ollama.model}, outcome), outcome

    yield ask
    await client.close()


@pytest.mark.parametrize("offer", OFFERS, ids=str)
async def test_every_schema_constrains_a_real_model(complete, offer):
    request = schema_request(offer, [], "Search the web for today's news.")
    message, outcome = await complete(request | {"max_tokens": 256})
    assert outcome.finish_reason == "stop"
    decided = json.loads(message["content"])
    Draft202012Validator(request["response_format"]["json_schema"]["schema"]).validate(decided)
    assert bool(read_decision(offer, message).queries) == ("query" in decided)


async def test_the_widget_prompt_is_under_700_tokens(complete):
    request = {"messages": [{"role": "user", "content": widget_prompt()}], "max_tokens": 1}
    assert (await complete(request))[1].usage.prompt_tokens < 700
