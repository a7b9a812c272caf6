"""Stays connected to one MCP server, and knows its tools."""

import asyncio
import logging
from contextlib import suppress

from mcp import types
from mcp.client import Client, IncomingMessage

from breeze.orchestrator.servers.protocol import Json
from breeze.orchestrator.tools.mcp.config import Entry
from breeze.orchestrator.tools.mcp.transports import CALLER, open_client

log = logging.getLogger(__name__)

CHECK_SECONDS = 10
# A program may have to download itself first.
START_SECONDS = 120
# How long a call waits for a server that was down when last checked.
RETURN_SECONDS = 3


class NotSent(Exception):
    """The call surely did not reach its tool. The message is a clause for the user."""


def is_read_only(tool: types.Tool) -> bool:
    return bool(tool.annotations and tool.annotations.read_only_hint)


class Connection:
    def __init__(self, name: str, entry: Entry, seconds: float) -> None:
        self.name = name
        self.entry = entry
        self.problem = "it is starting"
        # As last listed. They stay while the server is down, so that a turn can say what it lacks.
        self.tools: list[types.Tool] = []
        self._seconds = seconds
        self._client: Client | None = None
        self._running = 0
        self._wanted = asyncio.Event()
        self._checked = asyncio.Event()

    async def keep(self) -> None:
        """Runs until cancelled. The SDK's client must be closed by the task that opened it."""
        pause = 1
        while True:
            try:
                await self._stay_connected()
            except Exception as error:
                if self._client:
                    # Most likely it was restarted, so those who wait get another try at once.
                    self._client, pause = None, 1
                    continue
                self._report(_cause(error))
            await self._rest(pause)
            pause = min(2 * pause, CHECK_SECONDS)

    async def check(self) -> None:
        checked = self._checked
        self._wanted.set()
        await checked.wait()

    async def call(self, tool: types.Tool, arguments: Json, user: str) -> types.CallToolResult:
        """No call is ever sent twice. So it first makes sure of the server, and of the tool."""
        deadline = asyncio.get_running_loop().time() + self._seconds
        try:
            async with asyncio.timeout(min(RETURN_SECONDS if self.problem else 1e9, self._seconds)):
                await self.check()
        except TimeoutError:
            raise NotSent("its server does not answer") from None
        if self.problem or not self._client:
            raise NotSent("its server is not available")
        known = (tool.name, is_read_only(tool))
        if all((each.name, is_read_only(each)) != known for each in self.tools):
            raise NotSent("its server no longer offers it")
        caller = CALLER.set(user)
        self._running += 1
        try:
            async with asyncio.timeout_at(deadline):
                return await self._client.call_tool(tool.name, arguments)
        finally:
            self._running -= 1
            CALLER.reset(caller)

    async def _stay_connected(self) -> None:
        async with (
            asyncio.timeout(START_SECONDS) as starting,
            open_client(self.entry, self._on_message) as client,
        ):
            starting.reschedule(None)
            while True:
                try:
                    async with asyncio.timeout(self._seconds):
                        self.tools = await _list_tools(client)
                except TimeoutError as error:
                    self._report(_cause(error))
                    # A server that does one thing at a time must not be ended in mid-call.
                    if self._running:
                        continue
                    raise
                self._client = client
                self._report("")
                await self._rest(CHECK_SECONDS)

    def _report(self, problem: str) -> None:
        if problem and problem != self.problem:
            log.warning("a tool server is down", extra={"server": self.name, "problem": problem})
        self.problem = problem
        self._wanted.clear()
        self._checked.set()
        self._checked = asyncio.Event()

    async def _rest(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._wanted.wait()

    async def _on_message(self, message: IncomingMessage) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._wanted.set()


async def _list_tools(client: Client) -> list[types.Tool]:
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return tools


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return "it does not answer"
    return " ".join(str(error).split())[:200] or type(error).__name__
