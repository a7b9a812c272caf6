import os
import re

import hypothesis
import pytest
import uvloop

pytest.register_assert_rewrite("tests.fakes")

from tests.fakes.mongod import mongod  # noqa: E402, F401
from tests.fakes.people import company  # noqa: E402, F401
from tests.fakes.processes import Stack  # noqa: E402
from tests.fakes.search import FakeSearxng  # noqa: E402

hypothesis.settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("quick")

_SETTING = re.compile(
    r"(ACQUIRE|BREEZE|FETCH|GATEWAY|GRPC_TLS|LANGFUSE|MAX|MCP|METRICS|MODEL|MONGO|OLLAMA|OPENAI"
    r"|ORCHESTRATOR|OTEL|RATE_LIMIT|SEARCH|SEARXNG|SHUTDOWN|STORE|TAVILY|TOOL|UI_MODEL|WEB)_.*"
    r"|STORAGE_PER_USER_MB|RETENTION_DAYS|API_KEY|TOKENS_PER_DAY|LOG_LEVEL",
    re.IGNORECASE,
)


def _new_loop():
    def handle(loop, context):
        # uvloop would only log pytest-timeout's exception, and the test would hang on.
        if isinstance(context.get("exception"), pytest.fail.Exception):
            loop.stop()
        loop.default_exception_handler(context)

    loop = uvloop.new_event_loop()
    loop.set_exception_handler(handle)
    return loop


def pytest_asyncio_loop_factories():
    """Tests run on the loop that the services run on."""
    return {"uvloop": _new_loop}


@pytest.fixture(scope="session", autouse=True)
def _clean_environment(tmp_path_factory):
    """Neither the developer's settings nor their `.env` reach a test."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(filter(_SETTING.fullmatch, os.environ)):
            patch.delenv(name)
        patch.setenv("BREEZE_HOME", str(tmp_path_factory.mktemp("home")))
        # The stand-in providers' results name sites that do not exist.
        patch.setenv("SEARCH_READ_PAGES", "0")
        patch.chdir(tmp_path_factory.mktemp("cwd"))
        yield


@pytest.fixture
async def stack(tmp_path):
    async with Stack(tmp_path) as stack:
        yield stack


@pytest.fixture
async def ollama(stack):
    """A stand-in Ollama that has the default models."""
    return await stack.ollama()


@pytest.fixture
async def searxng(stack):
    return await stack.enter_async_context(FakeSearxng())


@pytest.fixture
async def client(stack, ollama):
    """A client of a gateway, before an orchestrator, before `ollama`."""
    return await stack.breeze(ollama)
