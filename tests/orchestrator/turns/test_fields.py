"""A turn's model, instructions, sampling, format and time zone."""

from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from grpc import StatusCode

from tests.fakes.ollama import DEFAULT_MODELS, Model
from tests.fakes.pictures import PIXEL
from tests.fakes.rpc import Rpc, failure

PIRATE = Model(
    "pirate:1", system="You are a pirate.", parameters=[("temperature", 0.2), ("top_p", 0.5)]
)
SCHEMA = {"type": "object", "properties": {"capital": {"type": "string"}}}


@pytest.fixture
async def ollama(stack):
    return await stack.ollama([*DEFAULT_MODELS, PIRATE])


def sent(ollama):
    return ollama.seen("answer")[-1].body


def in_order(text, *parts):
    places = [text.index(part) for part in parts]
    return places == sorted(places)


async def test_a_named_model_answers_in_every_mode(client):
    for mode in ({}, {"genui": "on"}, {"thinking": True}):
        assert (await client.chat(model=" Pirate:1 ", **mode)).done["model"] == "pirate:1"
    error = (await client.chat(model="pirate:1", images=[PIXEL])).error
    assert (error["code"], "pirate:1" in error["message"]) == ("no_vision_model", True)


async def test_a_model_that_is_unknown_or_not_allowed_is_refused(stack, ollama):
    client = await stack.breeze(ollama, allowed_models="qwen3:8b")
    assert (await client.chat(model="qwen3:8b")).done
    rpc = await stack.enter_async_context(Rpc(client.orchestrator))
    for name in ("nothing:1", "pirate:1"):
        refused = await client.post("/completion", {"message": "Hi", "model": name})
        assert refused.refusal(422)["code"] == "unknown_model"
        assert await failure(rpc.complete(model=name)) == (
            StatusCode.INVALID_ARGUMENT,
            "unknown_model",
        )


async def test_instructions_follow_the_operators_and_the_models_own(stack, ollama):
    client = await stack.breeze(ollama, system_prompt="We make soap.")
    history = [{"role": "system", "content": "Be brief."}]
    await client.chat(model="pirate:1", system="Use French.", history=history)
    (system, _) = sent(ollama)["messages"]
    assert in_order(system["content"], "We make soap.", PIRATE.system, "Be brief.", "Use French.")
    assert "Breeze" not in system["content"]


async def test_a_users_and_a_conversations_instructions_hold_on_every_turn(account, ollama):
    await account.json("PATCH", "/users/me", {"instructions": "Call me Ada."})
    await account.json("PATCH", account.path, {"instructions": "Use metres."})
    await account.chat(system="Be brief.", temperature=0, timezone="Asia/Tokyo")
    first = sent(ollama)["messages"]
    assert in_order(first[0]["content"], "Call me Ada.", "Use metres.", "Be brief.")
    json_mode = {"response_format": {"type": "json_object"}, "max_tokens": 50}
    await account.chat(system="Be brief.", temperature=1, timezone="Asia/Tokyo", **json_mode)
    assert sent(ollama)["messages"][:2] == first


async def test_sampling_is_the_requests_or_else_the_models_own(client, ollama):
    for fields, expected in (
        ({}, (0.6, 0.9)),
        ({"model": "pirate:1"}, (0.2, 0.5)),
        ({"model": "pirate:1", "temperature": 0}, (0, 0.5)),
    ):
        await client.chat(**fields)
        assert (sent(ollama)["temperature"], sent(ollama)["top_p"]) == expected
    assert (await client.chat(max_tokens=2)).done["finish_reason"] == "length"
    await client.chat(max_tokens=1_000_000)
    assert sent(ollama)["max_tokens"] < 4096


async def test_a_format_is_enforced_and_shown_and_brings_no_widget(client, ollama):
    wanted = {"type": "json_schema", "json_schema": {"name": "city", "schema": SCHEMA}}
    await client.chat(response_format=wanted, genui="on")
    assert sent(ollama)["response_format"] == wanted
    assert '"capital"' in sent(ollama)["messages"][-1]["content"]
    assert "breeze-ui" not in ollama.seen("answer")[-1].prompt


async def test_the_time_zone_decides_what_today_is(client, ollama):
    for typed, name in (
        (" pacific/kiritimati", "Pacific/Kiritimati"),
        ("Pacific/Pago Pago", "Pacific/Pago_Pago"),
    ):
        before = datetime.now(ZoneInfo(name)).date()
        await client.chat(timezone=typed)
        dates = (before, datetime.now(ZoneInfo(name)).date())
        assert any(str(date) in sent(ollama)["messages"][0]["content"] for date in dates)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("temperature", 2.5),
        ("max_tokens", 0),
        ("timezone", "../../etc/passwd"),
        ("response_format", {"type": "json_schema"}),
    ],
)
async def test_a_bad_field_is_named(client, name, value):
    refusal = (await client.post("/completion", {"message": "Hi", name: value})).refusal(422)
    assert name in refusal["error"]


async def test_default_genui_is_what_a_request_without_genui_means(stack, ollama):
    client = await stack.breeze(ollama, default_genui="OFF")
    await client.chat("Draw a bar chart of my costs.")
    assert not ollama.seen("acquire")
    await client.chat("Draw a bar chart of my costs.", genui="auto")
    assert ollama.seen("acquire")


@pytest.mark.parametrize(
    ("ending", "finish_reason", "warning"),
    [
        ({"finish": "content_filter"}, "content_filter", "content_filtered"),
        ({"text": ["1", *"0" * 31], "finish": None}, "length", "length_limit"),
    ],
)
async def test_a_reply_that_the_server_ends_early_says_why(
    client, ollama, ending, finish_reason, warning
):
    ollama.script("answer", **ending)
    reply = await client.chat()
    assert (reply.done["finish_reason"], reply.warnings) == (finish_reason, [warning])


async def test_instructions_that_fill_the_window_are_named_and_cost_no_title(account, ollama):
    await account.chat("Hello")
    await account.json("PATCH", account.path, {"instructions": "Zq9 " * 4000})
    assert "Shorten any that you gave" in (await account.chat("Hi")).error["message"]
    assert (await account.json("POST", f"{account.path}/summarize"))["title"]


@pytest.mark.parametrize("model", ["", "phi4-mini:3.8b"])
async def test_an_overflow_names_the_operators_prompt_or_the_widgets(stack, model):
    ollama = await stack.ollama([replace(each, window=1024) for each in DEFAULT_MODELS])
    client = await stack.breeze(ollama, system_prompt="Be kind. " * 60)
    error = (await client.chat("Hi", model=model, genui="on")).error
    assert error["message"].endswith("It fits with widgets turned off.")
    assert (await client.chat("Hi", model=model, genui="off")).done
    error = (await client.chat("Zq9 " * 600, model=model, genui="on")).error
    assert "Send less text" in error["message"]

    client = await stack.breeze(ollama, system_prompt="Be kind. " * 600)
    error = (await client.chat("Hi", model=model, genui="on")).error
    assert error["message"].endswith("or tell your administrator.")
    assert "SYSTEM_PROMPT" in error["hint"]
    assert "SYSTEM_PROMPT" not in error["message"]


async def test_markup_in_a_question_reaches_the_model_as_it_was_typed(client, ollama):
    typed = 'Why <video src=a.mp4></video> <s>old</s> <audio></audio> <image> pad="<pad>" <tool>?'
    await client.chat(typed)
    assert sent(ollama)["messages"][-1]["content"] == typed
    await client.chat("Is <image> in it?", images=[PIXEL])
    assert "Is ‹image> in it?" in ollama.seen("answer")[-1].prompt


async def test_a_question_that_leaves_no_room_for_widgets_is_answered_without(client, ollama):
    ollama.script("acquire", tool_calls=[("show_widget", {})])
    reply = await client.chat("Chart this: " + "word " * 3400)
    assert reply.warnings == ["widget_omitted"]
    assert "breeze-ui" not in ollama.seen("answer")[-1].prompt


async def test_a_message_past_the_limit_is_refused_and_never_cut(client, ollama):
    error = (await client.chat("word " * 900_000)).error
    assert (error["code"], "4,000,000" in error["message"]) == ("context_overflow", True)
    assert not ollama.seen("answer")
