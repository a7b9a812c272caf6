"""A reply as it grows."""

import time
from collections.abc import Callable
from typing import Any

from breeze.orchestrator.metrics import FIRST_TOKEN_SECONDS
from breeze.v1.chat_pb2 import Admitted, Done, Event

# Takes a reply's events, and never makes the model wait.
Listener = Callable[[Event], None]


class Reply:
    def __init__(self, listener: Listener = lambda _: None, message_id: str = "") -> None:
        self.text = ""
        self.reasoning = ""
        # Filled in as the turn goes, so that a stopped reply has its model and sources too.
        self.done = Done()
        self._tell = listener
        self._since = time.monotonic()
        listener(Event(admitted=Admitted(message_id=message_id)))

    def lap(self, phase: str) -> None:
        """Ends a phase of the wait for the first token."""
        since, self._since = self._since, time.monotonic()
        FIRST_TOKEN_SECONDS.labels(phase).observe(self._since - since)

    def status(self, status: str, **details: Any) -> None:
        """`details` are an event's `tool` or `progress`."""
        self._tell(Event(status=status, **details))

    def warn(self, code: str, message: str, hint: str = "") -> None:
        if all(given.code != code for given in self.done.warnings):
            self.done.warnings.add(code=code, message=message, hint=hint)

    def add(self, reasoning: str, text: str) -> None:
        if reasoning:
            self.reasoning += reasoning
            self._tell(Event(reasoning=reasoning))
        if text:
            self.text += text
            self._tell(Event(text=text))

    def finish(self) -> None:
        self._tell(Event(done=self.done))
