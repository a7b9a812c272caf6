"""The search services, behind one interface."""

import json
import re
from dataclasses import dataclass
from typing import Any, Protocol

import aiohttp
from yarl import URL

from breeze.common.workers.child import JobFailed
from breeze.common.workers.pool import WorkerPool
from breeze.orchestrator.chat.page import Page
from breeze.orchestrator.fetching.fetcher import read_body
from breeze.orchestrator.fetching.proxy import Proxy
from breeze.orchestrator.settings import OrchestratorSettings
from breeze.orchestrator.tools.web.results import MAX_RESULTS, pages_of, unresponsive

MAX_ANSWER_BYTES = 2 * 2**20

# At the start of a word, SearXNG reads these as commands: an engine, a redirect, a language or
# a time limit.
_SEARXNG_COMMAND = re.compile(r"(?<!\S)[!:<]+")


class ProviderFailed(Exception):
    """The text is a clause for the log and the operator, without the query or an address."""


class QueryRefused(ProviderFailed):
    """The provider works, but not for this query."""


class Provider(Protocol):
    name: str

    async def search(self, query: str, user: str) -> list[Page]: ...


@dataclass(frozen=True)
class Client:
    """Providers are the operator's choice and often private, so their addresses are not checked."""

    session: aiohttp.ClientSession
    proxy: Proxy

    async def ask(self, method: str, url: URL, hints: dict[int, str], **request: Any) -> list[Page]:
        # A redirect would take the query to a host that the operator did not name.
        request |= {"allow_redirects": False, "proxy": self.proxy.to(url)}
        try:
            async with self.session.request(method, url, **request) as response:
                if (status := response.status) != 200:
                    kind = QueryRefused if status in (400, 422) else ProviderFailed
                    hint = f" ({hints[status]})" if status in hints else ""
                    raise kind(f"answered with status {status}{hint}")
                body, cut = await read_body(response, MAX_ANSWER_BYTES)
        except (aiohttp.ClientError, ValueError):
            way = " through WEB_PROXY" if request["proxy"] else ""
            raise ProviderFailed(f"could not be reached{way}") from None
        if cut:
            raise ProviderFailed("sent too long an answer")
        try:
            pages = pages_of(answer := json.loads(body))
        except (ValueError, KeyError, TypeError, RecursionError):
            raise ProviderFailed("sent something other than search results") from None
        if not pages and (engines := unresponsive(answer)):
            # Some engine is nearly always down, so this is no reason to pause the provider.
            raise QueryRefused(f"found nothing, and these engines failed: {engines}")
        return pages


class Tavily:
    name = "tavily"

    def __init__(self, client: Client, base_url: str, key: str) -> None:
        self._client = client
        self._url = URL(base_url) / "search"
        self._headers = {"Authorization": f"Bearer {key}"}

    async def search(self, query: str, user: str) -> list[Page]:
        key, quota = "check TAVILY_API_KEY", "its quota is used up"
        hints = {401: key, 403: key, 429: "too many searches", 432: quota, 433: quota}
        body = {"query": query, "max_results": MAX_RESULTS}
        return await self._client.ask("POST", self._url, hints, headers=self._headers, json=body)


class Searxng:
    name = "searxng"

    def __init__(self, client: Client, url: str) -> None:
        """Other apps want `/search?q=<query>` in the URL. Its further parameters are kept."""
        self._client = client
        given = URL(url)
        path = given.path.rstrip("/").removesuffix("/search") + "/search"
        self._url = given.with_path(path, keep_query=True)

    async def search(self, query: str, user: str) -> list[Page]:
        url = self._url.update_query(q=_SEARXNG_COMMAND.sub("", query), format="json")
        hints = {403: "add json to search.formats in its settings.yml", 429: "its limiter is on"}
        return await self._client.ask("GET", url, hints)


class Ddgs:
    name = "ddgs"

    def __init__(self, workers: WorkerPool, proxy: str | None) -> None:
        self._workers, self._proxy = workers, proxy

    async def search(self, query: str, user: str) -> list[Page]:
        job = "breeze.orchestrator.tools.web.ddgs:search"
        try:
            results = await self._workers.run(job, [query], MAX_RESULTS, self._proxy, user=user)
        except JobFailed as error:
            raise ProviderFailed(str(error)) from None
        return pages_of({"results": results})


def configured_providers(
    settings: OrchestratorSettings, session: aiohttp.ClientSession, workers: WorkerPool
) -> list[Provider]:
    client = Client(session, Proxy(settings.web_proxy, settings.web_proxy_bypass))
    usable: dict[str, Provider] = {}
    if settings.tavily_api_key:
        usable["tavily"] = Tavily(client, settings.tavily_base_url, settings.tavily_api_key)
    if settings.searxng_url:
        usable["searxng"] = Searxng(client, settings.searxng_url)
    if "ddgs" in settings.search_providers:
        usable["ddgs"] = Ddgs(workers, settings.web_proxy)
    return [usable[name] for name in dict.fromkeys(settings.search_providers or usable)]
