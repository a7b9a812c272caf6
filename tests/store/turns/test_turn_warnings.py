"""A stored turn says what it left out of the conversation."""

from tests.fakes.client import eventually
from tests.fakes.ollama import DEFAULT_MODELS, Model
from tests.fakes.pictures import PIXEL
from tests.fakes.store import Account, add_user


async def open_account(stack, ollama, store, database):
    orchestrator = await stack.orchestrator(ollama, store_target=store.address)
    client = await stack.gateway(orchestrator, store_target=store.address)
    account = Account(client, add_user(database))
    await account.new_conversation(title="Chosen")
    return account


async def test_an_image_that_leaves_the_window_before_its_text_does(stack, ollama, store, database):
    account = await open_account(stack, ollama, store, database)
    await account.chat("What is this?", images=[PIXEL], genui="off")
    for role in ("user", "assistant"):
        await account.append("word " * 1000, role)
    reply = await account.chat("Its colour?", genui="off")

    assert ollama.seen("answer")[-1].body["messages"][1]["content"] == "What is this?"
    assert reply.warnings == ["image_omitted"]


async def test_the_first_turn_on_a_roomy_model_has_the_whole_history(stack, store, database):
    roomy = Model("qwen3:8b", ("completion", "thinking"), window=65536)
    ollama = await stack.ollama([DEFAULT_MODELS[0], roomy])
    account = await open_account(stack, ollama, store, database)
    for number in range(12):
        await account.append(f"Number{number} " + "word " * 1000, ("user", "assistant")[number % 2])
    await eventually(lambda: len(ollama.seen("generate")) == 2)

    reply = await account.chat(thinking=True, genui="off")
    assert "Number0" in ollama.seen("answer")[-1].prompt
    assert reply.warnings == []
