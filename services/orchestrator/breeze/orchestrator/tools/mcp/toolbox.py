"""The tools of all MCP servers, of which a turn is offered a few."""

import asyncio
from collections.abc import Mapping
from functools import partial

from mcp import types

from breeze.orchestrator.calls.turn import Turn
from breeze.orchestrator.prompts.markers import inert
from breeze.orchestrator.servers.protocol import Json
from breeze.orchestrator.tools.deciding.gate import is_plain
from breeze.orchestrator.tools.deciding.grammar import closed
from breeze.orchestrator.tools.mcp.config import Entry
from breeze.orchestrator.tools.mcp.connection import Connection, is_read_only
from breeze.orchestrator.tools.mcp.results import STATUS_HINT, call, full_name
from breeze.orchestrator.tools.mcp.shortlist import MAX_OFFERED, Shortlist
from breeze.orchestrator.tools.running import result_page
from breeze.orchestrator.tools.tool import Result, Tool
from breeze.v1.orchestrator_pb2 import ToolServerStatus

MAX_DESCRIPTION = 400
# A server that needs longer to start is not waited for.
START_SECONDS = 5
FIND = "find_tools"


class McpTools:
    def __init__(self, entries: Mapping[str, Entry], seconds: float) -> None:
        self._servers = [Connection(name, entry, seconds) for name, entry in entries.items()]
        self._keepers: list[asyncio.Task[None]] = []
        self._listed: list[list[types.Tool]] = []
        self._shortlist = Shortlist([])

    async def start(self) -> None:
        self._keepers = [asyncio.create_task(server.keep()) for server in self._servers]
        checks = asyncio.gather(*(server.check() for server in self._servers))
        await asyncio.wait([checks], timeout=START_SECONDS)
        checks.cancel()

    async def close(self) -> None:
        for keeper in self._keepers:
            keeper.cancel()
        await asyncio.gather(*self._keepers, return_exceptions=True)

    def describe_servers(self) -> list[ToolServerStatus]:
        return [
            ToolServerStatus(
                name=server.name,
                problem=server.problem or _missing(server),
                offered_tools=len(offered := _allowed(server)),
                withheld_tools=len(server.tools) - len(offered),
            )
            for server in self._servers
        ]

    def offer(self, turn: Turn) -> list[Tool]:
        question = turn.question
        if not question.tools:
            return []
        shortlist = self._current()
        earlier = next((m.content for m in reversed(question.history) if m.role == "user"), "")
        tools = shortlist.for_message(question.text, earlier)
        if not tools and is_plain(question.text):
            return []
        if down := [server.name for server in self._servers if server.problem and not server.tools]:
            message = f"The tools of {', '.join(down)} are not available."
            turn.reply.warn("tool_unavailable", message, STATUS_HINT)
        return tools if shortlist.is_short else [*tools, self._finder()]

    def _current(self) -> Shortlist:
        if (listed := [server.tools for server in self._servers]) != self._listed:
            tools = [_tool(server, tool) for server in self._servers for tool in _allowed(server)]
            self._shortlist = Shortlist(tools)
        self._listed = listed
        return self._shortlist

    def _finder(self) -> Tool:
        """For a message whose words, or whose language, are not those of the descriptions."""
        names = ", ".join(server.name for server in self._servers)
        description = (
            f"Finds more tools for the company's own systems ({names}). "
            "Give English keywords for what is needed."
        )
        return Tool(FIND, description, closed({"keywords": {"type": "string"}}), self._find)

    async def _find(self, arguments: Json, _: Turn) -> Result:
        found = self._current().matching(arguments["keywords"])[: MAX_OFFERED - 1]
        if not found:
            return Result([result_page(FIND, arguments, "There is no such tool.")])
        return Result(tools=found)


def _allowed(server: Connection) -> list[types.Tool]:
    return [t for t in server.tools if server.entry.allows(t.name, read_only=is_read_only(t))]


def _missing(server: Connection) -> str:
    names = sorted(set(server.entry.tools or ()) - {tool.name for tool in server.tools})
    return f"it has no tool named {', '.join(names)}" if names else ""


def _tool(server: Connection, tool: types.Tool) -> Tool:
    description = " ".join(inert((tool.description or "")[:MAX_DESCRIPTION]).split())
    run = partial(call, server, tool)
    return Tool(full_name(server, tool), description, tool.input_schema, run, is_read_only(tool))
