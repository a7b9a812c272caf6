"""Which model fills a role."""

import pytest

from breeze.orchestrator.settings import STARTER_MODEL
from tests.fakes.client import eventually
from tests.fakes.ollama import Model
from tests.fakes.pictures import PIXEL
from tests.fakes.replies import DEFAULT_TEXT
from tests.fakes.rpc import Rpc

EVERYTHING = ("completion", "tools", "thinking", "vision")


async def test_a_missing_model_falls_to_a_configured_one_that_can_do_the_job(stack):
    models = [Model("phi4-mini:3.8b"), Model("qwen2.5:7b", EVERYTHING), Model("a:1", EVERYTHING)]
    client = await stack.breeze(await stack.ollama(models))
    for mode in ({"thinking": True}, {"images": [PIXEL]}):
        reply = await client.chat(**mode)
        assert (reply.done["model"], reply.warnings) == ("qwen2.5:7b", ["model_fallback"])
        assert "qwen3" in reply.done["warnings"][0]["message"]


async def test_the_starter_model_alone_is_enough_for_all_but_images(stack):
    ollama = await stack.ollama([Model(STARTER_MODEL, parameter_size="361.82M")])
    client = await stack.breeze(ollama)
    for mode in ({}, {"thinking": True}, {"genui": "on"}):
        reply = await client.chat("Chart my costs.", footer=False, **mode)
        assert (reply.text, reply.done["model"]) == (DEFAULT_TEXT, STARTER_MODEL)
        assert "model_fallback" in reply.warnings
    assert not ollama.seen("acquire")
    ollama.calls.clear()
    error = (await client.chat(images=[PIXEL])).error
    assert error["code"] == "no_vision_model"
    assert not ollama.seen("answer")


async def test_a_vision_role_whose_model_is_blind_is_never_shown_an_image(stack):
    ollama = await stack.ollama([Model("phi4-mini:3.8b")])
    client = await stack.breeze(ollama, model_vision="phi4-mini:3.8b")
    assert (await client.chat(images=[PIXEL])).error["code"] == "no_vision_model"
    assert not ollama.seen("answer")


async def test_a_model_is_found_without_its_tag_and_in_any_case(stack):
    client = await stack.breeze(await stack.ollama([Model("Mine:latest")]), model_default=" mINE")
    assert (await client.chat(genui="off")).warnings == []


async def test_with_no_model_turns_are_refused_until_one_is_installed(stack):
    ollama = await stack.ollama([Model("unrelated:1b"), Model("other:1b")])
    client = await stack.gateway(orchestrator := await stack.orchestrator(ollama), ready=False)
    assert (await client.post("/completion", {"message": "Hi"})).refusal(503)
    async with Rpc(orchestrator) as rpc:
        assert "one of unrelated:1b, other:1b" in (await rpc.status()).problem_hint
    ollama.models.append(Model("phi4-mini:3.8b"))
    await eventually(client.is_ready)
    assert (await client.chat()).done


async def test_any_installed_model_that_can_see_is_used_when_the_configured_one_is_missing(stack):
    cloud = Model("a:cloud", EVERYTHING, remote_host="https://ollama.com:443")
    models = [cloud, Model("phi4-mini:3.8b"), Model("gemma3:12b", ("completion", "vision"))]
    client = await stack.breeze(await stack.ollama(models))
    reply = await client.chat(images=[PIXEL])
    assert (reply.done["model"], reply.warnings) == ("gemma3:12b", ["model_fallback"])


async def test_a_cloud_model_stands_in_for_no_other(stack):
    cloud = Model("big:cloud", EVERYTHING, remote_host="https://ollama.com:443")
    ollama = await stack.ollama([cloud, Model("phi4-mini:3.8b")])
    client = await stack.breeze(ollama, model_genui="big:cloud")
    assert (await client.chat(thinking=True, genui="off")).done["model"] == "phi4-mini:3.8b"
    assert (await client.chat(images=[PIXEL])).error["code"] == "no_vision_model"


async def test_the_only_chat_model_serves_every_role_and_only_a_named_one_is_missed(stack):
    ollama = await stack.ollama([Model("vectors:1", ("embedding",)), Model("mine:1", EVERYTHING)])
    client = await stack.breeze(ollama, model_genui="absent:1")
    for mode in ({}, {"thinking": True}, {"images": [PIXEL]}):
        reply = await client.chat(**mode)
        assert (reply.done["model"], reply.warnings) == ("mine:1", [])
    assert (await client.chat(genui="on")).warnings == ["model_fallback"]


@pytest.mark.parametrize(
    ("setting", "allowed"),
    [
        ("", ["phi4-mini:3.8b", "other:latest", "vectors:1"]),
        (" OTHER, gone", ["other:latest", "vectors:1"]),
    ],
)
async def test_every_installed_model_is_listed_with_whether_it_may_be_named(
    stack, setting, allowed
):
    models = [Model("phi4-mini:3.8b"), Model("other:latest"), Model("vectors:1", ("embedding",))]
    ollama = await stack.ollama(models)
    client = await stack.breeze(ollama, allowed_models=setting, model_embed="vectors:1")
    async with Rpc(client.orchestrator) as rpc:
        listed = (await rpc.status()).models
    assert (len(listed), [model.name for model in listed if model.allowed]) == (3, allowed)
