"""The one interface of all that a turn can acquire."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from breeze.orchestrator.calls.turn import Turn
from breeze.orchestrator.chat.page import Page
from breeze.orchestrator.servers.protocol import Json
from breeze.v1.chat_pb2 import Warning


@dataclass(frozen=True)
class Result:
    # Best first.
    pages: Sequence[Page] = ()
    warnings: Sequence[Warning] = ()


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    # The JSON Schema of its arguments.
    parameters: Json
    run: Callable[[Json, Turn], Awaitable[Result]]
    read_only: bool = True


class Toolbox(Protocol):
    def offer(self, turn: Turn) -> list[Tool]:
        """The tools that this turn may use."""
