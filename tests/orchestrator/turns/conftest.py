import pymongo
import pytest

from tests.fakes.store import Account, add_user


@pytest.fixture(scope="session")
def uri(mongod):
    return mongod.uri()


@pytest.fixture
def open_accounts(stack, uri):
    """Starts all three services, and gives users who each have a conversation."""

    async def start(ollama, count=1, **settings):
        store = await stack.store(uri)
        orchestrator = await stack.orchestrator(ollama, store_target=store.address, **settings)
        client = await stack.gateway(orchestrator, store_target=store.address)
        with pymongo.MongoClient(uri) as mongo:
            users = [add_user(mongo.get_default_database()) for _ in range(count)]
        accounts = [Account(client, user) for user in users]
        for account in accounts:
            await account.new_conversation(title="Chosen")
        return accounts

    return start


@pytest.fixture
async def account(open_accounts, ollama):
    return (await open_accounts(ollama, default_genui="off"))[0]
