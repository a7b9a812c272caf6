"""Runs a turn's searches and page fetches together."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from breeze.common.worker import JobFailed
from breeze.common.worker_pool import WorkerPool
from breeze.orchestrator.chat.page import Page
from breeze.orchestrator.settings import OrchestratorSettings
from breeze.orchestrator.tools.web.fetcher import Fetcher, FetchFailed, new_session
from breeze.orchestrator.tools.web.providers import configured_providers
from breeze.orchestrator.tools.web.search import Search, SearchFailed, tidy_query
from breeze.orchestrator.tools.web.urls import host_of, is_web_url, page_key
from breeze.orchestrator.tracing.traces import Trace
from breeze.v1 import chat_pb2

log = logging.getLogger(__name__)

DEADLINE_SECONDS = 10
MAX_PAGE_BYTES = 3 * 2**20

_PAGE_TYPES = "text/html, text/plain;q=0.9, */*;q=0.1"

Outcome = list[Page] | chat_pb2.Warning


@dataclass(frozen=True)
class Findings:
    pages: list[Page]
    warnings: list[chat_pb2.Warning]
    # The web was asked, and gave nothing.
    failed: bool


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

    async def gather(self, queries: Sequence[str], urls: Sequence[str], trace: Trace) -> Findings:
        """Fetched pages come first, then the best result of each query, then the second best."""
        links = {page_key(url): url for url in urls if is_web_url(url)}
        asked = {query.casefold(): query for query in map(tidy_query, queries) if query}
        outcomes = await asyncio.gather(
            *(_traced(trace, "fetch_url", self._fetch, url) for url in links.values()),
            *(_traced(trace, "web_search", self._find, query) for query in asked.values()),
        )
        pages: dict[str, Page] = {}
        ranks = zip_longest(*(outcome for outcome in outcomes if isinstance(outcome, list)))
        for page in filter(None, chain.from_iterable(ranks)):
            pages.setdefault(page_key(page.url), page)
        warnings = {each.message: each for each in outcomes if not isinstance(each, list)}
        return Findings(list(pages.values()), list(warnings.values()), bool(outcomes) and not pages)

    async def close(self) -> None:
        await self._session.close()
        await self._workers.close()

    async def _find(self, query: str) -> Outcome:
        try:
            pages = await self._search.find(query, self._seconds)
        except SearchFailed as error:
            return chat_pb2.Warning(code="search_failed", message=f"Web search failed: {error}.")
        return pages or chat_pb2.Warning(code="search_empty", message="A web search found nothing.")

    async def _fetch(self, url: str) -> Outcome:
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
            return chat_pb2.Warning(
                code="fetch_failed", message=f"The page at {host_of(url)} was not read: {reason}."
            )
        return [page]


async def _traced(
    trace: Trace, name: str, tool: Callable[[str], Awaitable[Outcome]], argument: str
) -> Outcome:
    span = trace.span(name, input=argument)
    try:
        outcome = await tool(argument)
    except Exception:
        # Whatever goes wrong on the web, the turn goes on.
        log.exception("A tool failed", extra={"tool": name})
        outcome = chat_pb2.Warning(code="tool_failed", message="The web could not be used.")
    if isinstance(outcome, list):
        span.end(output=[vars(page) for page in outcome])
    else:
        span.end(error=outcome.message)
    return outcome
