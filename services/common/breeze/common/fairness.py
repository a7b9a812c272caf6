"""Shares a bounded resource among users: a bound overall, a share each, and turns in rotation."""

import asyncio
import itertools
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from breeze.common.errors import Unavailable


@dataclass(eq=False)
class Claim:
    user: str
    amount: int
    # For `Shares.prefer`: what the work is, and how many later claims have gone before it.
    kind: object = None
    passed_over: int = 0
    granted: asyncio.Event = field(default_factory=asyncio.Event)


def most_of(size: int) -> int:
    """A share that leaves a quarter, and at least one, for the others."""
    return max(size - max(size // 4, 1), 1)


class Shares:
    """`size` units, of which one user holds at most `share`. Up to `waiting` claims wait for
    theirs, a quarter of them one user's, and any further claim is refused with `overloaded`.

    The empty user is a caller that speaks for many and names none, so only the bounds hold for
    it. `what` names the work in a refusal, in the plural. `prefer` narrows the claims that could
    go next; of those, the one whose user holds least and was served longest ago does.
    """

    def __init__(
        self,
        what: str,
        size: int,
        share: int,
        waiting: int = 0,
        prefer: Callable[[Sequence[Claim]], Sequence[Claim]] = lambda claims: claims,
    ) -> None:
        self.size, self.share = size, share
        self.held = 0
        self.waiting: list[Claim] = []
        self._what, self._most_waiting, self._prefer = what, waiting, prefer
        self._held_by = Counter[str]()
        # Of the users who hold or wait: how many claims they have, and when they were last served.
        self._claims = Counter[str]()
        self._served: dict[str, int] = {}
        self._clock = itertools.count(1)

    @asynccontextmanager
    async def hold(self, user: str, amount: int = 1) -> AsyncIterator[None]:
        """A caller that is cancelled gives back its units, or its place among those who wait."""
        claim = self.claim(user, amount)
        try:
            await claim.granted.wait()
            yield
        finally:
            self.release(claim)

    def claim(self, user: str, amount: int = 1, kind: object = None) -> Claim:
        """Wait for the claim's `granted` next, and always `release` it."""
        claim = Claim(user, amount, kind)
        self._claims[user] += 1
        self.waiting.append(claim)
        self.advance()
        if not claim.granted.is_set():
            mine = sum(other.user == user for other in self.waiting) if user else 0
            if len(self.waiting) > self._most_waiting or mine > max(self._most_waiting // 4, 1):
                self.release(claim)
                raise self._refusal(claim)
        return claim

    def release(self, claim: Claim) -> None:
        """Harmless to repeat."""
        if claim.granted.is_set():
            claim.granted.clear()
            self.held -= claim.amount
            self._held_by[claim.user] -= claim.amount
        elif claim in self.waiting:
            self.waiting.remove(claim)
        else:
            return
        self._claims[claim.user] -= 1
        if not self._claims[claim.user]:
            del self._claims[claim.user], self._held_by[claim.user]
            self._served.pop(claim.user, None)
        self.advance()

    def shrink(self, claim: Claim, amount: int) -> None:
        """A granted claim gives back all but `amount`."""
        self.held -= claim.amount - amount
        self._held_by[claim.user] -= claim.amount - amount
        claim.amount = amount
        self.advance()

    def advance(self) -> None:
        """Grants what can be granted. Call it after changing `size` or `share`."""
        while self.held < self.size and (able := list(filter(self._fits, self.waiting))):
            claim = min(
                self._prefer(able),
                key=lambda each: (self._held_by[each.user], self._served.get(each.user, 0)),
            )
            place = self.waiting.index(claim)
            for earlier in self.waiting[:place]:
                earlier.passed_over += 1
            del self.waiting[place]
            self.held += claim.amount
            self._held_by[claim.user] += claim.amount
            self._served[claim.user] = next(self._clock)
            claim.granted.set()

    def _fits(self, claim: Claim) -> bool:
        return self.held + claim.amount <= self.size and self._within_share(claim)

    def _within_share(self, claim: Claim) -> bool:
        held = self._held_by[claim.user]
        return not (claim.user and held) or held + claim.amount <= self.share

    def _refusal(self, claim: Claim) -> Unavailable:
        if self._within_share(claim):
            message = f"The server is busy with other {self._what}. Try again in a moment."
        else:
            message = f"You have too many {self._what} under way. Wait for one to end."
        return Unavailable("overloaded", message)
