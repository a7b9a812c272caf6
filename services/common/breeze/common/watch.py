"""Answers that are kept fresh in the background, so that a request seldom waits for one."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Generic, TypeVar

from breeze.common.errors import BreezeError

logger = logging.getLogger(__name__)

Value = TypeVar("Value")
_Match = Callable[[str, Value | None], bool]

REFRESH_SECONDS = 1.0
IDLE_SECONDS = 15 * 60
MOST_NAMES = 10_000
NAMES_PER_FETCH = 500
PATIENCE_SECONDS = 0.5


@asynccontextmanager
async def repeating(step: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
    """Takes `step` every second for as long as the block runs, whether or not it fails."""

    async def repeat() -> None:
        while True:
            await asyncio.sleep(REFRESH_SECONDS)
            try:
                with suppress(BreezeError):
                    await step()
            except Exception:
                logger.exception("upkeep failed")

    task = asyncio.create_task(repeat())
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])


class Watch(Generic[Value]):
    """The values of the names that were asked for lately. While `fetch` fails, the last ones hold.

    `fetch` leaves out a name that has no value.
    """

    def __init__(self, fetch: Callable[[list[str]], Awaitable[Mapping[str, Value]]]) -> None:
        self._fetch = fetch
        self._values: dict[str, Value | None] = {}
        # When each was last asked for, oldest first.
        self._asked: dict[str, float] = {}
        self._failing = False
        # For each fetch under way, what has been forgotten since it began.
        self._forgotten: dict[object, list[_Match[Value]]] = {}

    def known(self, name: str) -> Value | None:
        if (value := self._values.get(name)) is not None:
            self._touch(name)
        return value

    async def look_up(self, name: str) -> Value | None:
        """Fails with `fetch`. A name with no value is not kept."""
        with self._fetching() as outdated:
            value = (await self._fetch([name])).get(name)
        if value is not None and not outdated(name, value):
            self._values[name] = value
            self._touch(name)
        return value

    async def guess(self, name: str) -> Value | None:
        """Never fails. It waits briefly for a name that is new, and not at all during an outage."""
        self._touch(name)
        if name not in self._values and not self._failing:
            try:
                with self._fetching() as outdated:
                    async with asyncio.timeout(PATIENCE_SECONDS):
                        value = (await self._fetch([name])).get(name)
            except (BreezeError, TimeoutError):
                self._failing = True
            else:
                if outdated(name, value):
                    return value
                self._values.setdefault(name, value)
                self._touch(name)
        return self._values.get(name)

    async def refresh(self) -> None:
        """The values change all at once, as it returns."""
        idle_since = time.monotonic() - IDLE_SECONDS
        while self._asked and next(iter(self._asked.values())) < idle_since:
            self._drop_oldest()
        names, found = list(self._asked), dict[str, Value]()
        try:
            with self._fetching() as outdated:
                for start in range(0, len(names), NAMES_PER_FETCH):
                    found |= await self._fetch(names[start : start + NAMES_PER_FETCH])
        except BreezeError:
            self._failing = True
            raise
        self._failing = False
        for name in names:
            if name in self._asked and not outdated(name, value := found.get(name)):
                self._values[name] = value

    def forget(self, name: str) -> None:
        self._forget(lambda each, _: each == name)

    def forget_where(self, condition: Callable[[Value], bool]) -> None:
        self._forget(lambda _, value: value is not None and condition(value))

    def _forget(self, match: _Match[Value]) -> None:
        self._values = {k: value for k, value in self._values.items() if not match(k, value)}
        for matches in self._forgotten.values():
            matches.append(match)

    @contextmanager
    def _fetching(self) -> Iterator[_Match[Value]]:
        """Gives the test of whether a fetched value was forgotten during the block."""
        matches = self._forgotten.setdefault(fetch := object(), [])
        try:
            yield lambda name, value: any(match(name, value) for match in matches)
        finally:
            del self._forgotten[fetch]

    def _touch(self, name: str) -> None:
        self._asked.pop(name, None)
        self._asked[name] = time.monotonic()
        if len(self._asked) > MOST_NAMES:
            self._drop_oldest()

    def _drop_oldest(self) -> None:
        name = next(iter(self._asked))
        del self._asked[name]
        self._values.pop(name, None)
