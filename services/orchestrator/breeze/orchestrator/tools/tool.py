"""The one interface of all that a turn can acquire."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from breeze.orchestrator.calls.turn import Turn
from breeze.orchestrator.chat.page import Page
from breeze.orchestrator.servers.protocol import Json
from breeze.v1.chat_pb2 import Warning
from breeze.v1.orchestrator_pb2 import ToolServerStatus


@dataclass(frozen=True)
class Result:
    # Best first.
    pages: Sequence[Page] = ()
    warnings: Sequence[Warning] = ()
    # False if the call failed. Its pages then tell the model why.
    ok: bool = True
    # The tool never got the call, so even one that writes may be tried again.
    refused: bool = False
    # More tools that the turn's later steps may use.
    tools: Sequence["Tool"] = ()


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    # The JSON Schema of its arguments.
    parameters: Json
    run: Callable[[Json, Turn], Awaitable[Result]]
    read_only: bool = True
    # The message's own words point to it, so the user is told if it has to be withheld.
    asked_for: bool = False


class Toolbox(Protocol):
    def offer(self, turn: Turn) -> list[Tool]:
        """The tools that this turn may use, the likeliest first."""


@runtime_checkable
class HasServers(Protocol):
    """A toolbox whose tools live elsewhere."""

    def describe_servers(self) -> list[ToolServerStatus]: ...
