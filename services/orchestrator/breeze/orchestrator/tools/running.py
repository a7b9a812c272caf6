"""Runs the tool calls of one step together, while the turn holds no slot."""

import asyncio
import logging
from collections.abc import Sequence
from itertools import chain, zip_longest

from breeze.orchestrator.calls.turn import Turn
from breeze.orchestrator.chat.page import Page
from breeze.orchestrator.servers.protocol import Json
from breeze.orchestrator.tools.tool import Result, Tool
from breeze.orchestrator.tools.web.urls import page_key
from breeze.v1.chat_pb2 import Warning

log = logging.getLogger(__name__)


async def run_tools(calls: Sequence[tuple[Tool, Json]], turn: Turn) -> Result:
    """The best page of each call comes first, then the second best."""
    turn.place.free_slot()
    results = await asyncio.gather(*(_run(tool, arguments, turn) for tool, arguments in calls))
    pages: dict[object, Page] = {}
    for page in filter(None, chain.from_iterable(zip_longest(*(r.pages for r in results)))):
        pages.setdefault(page_key(page.url) if page.url else page, page)
    warnings = {each.message: each for result in results for each in result.warnings}
    return Result(list(pages.values()), list(warnings.values()))


async def _run(tool: Tool, arguments: Json, turn: Turn) -> Result:
    span = turn.trace.span(tool.name, input=arguments)
    try:
        result = await tool.run(arguments, turn)
    except Exception:
        # Whatever goes wrong in a tool, the turn goes on.
        log.exception("A tool failed", extra={"tool": tool.name})
        result = Result(warnings=[Warning(code="tool_failed", message="A tool could not be used.")])
    failure = result.warnings[0].message if result.warnings and not result.pages else None
    span.end(output=[vars(page) for page in result.pages], error=failure)
    return result
