"""Ollama, which loads models on demand and tells a model's window only once it is loaded."""

import asyncio
import time
from collections import deque
from collections.abc import Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, field

from breeze.common.errors import BreezeError
from breeze.orchestrator.metrics import MODEL_LOADS
from breeze.orchestrator.servers.completions import Completions, refusal
from breeze.orchestrator.servers.ollama_api import Listed, OllamaApi
from breeze.orchestrator.servers.protocol import Model, Window
from breeze.orchestrator.servers.tokens import TokenCounter
from breeze.orchestrator.settings import STARTER_MODEL, ModelSettings, full_name
from breeze.v1.orchestrator_pb2 import ModelStatus

SMALLEST_DEFAULT_WINDOW = 4096


@dataclass
class _Entry:
    model: Model
    digest: str
    weights: str
    trained_window: int
    # What our own load gave. Another client's runner may have a window that we will not get.
    own_window: int = 0
    window: int = 0
    counter: TokenCounter | None = None
    preparing: asyncio.Lock = field(default_factory=asyncio.Lock)
    evictions: deque[float] = field(default_factory=lambda: deque(maxlen=1000))


class OllamaServer(Completions):
    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings.ollama_base_url)
        self.version = ""
        self.models: Mapping[str, Model] = {}
        self.loaded: Set[str] = set()
        self._ollama = OllamaApi(settings.ollama_root)
        # The names that the operator wrote, by full name.
        self._wanted = {full_name(n): n for n in (STARTER_MODEL, *settings.models.values())}
        self._entries: dict[str, _Entry] = {}
        # The weights of each model that has been shown, by digest.
        self._weights: dict[str, str] = {}
        self._guesser = TokenCounter()

    async def refresh(self) -> None:
        try:
            self.version = self.version or await self._ollama.version()
            entries = [await self._entry(listed) for listed in await self._ollama.installed()]
            self._entries = {entry.model.name: entry for entry in entries if entry}
            await self._read_loaded()
            self.models = {full_name(name): entry.model for name, entry in self._entries.items()}
        except BreezeError:
            self.version = ""
            self._set_loaded({})
            raise

    async def keep(self, model: Model) -> None:
        await self._ollama.load(model.name)

    async def close(self) -> None:
        await super().close()
        await self._ollama.close()

    async def window(self, model: Model) -> Window:
        if (entry := self._entries.get(model.name)) is None:
            raise refusal(404)
        if not (entry.window and entry.counter):
            async with entry.preparing:
                entry.counter = entry.counter or await self._counter(model)
                if not entry.window:
                    await self._ollama.load(model.name)
                    await self._read_loaded(just_loaded=entry)
        return Window(entry.window or self._cautious_window(entry), entry.counter)

    def _cautious_window(self, entry: _Entry) -> int:
        """For a model that another pushed out of memory before its window could be read."""
        windows = (other.window for other in self._entries.values() if other.window)
        window = min(windows, default=SMALLEST_DEFAULT_WINDOW)
        return min(window, entry.trained_window or window)

    def likely_window(self, model: Model | None = None) -> Window:
        """One Ollama gives its models much the same window."""
        entry = self._entries.get(model.name) if model else None
        known = max((other.window for other in self._entries.values()), default=0)
        window = (entry and entry.window) or known or 262_144
        return Window(window, (entry and entry.counter) or self._guesser)

    def describe(self) -> list[ModelStatus]:
        hour_ago = time.monotonic() - 3600
        return [
            ModelStatus(
                name=name,
                capabilities=sorted(entry.model.capabilities),
                loaded=name in self.loaded,
                context_length=entry.window,
                evictions=sum(moment > hour_ago for moment in entry.evictions),
            )
            for name, entry in self._entries.items()
        ]

    async def _entry(self, listed: Listed) -> _Entry | None:
        if (name := self._wanted.get(full_name(listed.name))) is None:
            return None
        if (known := self._entries.get(name)) and known.digest == listed.digest:
            return known
        try:
            shown = await self._ollama.show(name)
        except BreezeError:
            # One damaged model must not take the others out of service.
            return None
        tiny = listed.details.parameter_size.endswith(("M", "K"))
        model = Model(name, frozenset(shown.capabilities or ()), tiny)
        self._weights[listed.digest] = shown.weights
        return _Entry(model, listed.digest, shown.weights, shown.trained_window)

    async def _counter(self, model: Model) -> TokenCounter:
        return await asyncio.to_thread(TokenCounter, await self._ollama.vocabulary(model.name))

    async def _read_loaded(self, just_loaded: _Entry | None = None) -> None:
        """Models with the same weights and window share a runner, which Ollama lists under the
        name of whichever came first."""
        windows: dict[str, int] = {}
        for runner in await self._ollama.loaded():
            window, weights = runner.context_length, await self._weights_of(runner)
            windows[self._wanted.get(full_name(runner.name), runner.name)] = window
            for name, entry in self._entries.items():
                shares = weights and weights == entry.weights
                if shares and (entry is just_loaded or entry.window == window):
                    windows.setdefault(name, window)
        if just_loaded:
            just_loaded.own_window = windows.get(just_loaded.model.name, 0)
        self._set_loaded(windows)

    async def _weights_of(self, runner: Listed) -> str:
        if runner.digest not in self._weights:
            with suppress(BreezeError):
                self._weights[runner.digest] = (await self._ollama.show(runner.name)).weights
        return self._weights.get(runner.digest, "")

    def _set_loaded(self, windows: dict[str, int]) -> None:
        arrived = windows.keys() - self.loaded
        for name in arrived:
            MODEL_LOADS.labels(name).inc()
        for name, entry in self._entries.items():
            if not windows:
                # Ollama may have restarted with another window.
                entry.own_window = 0
            entry.window = min(entry.own_window, windows.get(name, entry.window))
            if arrived and name in self.loaded and name not in windows:
                entry.evictions.append(time.monotonic())
        self.loaded = set(windows)
