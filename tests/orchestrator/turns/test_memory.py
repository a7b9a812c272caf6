"""What the model is shown of a conversation that has outgrown its window."""

import itertools

import pytest

from breeze.common.history import MARK
from tests.fakes.ollama import DEFAULT_MODELS, Model
from tests.fakes.pictures import PIXEL, noise
from tests.fakes.replies import text_of

ADA = ["My name is Ada.", "Hello, Ada."]
LOG = "\n".join(f"12:00:{n % 60:02} worker {n} took the next job" for n in range(290))
PASTE = "The quick brown fox jumps over the lazy dog. " * 1000


def history(*texts):
    roles = itertools.cycle(["user", "assistant"])
    return [{"role": role, "content": text} for role, text in zip(roles, texts, strict=False)]


def last_call(ollama):
    call = ollama.seen("answer")[-1]
    roles = [message["role"] for message in call.body["messages"]]
    assert roles == ["system", *["user", "assistant"] * (len(roles) // 2 - 1), "user"]
    return call


def images_in(call):
    return str(call.body["messages"]).count("data:image/")


async def test_a_refused_paste_hides_nothing_and_is_not_shown(account, ollama):
    await account.chat(ADA[0])
    assert (await account.chat(PASTE)).error["code"] == "context_overflow"
    for _ in range(2):
        assert (await account.chat("What is my name?")).warnings == []
        assert ADA[0] in last_call(ollama).prompt
        assert "fox" not in last_call(ollama).prompt


@pytest.mark.parametrize("failed_reply", [[], [""]], ids=["no reply", "an empty reply"])
async def test_a_paste_that_a_frontend_sends_again_is_not_shown(client, ollama, failed_reply):
    reply = await client.chat("What is my name?", history=history(*ADA, PASTE, *failed_reply))
    assert ADA[0] in last_call(ollama).prompt
    assert "fox" not in last_call(ollama).prompt
    assert reply.warnings == ["history_trimmed"]


async def test_a_long_log_is_clipped_and_its_middle_is_found_again(client, ollama):
    said = [*ADA, LOG, "All is well."]
    assert (await client.chat("Go on", history=history(*said))).warnings == ["history_trimmed"]
    first = last_call(ollama)
    assert all(part in first.prompt for part in (ADA[0], "worker 0 ", MARK, "worker 289 "))
    assert "worker 145 " not in first.prompt
    start, end = text_of(first.body["messages"][3]).split(MARK)
    assert {*start.split(), *end.split()} <= {*LOG.split()}

    await client.chat("What did worker 145 do?", history=history(*said, "Go on", "Gladly."))
    second = last_call(ollama)
    assert "worker 145 took" in text_of(second.body["messages"][-1])
    assert second.body["messages"][:5] == first.body["messages"][:5]


async def test_continue_shows_the_task_and_the_end_of_the_reply_each_time(client, ollama):
    said = [*ADA, "Tell the tale of the salt mine."]
    for part in range(6):
        said += ["and on it went " * 1000 + f"until part{part}", "Continue"]
        await client.chat("Continue", history=history(*said[:-1]))
        call = last_call(ollama)
        assert "salt mine" in call.prompt
        assert text_of(call.body["messages"][-2]).endswith(f"until part{part}")
        assert call.body["max_tokens"] >= 1024


async def test_a_question_after_a_failed_turn_joins_the_one_before(account, ollama):
    ollama.script("answer", status=400)
    assert (await account.chat(ADA[0])).error
    await account.chat("What is my name?")
    assert text_of(last_call(ollama).body["messages"][-1]) == f"{ADA[0]}\n\nWhat is my name?"


async def test_the_sources_of_a_reply_are_shown_in_later_turns(open_accounts, ollama, searxng):
    (account,) = await open_accounts(ollama, searxng_url=searxng.url, default_genui="off")
    ollama.script("acquire", tool_calls=[("web_search", {"query": "news"})])
    source = (await account.chat("What is the news today?")).done["sources"][1]
    for _ in range(2):
        await account.chat("Which was the second?", web_search=False)
        assert f"[2] {source['title']} {source['url']}" in last_call(ollama).prompt


@pytest.mark.parametrize(("photos", "warnings"), [(2, []), (3, ["image_omitted"])])
async def test_photos_are_still_seen_in_a_follow_up(account, ollama, photos, warnings):
    await account.chat("Compare.", images=[noise(3_500_000)] * photos)
    assert images_in(last_call(ollama)) == photos
    reply = await account.chat("What does the second one say?")
    assert (images_in(last_call(ollama)), reply.warnings) == (2, warnings)
    assert reply.done["model"] == "qwen3-vl:8b-instruct"
    assert "Compare." in last_call(ollama).prompt


async def test_an_image_far_back_is_left_out_with_a_warning(account, ollama):
    await account.chat("What is this?", images=[PIXEL])
    for role in ("user", "assistant") * 3:
        await account.append("word " * 600, role)
    reply = await account.chat("Something else.")
    assert "image_omitted" in reply.warnings
    assert (reply.done["model"], images_in(last_call(ollama))) == ("phi4-mini:3.8b", 0)


async def test_thinking_after_a_photo_names_the_true_cause(account):
    await account.chat("What is this?", images=[PIXEL])
    (warning,) = (await account.chat("Is 91 a prime?", thinking=True)).done["warnings"]
    assert (warning["code"], "holds an image" in warning["message"]) == (
        "thinking_unavailable",
        True,
    )


async def test_a_model_that_can_see_and_think_does_both(stack):
    both = Model("qwen3:8b", ("completion", "thinking", "vision"))
    ollama = await stack.ollama([DEFAULT_MODELS[0], both, DEFAULT_MODELS[3]])
    reply = await (await stack.breeze(ollama)).chat(images=[PIXEL], thinking=True, genui="off")
    assert (reply.done["model"], reply.warnings) == (both.name, [])
    assert last_call(ollama).body["reasoning_effort"] != "none"


async def test_a_stopped_reply_has_the_usage_so_far(account, ollama):
    ollama.hold(3)
    async with account.turn() as stream:
        await stream.until(lambda stream: len(stream.text.split()) == 3)
        await account.json("POST", f"/messages/{stream.headers['X-Message-Id']}/stop")
        usage = (await stream.finish()).done["usage"]
    assert usage["completion_tokens"] == 3
    assert usage["prompt_tokens"] >= last_call(ollama).prompt_tokens


async def test_a_giant_message_is_refused_while_every_slot_is_busy(stack, ollama):
    client = await stack.breeze(ollama, max_concurrent_turns=1)
    gate = ollama.hold(1)
    async with client.stream(genui="off"):
        await gate.reached()
        for message in ("word " * 1_000_000, PASTE):
            refused = await client.chat(message)
            assert (refused.error["code"], refused.statuses) == ("context_overflow", [])


async def test_a_marker_of_the_model_server_in_a_message_is_inert(client, ollama):
    await client.chat("What does [img-0] mean?", history=history("See [img-1].", "Yes."))
    assert "[img-" not in last_call(ollama).prompt
