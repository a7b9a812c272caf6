"""Reading a conversation into the model's cache before its next question."""

import itertools

import pytest

from tests.fakes.client import eventually
from tests.fakes.ollama import DEFAULT_MODELS

PROSE = "The river runs past the old mill and on through the fields to the sea. "
ONE_MODEL = DEFAULT_MODELS[:1]


@pytest.fixture
async def ollama(stack):
    return await stack.ollama(ONE_MODEL)


async def fill(account, exchanges, name="Ada"):
    for number in range(exchanges):
        await account.append(f"{name}'s question {number}.")
        await account.append(f"Answer {number}. {PROSE * 12}", "assistant")


async def prepare(account, **body):
    assert (await account.request("POST", "/prepare", body)).status == 202


async def read_up_to(ollama, ending, since=0):
    """The steps, once one has had the whole conversation, which ends in `ending`."""

    def steps():
        calls = ollama.seen("read_ahead")[since:]
        whole = calls and calls[-1].prompt.removesuffix("\n.").endswith(ending)
        return calls if whole and not calls[-1].open else None

    return await eventually(steps)


async def test_prepare_reads_the_next_prompt_in_short_steps(account, ollama):
    await fill(account, 5)
    await account.append("The end.", "assistant")
    await prepare(account)
    steps = await read_up_to(ollama, "The end.")
    sizes = [0, *(step.prompt_tokens for step in steps)]
    assert all(0 < after - before <= 140 for before, after in itertools.pairwise(sizes))
    await account.chat("And then?")
    assert ollama.seen("answer")[0].body["messages"][:-1] == steps[-1].body["messages"][:-1]


async def test_a_draft_is_read_with_the_passages_that_it_recalls_and_is_not_kept(account, ollama):
    await account.append("The code of my locker is 4711.")
    await account.append("Noted.", "assistant")
    await fill(account, 25)
    await prepare(account, message=(draft := "What was the code of my locker"))
    read = (await read_up_to(ollama, draft))[-1].prompt
    assert "4711" in read
    assert draft not in str(await account.messages())
    await account.chat(f"{draft} again?")
    assert ollama.seen("answer")[0].prompt.startswith(read)


@pytest.mark.parametrize("draft", [PROSE * 2000, " \n"], ids=["too long", "blank"])
async def test_a_draft_that_is_no_question_leaves_the_history_read(account, ollama, draft):
    await fill(account, 1)
    await account.append("The end.", "assistant")
    await prepare(account, message=draft)
    assert await read_up_to(ollama, "The end.")


async def test_a_cache_that_is_right_is_not_cut_back(account, ollama):
    await fill(account, 5)
    await account.chat("And then?")
    await prepare(account)
    assert len(await read_up_to(ollama, "Paris.")) == 1


async def test_a_turn_waits_for_one_step_and_reading_goes_on_after_it(open_accounts, ollama):
    ada, bo = await open_accounts(ollama, 2, default_genui="off", max_concurrent_turns=1)
    await fill(ada, 5)
    await ada.append("The end.", "assistant")
    step, reply = ollama.hold(0, kind="read_ahead"), ollama.hold(1)
    await prepare(ada)
    await step.reached()
    async with bo.turn() as stream:
        await reply.reached()
        step.open()
        await eventually(lambda: not ollama.seen("read_ahead")[0].open)
        await ada.messages()
        assert len(ollama.seen("read_ahead")) == 1
        reply.open()
        assert "queued" not in (await stream.finish()).statuses
    assert await read_up_to(ollama, "The end.")


async def test_a_user_who_keeps_asking_does_not_go_before_another(
    open_accounts, ollama, monkeypatch
):
    monkeypatch.setattr("breeze.orchestrator.turns.read_ahead.AGAIN_SECONDS", 600)
    ada, bo = await open_accounts(ollama, 2)
    step = ollama.hold(0, kind="read_ahead")
    await prepare(ada, message="Ada's first")
    await step.reached()
    await prepare(bo, message="Bo's only")
    await prepare(ada, message="Ada's second")
    step.open()
    steps = await read_up_to(ollama, "Ada's second")
    assert "Bo's only" in steps[1].prompt


async def test_a_cut_is_read_before_the_turn_that_brings_it(client, ollama):
    history = [{"role": role, "content": PROSE * 6} for role in ("user", "assistant") * 10]
    reply = f"{PROSE * 50}The end."
    ollama.script("answer", reply)
    assert (await client.chat("Go on.", history=history, genui="off")).warnings == []
    steps = await read_up_to(ollama, "The end.")
    history += [{"role": "user", "content": "Go on."}, {"role": "assistant", "content": reply}]
    later = await client.chat("Why does the river run there?", history=history, genui="off")
    assert later.warnings == ["history_trimmed"]
    assert ollama.seen("answer")[-1].body["messages"][:-1] == steps[-1].body["messages"][:-1]


async def test_the_turn_after_a_search_is_read_without_the_evidence(open_accounts, ollama, searxng):
    (account,) = await open_accounts(ollama, searxng_url=searxng.url, default_genui="off")
    ollama.script("answer", f"{PROSE * 10}The end.")
    assert (await account.chat("Rain in Oslo?", web_search="always")).done["sources"]
    await eventually(
        lambda: "sources of your" in "".join(c.prompt for c in ollama.seen("read_ahead"))
    )
    await account.chat("Thanks.", web_search=False)
    read, asked = ollama.seen("read_ahead")[-1], ollama.seen("answer")[-1]
    assert asked.body["messages"][:-1] == read.body["messages"][:-1]


async def test_prepare_loads_the_model_but_not_over_one_that_another_is_using(
    open_accounts, stack, monkeypatch
):
    ollama = await stack.ollama(max_loaded=1)
    ada, bo = await open_accounts(ollama, 2, default_genui="off")
    await bo.chat()
    await prepare(ada, thinking=True)
    await prepare(bo)
    await read_up_to(ollama, "Paris.")
    assert ollama.loaded == ["phi4-mini:3.8b"]
    await prepare(ada, thinking=True)
    monkeypatch.setattr("breeze.orchestrator.turns.read_ahead.IN_USE_SECONDS", 0)
    await eventually(lambda: ollama.seen("read_ahead")[-1].body["model"] == "qwen3:8b")


async def test_reading_ahead_can_be_turned_off(open_accounts, ollama):
    (account,) = await open_accounts(ollama, read_ahead="off", default_genui="off")
    await fill(account, 5)
    await prepare(account)
    await account.chat()
    assert not ollama.seen("read_ahead")


async def test_nobody_has_another_users_conversation_read(open_accounts, ollama):
    ada, bo = await open_accounts(ollama, 2)
    await fill(ada, 1)
    await bo.request("POST", f"{ada.path}/prepare", {})
    await bo.append("Mine.")
    await prepare(bo)
    await read_up_to(ollama, "Mine.")
    assert not any("Ada" in call.prompt for call in ollama.seen("read_ahead"))
