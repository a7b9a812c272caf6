"""Searching and reading pages, as tools."""

import asyncio
import time

from breeze.common.workers.pool import WorkerPool
from breeze.orchestrator.calls.turn import Turn
from breeze.orchestrator.fetching.fetcher import Fetcher, FetchFailed, new_session
from breeze.orchestrator.servers.protocol import Json
from breeze.orchestrator.settings import OrchestratorSettings
from breeze.orchestrator.tools.tool import Result, Tool
from breeze.orchestrator.tools.web.providers import configured_providers
from breeze.orchestrator.tools.web.reader import Reader
from breeze.orchestrator.tools.web.search import Search, SearchFailed, tidy_query
from breeze.orchestrator.tools.web.urls import host_of
from breeze.v1.chat_pb2 import Warning

DEADLINE_SECONDS = 10
# Of that time, for the pages behind results: one slow site should not hold up every answer.
RESULTS_SHARE = 0.3


class Web:
    def __init__(
        self, settings: OrchestratorSettings, fetcher: Fetcher, seconds: float = DEADLINE_SECONDS
    ) -> None:
        self._reader = Reader(fetcher)
        self._pages_to_read = settings.search_read_pages
        self._seconds = seconds
        self._session = new_session()
        # Not the reader's workers: a search that waits must not keep a page waiting.
        self._workers = WorkerPool(6)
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
        await self._reader.close()

    async def search(self, arguments: Json, turn: Turn) -> Result:
        query, user, began = tidy_query(arguments["query"]), turn.question.user_id, time.monotonic()
        try:
            found = await self._search.find(query, user, self._seconds)
        except SearchFailed as error:
            return _failure("search_failed", "The web search failed. Try again later.", f"{error}.")
        if not found:
            return _failure("search_empty", "A web search found nothing.")
        seconds = min(self._seconds * RESULTS_SHARE, began + self._seconds - time.monotonic())
        return Result(await self._reader.results(found, self._pages_to_read, user, seconds))

    async def fetch(self, arguments: Json, turn: Turn) -> Result:
        name = f"The page at {host_of(url := arguments['url'])}"
        try:
            async with asyncio.timeout(self._seconds):
                page, whole = await self._reader.linked(url, turn.question.user_id)
        except FetchFailed as error:
            return _failure("fetch_failed", f"{name} was not read: {error}.", error.hint)
        except TimeoutError:
            return _failure("fetch_failed", f"{name} was not read: it took too long.")
        cut = Warning(code="page_cut", message=f"{name} is very long, so only its start was read.")
        return Result([page], [] if whole else [cut])


def _one(name: str) -> Json:
    return {"type": "object", "properties": {name: {"type": "string"}}, "required": [name]}


def _failure(code: str, message: str, hint: str = "") -> Result:
    return Result(warnings=[Warning(code=code, message=message, hint=hint)])
