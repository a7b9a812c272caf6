import pytest

from tests.fakes.client import eventually
from tests.fakes.rpc import Rpc
from tests.fakes.tool_server import ToolServer


@pytest.fixture
def company(stack, request):
    return ToolServer(stack, getattr(request, "param", "stdio"))


@pytest.fixture
def start(stack, ollama, company):
    """Gives a client, whose `tool_server()` is the status of the company's server."""

    async def start(entry=None, *, models=ollama, up=True, **settings):
        client = await stack.breeze(models, **await company.settings(**entry or {}), **settings)
        rpc = await stack.enter_async_context(Rpc(client.orchestrator))

        async def tool_server():
            (status,) = (await rpc.status()).tool_servers
            return status

        async def settled():
            status = await tool_server()
            return status.offered_tools if up else status.problem != "it is starting"

        client.tool_server = tool_server
        await eventually(settled, 60)
        return client

    return start
