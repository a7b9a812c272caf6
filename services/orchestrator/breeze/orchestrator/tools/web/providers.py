"""The search services, behind one interface."""

import json
import re
from typing import Any, Protocol

import aiohttp

from breeze.common.worker import JobFailed
from breeze.common.worker_pool import WorkerPool
from breeze.orchestrator.chat.page import Page, clean_page
from breeze.orchestrator.settings import OrchestratorSettings
from breeze.orchestrator.tools.web.fetcher import read_body
from breeze.orchestrator.tools.web.urls import is_web_url

MAX_RESULTS = 5
MAX_ANSWER_BYTES = 2 * 2**20
MAX_SNIPPET = 10_000

# At the start of a word, SearXNG reads these as commands: an engine, a redirect, a language or
# a time limit.
_SEARXNG_COMMAND = re.compile(r"(?<!\S)[!:<]+")


class ProviderFailed(Exception):
    """The text is a clause for the log and the user, without the query or an address."""


class QueryRefused(ProviderFailed):
    """The provider works, but not for this query."""


class Provider(Protocol):
    name: str

    async def search(self, query: str) -> list[Page]: ...


class Tavily:
    name = "tavily"

    def __init__(self, session: aiohttp.ClientSession, base_url: str, key: str) -> None:
        self._session = session
        self._url = f"{base_url}/search"
        self._headers = {"Authorization": f"Bearer {key}"}

    async def search(self, query: str) -> list[Page]:
        key, quota = "check TAVILY_API_KEY", "its quota is used up"
        return await _ask(
            self._session,
            "POST",
            self._url,
            {401: key, 403: key, 429: "too many searches", 432: quota, 433: quota},
            headers=self._headers,
            json={"query": query, "max_results": MAX_RESULTS},
        )


class Searxng:
    name = "searxng"

    def __init__(self, session: aiohttp.ClientSession, base_url: str) -> None:
        self._session = session
        self._url = base_url.removesuffix("/search") + "/search"

    async def search(self, query: str) -> list[Page]:
        return await _ask(
            self._session,
            "GET",
            self._url,
            {403: "add json to search.formats in its settings.yml", 429: "its limiter is on"},
            params={"q": _SEARXNG_COMMAND.sub("", query), "format": "json"},
        )


class Ddgs:
    name = "ddgs"

    def __init__(self, workers: WorkerPool) -> None:
        self._workers = workers

    async def search(self, query: str) -> list[Page]:
        try:
            results = await self._workers.run(
                "breeze.orchestrator.tools.web.ddgs:search", [query], MAX_RESULTS
            )
        except JobFailed as error:
            raise ProviderFailed(str(error)) from None
        return _pages(results)


def configured_providers(
    settings: OrchestratorSettings, session: aiohttp.ClientSession, workers: WorkerPool
) -> list[Provider]:
    usable: dict[str, Provider] = {}
    if settings.tavily_api_key:
        usable["tavily"] = Tavily(session, settings.tavily_base_url, settings.tavily_api_key)
    if settings.searxng_url:
        usable["searxng"] = Searxng(session, settings.searxng_url)
    if "ddgs" in settings.search_providers:
        usable["ddgs"] = Ddgs(workers)
    return [usable[name] for name in dict.fromkeys(settings.search_providers or usable)]


async def _ask(
    session: aiohttp.ClientSession, method: str, url: str, hints: dict[int, str], **request: Any
) -> list[Page]:
    try:
        # A redirect would take the query to a host that the operator did not name.
        async with session.request(method, url, allow_redirects=False, **request) as response:
            if (status := response.status) != 200:
                kind = QueryRefused if status in (400, 422) else ProviderFailed
                hint = f" ({hints[status]})" if status in hints else ""
                raise kind(f"answered with status {status}{hint}")
            download = await read_body(response, MAX_ANSWER_BYTES)
    except (aiohttp.ClientError, ValueError):
        raise ProviderFailed("could not be reached") from None
    if download.cut:
        raise ProviderFailed("sent too long an answer")
    try:
        return _pages(json.loads(download.body)["results"])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise ProviderFailed("sent something other than search results") from None


def _pages(results: list[Any]) -> list[Page]:
    """One odd result does not spoil the others."""
    pages = []
    for result in results[: 10 * MAX_RESULTS]:
        title, url, content = (_text(result, key) for key in ("title", "url", "content"))
        if is_web_url(url) and (title or content):
            pages.append(clean_page(title, url, content[:MAX_SNIPPET] or title))
    return pages[:MAX_RESULTS]


def _text(result: object, key: str) -> str:
    value = result.get(key) if isinstance(result, dict) else None
    return value.strip() if isinstance(value, str) else ""
