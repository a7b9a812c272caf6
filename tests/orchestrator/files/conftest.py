import pytest

from tests.fakes.files import Owner


@pytest.fixture(scope="session")
def uri(mongod):
    return mongod.uri()


@pytest.fixture
async def owner(stack, ollama, uri):
    return await Owner.start(stack, ollama, uri)
