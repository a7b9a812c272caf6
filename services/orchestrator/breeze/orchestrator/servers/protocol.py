"""What the orchestrator needs of a model server. Requests are in OpenAI's form."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from breeze.orchestrator.servers.tokens import TokenCounter
from breeze.v1.chat_pb2 import ToolCallDelta, Usage
from breeze.v1.orchestrator_pb2 import ModelStatus

Json = dict[str, Any]


@dataclass(frozen=True)
class Model:
    name: str
    capabilities: frozenset[str] = frozenset()
    # Under a billion parameters: too small to write a widget.
    tiny: bool = False
    # On UI_MODEL_BASE_URL.
    hosted: bool = False


class Window(NamedTuple):
    tokens: int
    counter: TokenCounter


class Delta(NamedTuple):
    reasoning: str
    text: str
    tool_calls: Sequence[ToolCallDelta] = ()


@dataclass
class Outcome:
    """Filled in as a call goes, so that one that is cancelled has its count too."""

    # None when the reply was cut: Ollama gives no other sign of that.
    finish_reason: str | None = None
    usage: Usage = field(default_factory=Usage)
    chunks: int = 0


class ModelServer(Protocol):
    version: str
    # By full name.
    models: Mapping[str, Model]
    loaded: Set[str]

    async def refresh(self) -> None:
        """Reads `models` and `loaded` again, so that no turn must ask."""

    async def window(self, model: Model) -> Window:
        """May have to load the model."""

    def likely_window(self, model: Model | None = None) -> Window:
        """A guess that loads nothing."""

    async def keep(self, model: Model) -> None:
        """Loads the model, and asks that it stay."""

    def describe(self) -> list[ModelStatus]: ...

    async def stream(
        self, request: Json, outcome: Outcome, on_delta: Callable[[Delta], None]
    ) -> None:
        """Cancelling stops the model. A callback costs less per token than an iterator."""

    async def complete(self, request: Json, outcome: Outcome) -> Json:
        """The reply's message."""

    async def close(self) -> None: ...
