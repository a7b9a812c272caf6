"""docs/migrating.md holds for a stock install of the FastAPI backend."""

from breeze.orchestrator.settings import OrchestratorSettings
from tests.fakes.ollama import DEFAULT_MODELS
from tests.fakes.pictures import PIXEL
from tests.fakes.replies import DEFAULT_TEXT, Model

STOCK = [*DEFAULT_MODELS[:3], Model("gemma3:12b", ("completion", "vision"), "12.2B")]


async def test_its_models_answer_every_kind_of_turn(stack, searxng):
    client = await stack.breeze(await stack.ollama(STOCK), **searxng.settings)
    for fields, model in (
        ({}, "phi4-mini:3.8b"),
        ({"thinking": True}, "qwen3:8b"),
        ({"images": [PIXEL]}, "gemma3:12b"),
    ):
        reply = await client.chat(footer=None, web_search=True, genui="auto", **fields)
        assert (reply.text, reply.done["model"]) == (DEFAULT_TEXT, model)
    assert (await client.chat(footer=None, genui="on")).text == DEFAULT_TEXT


def test_its_name_for_the_widget_model_is_read(monkeypatch):
    monkeypatch.setenv("UI_MODEL_NAME", "remote-model")
    assert OrchestratorSettings.load(api_key="key").model_genui == "remote-model"
    monkeypatch.setenv("MODEL_GENUI", "own-model")
    assert OrchestratorSettings.load(api_key="key").model_genui == "own-model"
