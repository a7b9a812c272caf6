"""Searching and reading pages, as tools."""

import asyncio

from breeze.common.worker import JobFailed
from breeze.common.worker_pool import WorkerPool
from breeze.orchestrator.calls.turn import Turn
from breeze.orchestrator.servers.protocol import Json
from breeze.orchestrator.settings import OrchestratorSettings
from breeze.orchestrator.tools.tool import Result, Tool
from breeze.orchestrator.tools.web.fetcher import Fetcher, FetchFailed, new_session
from breeze.orchestrator.tools.web.providers import configured_providers
from breeze.orchestrator.tools.web.search import Search, SearchFailed, tidy_query
from breeze.orchestrator.tools.web.urls import host_of
from breeze.v1.chat_pb2 import Warning

DEADLINE_SECONDS = 10
MAX_PAGE_BYTES = 3 * 2**20

_PAGE_TYPES = "text/html, text/plain;q=0.9, */*;q=0.1"


class Web:
    def __init__(
        self, settings: OrchestratorSettings, fetcher: Fetcher, seconds: float = DEADLINE_SECONDS
    ) -> None:
        self._fetcher = fetcher
        self._seconds = seconds
        # Providers are the operator's choice and often private, so they bypass the address check.
        self._session = new_session()
        # Not the fetcher's workers: a search that waits must not keep an image waiting.
        self._workers = WorkerPool(3)
        self._search = Search(configured_providers(settings, self._session, self._workers))
        self.providers = [provider.name for provider in self._search.providers]

    def offer(self, turn: Turn) -> list[Tool]:
        question, tools = turn.question, []
        if question.web_search is False:
            return []
        if self.providers:
            tools.append(Tool("web_search", "Searches the web.", _one("query"), self.search))
        elif question.web_search:
            hint = "Set TAVILY_API_KEY or SEARXNG_URL."
            turn.reply.warn("search_unavailable", "Web search is not set up on this server.", hint)
        return [*tools, Tool("fetch_url", "Reads a page.", _one("url"), self.fetch)]

    async def close(self) -> None:
        await self._session.close()
        await self._workers.close()

    async def search(self, arguments: Json, _: Turn) -> Result:
        try:
            pages = await self._search.find(tidy_query(arguments["query"]), self._seconds)
        except SearchFailed as error:
            return _failure("search_failed", f"Web search failed: {error}.")
        return Result(pages) if pages else _failure("search_empty", "A web search found nothing.")

    async def fetch(self, arguments: Json, _: Turn) -> Result:
        url = arguments["url"]
        try:
            async with asyncio.timeout(self._seconds):
                download = await self._fetcher.get(url, MAX_PAGE_BYTES, accept=_PAGE_TYPES)
                page = await self._fetcher.workers.run(
                    "breeze.orchestrator.tools.web.article:read",
                    [download.body],
                    url,
                    download.media_type,
                    download.charset,
                )
        except (FetchFailed, JobFailed, TimeoutError) as error:
            reason = str(error) or "it took too long"
            return _failure("fetch_failed", f"The page at {host_of(url)} was not read: {reason}.")
        return Result([page])


def _one(name: str) -> Json:
    return {"type": "object", "properties": {name: {"type": "string"}}, "required": [name]}


def _failure(code: str, message: str) -> Result:
    return Result(warnings=[Warning(code=code, message=message)])
