"""What each model's prompt cache holds, as far as this replica's own calls tell."""

import time
from collections.abc import Sequence, Set
from typing import NamedTuple

from breeze.orchestrator.servers.protocol import Json, Model

Conversation = tuple[str, str]


class _Use(NamedTuple):
    messages: Sequence[Json]
    at: float


class Caches:
    def __init__(self) -> None:
        self._uses: dict[str, dict[Conversation, _Use]] = {}

    def note(self, model: Model, conversation: Conversation, messages: Sequence[Json]) -> None:
        uses = self._uses.setdefault(model.name, {})
        uses.pop(conversation, None)
        uses[conversation] = _Use(messages, time.monotonic())
        if len(uses) > max(model.cached_prompts, 1):
            del uses[next(iter(uses))]

    def held(self, model: Model, conversation: Conversation) -> Sequence[Json]:
        use = self._uses.get(model.name, {}).get(conversation)
        return use.messages if use else ()

    def forget(self, model: Model) -> None:
        self._uses.pop(model.name, None)

    def used_by_others(self, user: str, models: Set[str], seconds: float) -> bool:
        since = time.monotonic() - seconds
        uses = (item for name in models for item in self._uses.get(name, {}).items())
        return any(owner != user and use.at > since for (owner, _), use in uses)
