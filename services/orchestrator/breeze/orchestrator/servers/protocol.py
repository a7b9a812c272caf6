"""What the orchestrator needs of a model server. Requests are in OpenAI's form."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from breeze.common.roles import Role
from breeze.orchestrator.servers.tokens import TokenCounter
from breeze.v1.chat_pb2 import ToolCallDelta, Usage
from breeze.v1.orchestrator_pb2 import ModelStatus

Json = dict[str, Any]

MANY_PROMPTS = 16
# The capability that a role calls for.
NEEDS = {Role.VISION: "vision", Role.THINKING: "thinking", Role.ACQUIRE: "tools"}


@dataclass(frozen=True)
class Model:
    name: str
    capabilities: frozenset[str] = frozenset()
    # Under a billion parameters: too small to write a widget.
    tiny: bool = False
    # On UI_MODEL_BASE_URL.
    hosted: bool = False
    # Ollama passes its calls on to another machine.
    remote: bool = False
    # For how many prompts the server is known to reuse its work on an unchanged beginning.
    cached_prompts: int = 0
    # Its own system prompt, and its own temperature, top_p and max_tokens, where it has them.
    system: str = ""
    parameters: Mapping[str, float] = field(default_factory=dict, hash=False)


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

    # None when the model died, and "repetition" when Ollama ended a run of equal tokens.
    finish_reason: str | None = None
    usage: Usage = field(default_factory=Usage)
    chunks: int = 0


class ModelServer(Protocol):
    kind: str
    version: str
    # How many calls it can usefully be given at once.
    slots: int
    # By full name.
    models: Mapping[str, Model]
    # The names of the models that should leave memory last, the very last first.
    lasting: Sequence[str]

    @property
    def loaded(self) -> Set[str]: ...

    async def refresh(self) -> None:
        """Reads `models` and `loaded` again, so that no turn must ask."""

    async def window(self, model: Model) -> Window:
        """Loads the model if it is not in memory."""

    def likely_window(self, model: Model | None = None) -> Window:
        """A guess that loads nothing."""

    async def keep(self, model: Model) -> None:
        """Loads the model, and asks that it stay."""

    def fit_together(self, one: Model, other: Model) -> bool:
        """True until loading one has been seen to push out the other."""

    def describe(self) -> list[ModelStatus]: ...

    async def stream(
        self, request: Json, outcome: Outcome, on_delta: Callable[[Delta], None]
    ) -> None:
        """Cancelling stops the model. A callback costs less per token than an iterator."""

    async def complete(self, request: Json, outcome: Outcome) -> Json:
        """The reply's message."""

    async def embed(
        self, model: Model, texts: Sequence[str], dimensions: int, outcome: Outcome
    ) -> list[list[float]]:
        """Zero dimensions mean the model's own. A text that is too long is refused, not cut."""

    async def close(self) -> None: ...
