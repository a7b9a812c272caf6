"""Runs the web's tools as a turn does."""

from unittest.mock import Mock

from breeze.orchestrator.tools.running import merged, run_tools
from breeze.orchestrator.tools.tool import Tool


async def gather(web, *queries, urls=(), user="ann"):
    calls = [(Tool("fetch_url", "", {}, web.fetch), {"url": url}) for url in urls]
    calls += [(Tool("web_search", "", {}, web.search), {"query": query}) for query in queries]
    return merged(await run_tools(calls, Mock(**{"question.user_id": user})))
