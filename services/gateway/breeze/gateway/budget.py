"""Bounds the memory that requests and answers hold, overall and for each user."""

import asyncio

from breeze.common.errors import Unavailable
from breeze.common.fairness import Claim, Shares
from breeze.common.limits import MAX_BODY_BYTES

# Bodies up to this size have room of their own, so they never wait behind large ones.
SMALL_BYTES = 256 * 1024
WAIT_SECONDS = 30
# Every step with a huge text pauses the others, so one user's may not follow each other closely.
HUGE_BYTES = 40 * 2**20
REST_SECONDS = 3


class Budget:
    def __init__(self) -> None:
        self.small = Shares("requests", 64 * 2**20, 16 * 2**20, waiting=256)
        self.large = Shares("large requests", 3 * MAX_BODY_BYTES, MAX_BODY_BYTES, waiting=128)
        # A body takes up to seven times its size while Python holds its text.
        self.parsed = Shares("large requests", 5 * MAX_BODY_BYTES // 4, MAX_BODY_BYTES, waiting=768)
        # Each holds a batch of the store's for as long as its reader takes.
        self.downloads = Shares("lists and downloads", 128, 4, waiting=1024)


class Held:
    """What one request holds of the budget."""

    def __init__(self, budget: Budget, user: str) -> None:
        self.budget, self._user = budget, user
        self._claims: dict[Shares, Claim] = {}

    async def take(self, shares: Shares, amount: int = 1) -> None:
        self._claims[shares] = claim = shares.claim(self._user, amount)
        if not claim.granted.is_set():
            try:
                await asyncio.wait_for(claim.granted.wait(), WAIT_SECONDS)
            except TimeoutError:
                message = "The server is busy with other large requests. Try again in a moment."
                raise Unavailable("overloaded", message) from None

    async def make_room(self, size: int) -> None:
        """For a body of this size, in place of any room that it had."""
        self.release()
        await self.take(self.budget.small if size <= SMALL_BYTES else self.budget.large, size)

    def keep(self, size: int) -> None:
        """No more than so many bytes of the body are still needed."""
        claim = self._claims.get(self.budget.large)
        if claim and size < claim.amount:
            self.budget.large.shrink(claim, size)

    def rest_if_huge(self) -> None:
        """For a body that was received and answered: its room stays taken for a moment."""
        large = self.budget.large
        if (claim := self._claims.get(large)) and claim.amount > HUGE_BYTES:
            del self._claims[large]
            asyncio.get_running_loop().call_later(REST_SECONDS, large.release, claim)

    def release(self, only: Shares | None = None) -> None:
        for shares in [each for each in self._claims if only in (each, None)]:
            shares.release(self._claims.pop(shares))
