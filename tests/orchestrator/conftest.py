from ipaddress import ip_network

import pytest

from breeze.orchestrator.fetching.fetcher import Fetcher
from tests.fakes.langfuse import FakeLangfuse
from tests.fakes.search import FakeSearxng, FakeTavily
from tests.fakes.site import ALLOWED, Site


@pytest.fixture
async def site():
    async with Site() as site:
        yield site


@pytest.fixture
async def tavily():
    async with FakeTavily() as tavily:
        yield tavily


@pytest.fixture
async def searxng():
    async with FakeSearxng() as searxng:
        yield searxng


@pytest.fixture
async def langfuse():
    async with FakeLangfuse() as langfuse:
        yield langfuse


@pytest.fixture
async def fetcher():
    fetcher = Fetcher([ip_network(ALLOWED)])
    yield fetcher
    await fetcher.close()
