import pytest

from breeze.orchestrator.settings import OrchestratorSettings
from breeze.orchestrator.tools.web.tools import Web


@pytest.fixture
def make_web(stack, fetcher):
    def make(seconds=20, **settings):
        web = Web(OrchestratorSettings.load(api_key="key", **settings), fetcher, seconds)
        stack.push_async_callback(web.close)
        return web

    return make
