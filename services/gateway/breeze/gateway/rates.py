"""Rate limits, counted here or shared between gateways through Valkey or Redis."""

import asyncio
import logging
import math
import time
from typing import Any

import limits
from limits.aio.storage import RedisStorage
from limits.aio.strategies import FixedWindowRateLimiter
from limits.errors import StorageError

from breeze.common.errors import RateLimited

logger = logging.getLogger(__name__)

SHARED_SECONDS = 0.25
# After a failure, requests do not wait for the shared counter for this long.
PAUSE_SECONDS = 5


class Counts:
    """Fixed windows, each begun by its caller's first request.

    The memory storage of `limits` walks through all callers on every request.
    """

    def __init__(self, rate: limits.RateLimitItem) -> None:
        self._amount, self._seconds = rate.amount, rate.get_expiry()
        # The end and the count of each window. All the older ones are over at `_turn_at`.
        self._newer: dict[int, tuple[float, int]] = {}
        self._older: dict[int, tuple[float, int]] = {}
        self._turn_at = 0.0

    def spend(self, caller: str, now: float) -> float | None:
        """The seconds that the caller must wait, if it is over the limit."""
        if now >= self._turn_at:
            self._newer, self._older, self._turn_at = {}, self._newer, now + self._seconds
        key = hash(caller)
        end, count = self._newer.get(key) or self._older.get(key) or (now, 0)
        if end <= now:
            end, count = now + self._seconds, 0
        if count >= self._amount:
            return end - now
        self._newer[key] = end, count + 1
        return None


class Rates:
    def __init__(self, rates: dict[str, str], storage_url: str | None) -> None:
        # The shortest window comes first, so that what it refuses uses up no longer one.
        self._rates = {
            name: [
                (rate, Counts(rate))
                for rate in sorted(set(limits.parse_many(text)), key=lambda rate: rate.get_expiry())
            ]
            for name, text in rates.items()
        }
        self._shared = None
        self._paused_until = 0.0
        if storage_url:
            storage = RedisStorage(storage_url, wrap_exceptions=True, implementation="valkey")
            self._shared = FixedWindowRateLimiter(storage)

    async def spend(self, name: str, caller: str) -> None:
        for rate, local in self._rates[name]:
            if (wait := await self._wait(rate, local, name, caller)) is not None:
                seconds = max(1, math.ceil(wait))
                raise RateLimited(
                    "rate_limited",
                    f"You are over the limit of {rate}. Try again in {seconds} s.",
                    hint=f"RATE_LIMIT_{name.upper()} sets it.",
                    retry_after=seconds,
                )

    async def _wait(
        self, rate: limits.RateLimitItem, local: Counts, name: str, caller: str
    ) -> float | None:
        if self._shared and time.monotonic() >= self._paused_until:
            try:
                async with asyncio.timeout(SHARED_SECONDS):
                    if await self._shared.hit(rate, name, caller):
                        return None
                    window = await self._shared.get_window_stats(rate, name, caller)
                    return window.reset_time - time.time()
            except (StorageError, TimeoutError):
                logger.warning("RATE_LIMIT_STORAGE is not answering, so this gateway counts alone")
                self._paused_until = time.monotonic() + PAUSE_SECONDS
        return local.spend(caller, time.monotonic())

    async def close(self) -> None:
        if self._shared:
            storage: Any = self._shared.storage
            await storage.bridge.get_connection().aclose()
