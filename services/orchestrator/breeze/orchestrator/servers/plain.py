"""An OpenAI-compatible server of which nothing is known but one model's name and window."""

from collections.abc import Mapping, Set

from breeze.orchestrator.servers.completions import Completions
from breeze.orchestrator.servers.protocol import Model, Window
from breeze.orchestrator.servers.tokens import TokenCounter
from breeze.v1.orchestrator_pb2 import ModelStatus


class PlainServer(Completions):
    def __init__(self, base_url: str, api_key: str | None, model: Model, window: int) -> None:
        super().__init__(base_url, api_key)
        self.version = ""
        self.models: Mapping[str, Model] = {model.name: model}
        self.loaded: Set[str] = {model.name}
        self._window = Window(window, TokenCounter())

    async def refresh(self) -> None:
        pass

    async def window(self, model: Model) -> Window:
        return self._window

    def likely_window(self, model: Model | None = None) -> Window:
        return self._window

    async def keep(self, model: Model) -> None:
        pass

    def describe(self) -> list[ModelStatus]:
        return []
