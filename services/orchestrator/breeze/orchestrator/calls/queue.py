"""The queue in front of the GPU."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Set
from dataclasses import dataclass, field

from breeze.common.errors import Unavailable
from breeze.orchestrator.metrics import TURNS

# After this many later arrivals have gone first, only those that are as overdue may.
MOST_PASSED_OVER = 32


@dataclass(eq=False)
class Ticket:
    user: str
    model: str = ""
    title: bool = False
    passed_over: int = 0
    started: asyncio.Event = field(default_factory=asyncio.Event)


class Admission:
    def __init__(self, slots: int, places: int, loaded: Callable[[], Set[str]]) -> None:
        self.slots = slots
        self.places = places
        self.running: set[Ticket] = set()
        self.queued: list[Ticket] = []
        self.last_started = time.monotonic()
        self._reserved: set[Ticket] = set()
        self._loaded = loaded
        self._last_model = ""
        # Turns started per user since that user last had none here.
        self._served: dict[str, int] = {}
        self._present = Counter[str]()

    def check_room(self) -> None:
        if len(self.running) + len(self.queued) + len(self._reserved) >= self.slots + self.places:
            raise Unavailable(
                "overloaded", "The server is busy with other replies. Try again in a moment."
            )

    def reserve(self, user: str) -> Ticket:
        """Keeps a place, but no slot, for work that is not ready yet. Always call `leave`."""
        self.check_room()
        self._reserved.add(ticket := Ticket(user))
        return ticket

    def join(self, ticket: Ticket, model: str, *, title: bool = False) -> None:
        """Wait for the ticket's `started` next."""
        self._reserved.remove(ticket)
        ticket.model, ticket.title = model, title
        if ticket.user not in self._served:
            # A newcomer joins the current round, with no credit for having been away.
            waiting = (self._served[other.user] for other in self.queued)
            self._served[ticket.user] = max(min(waiting, default=0) - 1, 0)
        self._present[ticket.user] += 1
        self.queued.append(ticket)
        self._advance()

    def leave(self, ticket: Ticket) -> None:
        self._reserved.discard(ticket)
        if ticket in self.running:
            self.running.remove(ticket)
        elif ticket in self.queued:
            self.queued.remove(ticket)
        else:
            return
        self._present[ticket.user] -= 1
        if not self._present[ticket.user]:
            del self._present[ticket.user], self._served[ticket.user]
        self._advance()

    def _advance(self) -> None:
        while self.queued and len(self.running) < self.slots:
            ticket = self._next()
            place = self.queued.index(ticket)
            for earlier in self.queued[:place]:
                earlier.passed_over += 1
            del self.queued[place]
            self.running.add(ticket)
            self._served[ticket.user] += 1
            self._last_model, self.last_started = ticket.model, time.monotonic()
            ticket.started.set()
        TURNS.labels("running").set(len(self.running))
        TURNS.labels("queued").set(len(self.queued))

    def _next(self) -> Ticket:
        # If the last turn's model is not in memory yet, it is about to replace what is.
        loaded = self._loaded()
        warm = loaded if self._last_model in loaded else {self._last_model}
        if overdue := [t for t in self.queued if t.passed_over >= MOST_PASSED_OVER]:
            # Strictly in order, a long queue would swap models on every turn.
            return min(overdue, key=lambda t: t.model not in warm)
        return min(self.queued, key=lambda t: (t.title, t.model not in warm, self._served[t.user]))
