import pymongo
import pytest

from tests.fakes.store import Account, StoreRpc, add_user


@pytest.fixture(scope="session")
def uri(mongod):
    """Indexes are slow to make, so tests share a database and each has its own user."""
    return mongod.uri()


@pytest.fixture(scope="session")
def database(uri):
    with pymongo.MongoClient(uri) as client:
        yield client.get_default_database()


@pytest.fixture
async def store(stack, uri):
    return await stack.store(uri)


@pytest.fixture
async def rpc(store, database):
    async with StoreRpc(store, add_user(database)) as rpc:
        await rpc.new_conversation()
        yield rpc


@pytest.fixture
async def replica(stack, uri, rpc):
    """The same user and conversation, through a second store."""
    async with StoreRpc(await stack.store(uri), *rpc.ids.values()) as replica:
        yield replica


@pytest.fixture
def short_leases(monkeypatch):
    """Name it before `rpc`."""
    monkeypatch.setattr("breeze.store.upkeep.SWEEP_SECONDS", 0.03)


@pytest.fixture
async def account(stack, store, database):
    """Through a gateway that has no orchestrator."""
    account = Account(await stack.gateway(store_target=store.address), add_user(database))
    await account.new_conversation()
    return account


@pytest.fixture
def cheap_hashes(monkeypatch):
    monkeypatch.setattr("breeze.store.accounts.passwords.COST", 4)
