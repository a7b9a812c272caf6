"""Reads pages: one that a user linked to, or those behind the best results of a search."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace

from breeze.common.errors import Unavailable
from breeze.common.fairness import Shares
from breeze.common.workers.child import JobFailed
from breeze.common.workers.pool import WorkerPool
from breeze.orchestrator.chat.page import Page
from breeze.orchestrator.fetching.fetcher import (
    MAX_REDIRECTS,
    TOO_MANY_REDIRECTS,
    Fetcher,
    FetchFailed,
)
from breeze.orchestrator.tools.web.urls import without_next_words

MAX_LINKED_BYTES = 16 * 2**20
MAX_RESULT_BYTES = 3 * 2**20
# With an excerpt of this length, the provider has read the page for us.
LONG_EXCERPT = 1500

_TYPES = "text/html, text/plain;q=0.9, application/pdf;q=0.8, */*;q=0.1"
_WORD = re.compile(r"\w{4,12}")


class Reader:
    def __init__(self, fetcher: Fetcher) -> None:
        self._fetcher = fetcher
        # A page counts for as many megabytes as it may have, until it has been parsed.
        self._shares = Shares("pages", size=192, share=48, waiting=128)
        # Not the decoders of images and files, whose jobs may take longer than a page can wait.
        self._workers = WorkerPool(3)

    async def linked(self, url: str, user: str) -> tuple[Page, bool]:
        """The page, and whether that is all of it. Raises FetchFailed."""
        try:
            return await self._read(url, MAX_LINKED_BYTES, user)
        except FetchFailed as error:
            if error.status != 404 or (shorter := without_next_words(url)) == url:
                raise
        return await self._read(shorter, MAX_LINKED_BYTES, user)

    async def results(
        self, found: Sequence[Page], most: int, user: str, seconds: float
    ) -> list[Page]:
        """A result whose page is not read in time keeps its excerpt."""
        best = [result for result in found if result.url][:most]
        brief = [result for result in best if len(result.text) < LONG_EXCERPT]
        pages = await asyncio.gather(*(self._result(result, user, seconds) for result in brief))
        read = dict(zip(brief, pages, strict=True))
        return [read.get(result, result) for result in found]

    async def close(self) -> None:
        await self._workers.close()

    async def _result(self, result: Page, user: str, seconds: float) -> Page:
        try:
            async with asyncio.timeout(seconds):
                page, _ = await self._read(result.url, MAX_RESULT_BYTES, user)
        except (FetchFailed, TimeoutError):
            return result
        # The site may show us a log-in or a consent form where it showed the provider more.
        words = _WORD.findall(result.text)[:20]
        holds_excerpt = 4 * sum(word in page.text for word in words) > 3 * len(words)
        whole = holds_excerpt and "\n" not in result.text
        text = page.text if whole else f"{result.text}\n{page.text}"
        return replace(result, text=text, date=result.date or page.date)

    async def _read(self, url: str, max_bytes: int, user: str) -> tuple[Page, bool]:
        try:
            async with self._shares.hold(user, max_bytes // 2**20):
                page, whole = await self._follow(url, max_bytes, user)
        except JobFailed as error:
            raise FetchFailed(str(error)) from None
        except Unavailable as error:
            raise FetchFailed("the server is busy", error.hint or error.message) from None
        return replace(page, url=url), whole

    async def _follow(self, url: str, max_bytes: int, user: str) -> tuple[Page, bool]:
        for _ in range(MAX_REDIRECTS + 1):
            got = await self._fetcher.get(url, max_bytes, accept=_TYPES)
            answer: tuple[Page, bool] | str = await self._workers.run(
                "breeze.orchestrator.tools.web.article:read",
                [got.body],
                *(got.url, got.content_type, got.refresh, got.cut),
                user=user,
            )
            if not isinstance(answer, str):
                return answer
            url = answer
        raise FetchFailed(TOO_MANY_REDIRECTS)
