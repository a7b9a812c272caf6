"""Connects to the servers of MCP_CONFIG."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from breeze.orchestrator.settings import OrchestratorSettings
from breeze.orchestrator.tools.mcp.config import read_config

if TYPE_CHECKING:
    from breeze.orchestrator.tools.mcp.toolbox import McpTools


@asynccontextmanager
async def mcp_tools(settings: OrchestratorSettings) -> AsyncIterator[list["McpTools"]]:
    """One toolbox or none. The SDK is slow to import, so only those who use it pay."""
    if settings.mcp_config is None:
        yield []
        return
    entries = read_config(settings.mcp_config)
    from breeze.orchestrator.tools.mcp.toolbox import McpTools

    tools = McpTools(entries, settings.tool_timeout_seconds)
    try:
        await tools.start()
        yield [tools]
    finally:
        await tools.close()
