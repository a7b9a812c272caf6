"""Counts model calls, and refuses users who are disabled or past their quota."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress

import grpc

from breeze.common.channels import call_options
from breeze.common.errors import BreezeError, RateLimited, calling
from breeze.common.people import account_disabled, end_of, plain_id, today
from breeze.common.settings import ServiceSettings
from breeze.common.watch import Watch, repeating
from breeze.orchestrator.usage.ledger import Ledger
from breeze.v1.chat_pb2 import Usage
from breeze.v1.people_pb2 import GetStandingsRequest, RecordUsageRequest, Standing
from breeze.v1.people_pb2_grpc import AccessServiceStub

logger = logging.getLogger(__name__)

CALL_SECONDS = 10
LAST_FLUSH_SECONDS = 3


class Meter:
    """A user has used what the store last said, and what is in the ledger."""

    def __init__(self, channel: grpc.aio.Channel, settings: ServiceSettings) -> None:
        self._store = AccessServiceStub(channel)
        self._settings = settings
        self._tokens_per_day = settings.tokens_per_day
        self._standings = Watch(self._fetch)
        self._ledger = Ledger()

    async def check(self, user_id: str, *, spends: bool = True) -> Standing:
        if not (user := plain_id(user_id)):
            return Standing()
        standing = await self._standings.guess(user)
        standing = standing or Standing(tokens_per_day=self._tokens_per_day)
        if standing.disabled:
            raise account_disabled()
        if spends and standing.HasField("tokens_per_day"):
            date = today().isoformat()
            stored = standing.used if standing.date == date else 0
            if stored + self._ledger.tokens(date, user) >= standing.tokens_per_day:
                raise _quota_exceeded(standing.tokens_per_day)
        return standing

    async def admit(self, _method: str, request: object) -> None:
        """Comes before every call, so that no new one can forget to refuse a disabled user."""
        await self.check(getattr(request, "user_id", ""), spends=False)

    def record(self, user_id: str, model: str, usage: Usage) -> None:
        tokens = usage.prompt_tokens, usage.completion_tokens
        self._ledger.add(today().isoformat(), plain_id(user_id), model, *tokens)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Leave it after the last model call has ended, and before the channel closes."""
        try:
            async with repeating(self._exchange):
                yield
        finally:
            await self._flush()

    async def _exchange(self) -> None:
        if batch := self._ledger.batch():
            await self._send(batch)
        await self._standings.refresh()
        # Only now do the standings include the batch.
        self._ledger.settle()

    async def _flush(self) -> None:
        with suppress(BreezeError, TimeoutError):
            async with asyncio.timeout(LAST_FLUSH_SECONDS):
                while batch := self._ledger.batch():
                    await self._send(batch)
                    self._ledger.settle()
        if self._ledger.rows:
            logger.warning("no store took the last usage", extra={"rows": self._ledger.rows})

    async def _send(self, batch: RecordUsageRequest) -> None:
        with calling("store"):
            await self._store.RecordUsage(batch, **call_options(self._settings, CALL_SECONDS))

    async def _fetch(self, users: list[str]) -> Mapping[str, Standing]:
        request = GetStandingsRequest(user_ids=users, tokens_per_day=self._tokens_per_day)
        with calling("store"):
            options = call_options(self._settings, CALL_SECONDS)
            return (await self._store.GetStandings(request, **options)).standings


def _quota_exceeded(limit: int) -> RateLimited:
    seconds = max(math.ceil(end_of(today()).timestamp() - time.time()), 1)
    hours, minutes = divmod(math.ceil(seconds / 60), 60)
    return RateLimited(
        "quota_exceeded",
        f"You have used your {limit:,} tokens for today. They renew in {hours} h {minutes} min.",
        hint="`breeze users quota EMAIL TOKENS` changes one user's limit; TOKENS_PER_DAY, all.",
        retry_after=seconds,
    )
