"""Opens the SDK's client on a program or a URL."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar
from urllib.parse import quote

import httpx2
from mcp.client import Client
from mcp.client.session import MessageHandlerFnT
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from breeze.orchestrator.tools.mcp.config import Entry

MAX_EVENT_BYTES = 32 * 2**20
CONNECT_SECONDS = 5

# The SDK sends each request in the context of the task that made it.
CALLER: ContextVar[str] = ContextVar("caller", default="")


@asynccontextmanager
async def open_client(entry: Entry, on_message: MessageHandlerFnT) -> AsyncIterator[Client]:
    async with AsyncExitStack() as stack:
        if entry.url:
            http = httpx2.AsyncClient(
                headers=entry.headers,
                # Each request has a deadline of its own, and a stream of notices has none.
                timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
                event_hooks={"request": [_name_caller]},
                # With a transport given, no proxy is taken from the environment.
                transport=httpx2.AsyncHTTPTransport(),
            )
            transport = streamable_http_client(
                entry.url,
                http_client=await stack.enter_async_context(http),
                max_sse_event_size=MAX_EVENT_BYTES,
                keep_open_on_network_error=True,
            )
        else:
            transport = stdio_client(
                StdioServerParameters(
                    command=entry.command, args=entry.args, env=entry.env, cwd=entry.cwd
                )
            )
        client = Client(
            transport, message_handler=on_message, cache=None, validate_tool_results=False
        )
        yield await stack.enter_async_context(client)


async def _name_caller(request: httpx2.Request) -> None:
    if user := CALLER.get():
        request.headers["X-User-Id"] = quote(user, safe="@:+|")
