"""The queue in front of the GPU. A request has a place throughout, and a slot for model calls."""

import time
from collections.abc import Callable, Sequence, Set
from typing import NamedTuple, Self, cast

from breeze.common.fairness import Claim, Shares, most_of
from breeze.orchestrator.metrics import TURNS

# After this many later arrivals have gone first, only those that are as overdue may.
MOST_PASSED_OVER = 32


class Work(NamedTuple):
    model: str
    title: bool


class Queue:
    def __init__(self, slots: int, waiting: int, loaded: Callable[[], Set[str]]) -> None:
        self.places = Shares("replies", 0, 0)
        # The places bound those who wait.
        self.slots = Shares("replies", 0, 0, waiting=2**31, prefer=self._preferred)
        self.most_waiting = waiting
        self.last_started = time.monotonic()
        self._loaded = loaded
        self._last_model = ""
        self.resize(slots)
        TURNS.labels("running").set_function(lambda: self.slots.held)
        TURNS.labels("queued").set_function(lambda: len(self.slots.waiting))

    def resize(self, slots: int) -> None:
        size = slots + self.most_waiting
        self.places.size, self.places.share = size, max(size // 4, most_of(min(size, 8)))
        self.slots.size, self.slots.share = slots, most_of(slots)
        self.slots.advance()

    def enter(self, user: str, *, title: bool = False) -> "Place":
        """Refuses at once if there is no room. Use the place in a `with`."""
        return Place(self, self.places.claim(user), title)

    def started(self, model: str) -> None:
        self._last_model, self.last_started = model, time.monotonic()

    def _preferred(self, claims: Sequence[Claim]) -> list[Claim]:
        # If the last call's model is not in memory yet, it is about to replace what is.
        loaded = self._loaded()
        warm = loaded if self._last_model in loaded else {self._last_model}

        def rank(claim: Claim) -> tuple[bool, bool, bool]:
            work, patient = cast(Work, claim.kind), claim.passed_over < MOST_PASSED_OVER
            # Strictly in order, a long queue would swap models on every turn.
            return patient, patient and work.title, work.model not in warm

        best = min(map(rank, claims))
        return [claim for claim in claims if rank(claim) == best]


class Place:
    def __init__(self, queue: Queue, claim: Claim, title: bool) -> None:
        self._queue, self._claim, self._title = queue, claim, title
        self._slot: Claim | None = None

    async def take_slot(self, model: str, on_wait: Callable[[], None]) -> None:
        """The slot is kept for the next call too, so that a turn does not queue twice."""
        if self._slot is None:
            self._slot = self._queue.slots.claim(self._claim.user, kind=Work(model, self._title))
        if not self._slot.granted.is_set():
            on_wait()
            await self._slot.granted.wait()
        self._queue.started(model)

    def free_slot(self) -> None:
        """Call it before waiting for anything but a model."""
        if self._slot:
            self._queue.slots.release(self._slot)
            self._slot = None

    def leave(self) -> None:
        """Harmless to repeat."""
        self.free_slot()
        self._queue.places.release(self._claim)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.leave()
