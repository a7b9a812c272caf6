"""A stored turn says what it left out of the conversation."""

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
