"""Asks the providers in order, remembers answers briefly, and rests one that keeps failing."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable, Sequence

from breeze.common.errors import Unavailable
from breeze.common.fairness import Shares
from breeze.orchestrator.chat.page import Page, printable
from breeze.orchestrator.tools.web.providers import Provider, ProviderFailed, QueryRefused

log = logging.getLogger(__name__)

# Tavily refuses a longer query.
MAX_QUERY = 400
CACHE_SECONDS = 300
CACHE_ENTRIES = 256
FAILURES_BEFORE_PAUSE = 3
PAUSE_SECONDS = 60


class SearchFailed(Exception):
    """No provider answered. The text says, for the operator, what each one did."""


def tidy_query(query: str) -> str:
    return " ".join(printable(query).split())[:MAX_QUERY]


class Search:
    def __init__(
        self, providers: Sequence[Provider], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.providers = providers
        self._clock = clock
        self._shares = Shares("searches", size=24, share=4, waiting=128)
        self._cache: dict[str, tuple[float, list[Page]]] = {}
        self._failures: Counter[str] = Counter()
        self._paused_until: dict[str, float] = {}

    async def find(self, query: str, user: str, seconds: float) -> list[Page]:
        key = query.casefold()
        expires, pages = self._cache.get(key, (0, []))
        if pages and self._clock() < expires:
            return pages
        try:
            async with asyncio.timeout(seconds / 2) as wait, self._shares.hold(user):
                # A provider gets the same time however long the wait was, or a user who keeps
                # the queue full could have it paused for all.
                wait.reschedule(None)
                pages = await self._ask_in_order(query, user, seconds)
        except (Unavailable, TimeoutError):
            raise SearchFailed("too many searches are under way") from None
        if pages:
            self._cache.pop(key, None)
            self._cache[key] = self._clock() + CACHE_SECONDS, pages
            if len(self._cache) > CACHE_ENTRIES:
                del self._cache[next(iter(self._cache))]
        return pages

    async def _ask_in_order(self, query: str, user: str, seconds: float) -> list[Page]:
        now = self._clock()
        ready = [each for each in self.providers if self._paused_until.get(each.name, now) <= now]
        reasons = [
            f"{each.name} is paused after repeated failures"
            for each in self.providers
            if each not in ready
        ]
        for index, provider in enumerate(ready):
            # A provider that hangs must leave time for those after it.
            share = (now + seconds - self._clock()) / (len(ready) - index)
            try:
                if pages := await self._ask(provider, query, user, share):
                    return pages
            except ProviderFailed as error:
                reasons.append(f"{provider.name} {error}")
                log.warning("A search failed", extra={"reason": reasons[-1]})
        if len(reasons) == len(self.providers):
            raise SearchFailed("; ".join(reasons) or "no provider is configured")
        return []

    async def _ask(self, provider: Provider, query: str, user: str, seconds: float) -> list[Page]:
        try:
            async with asyncio.timeout(seconds):
                pages = await provider.search(query, user)
        except QueryRefused:
            # One user's odd queries must not pause the provider for all.
            raise
        except (ProviderFailed, TimeoutError) as error:
            self._failures[provider.name] += 1
            if self._failures[provider.name] >= FAILURES_BEFORE_PAUSE:
                self._paused_until[provider.name] = self._clock() + PAUSE_SECONDS
            raise ProviderFailed(str(error) or "did not answer in time") from None
        self._failures[provider.name] = 0
        return pages
