"""Which models Ollama has in memory, with what windows, and which of them push each other out."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from breeze.orchestrator.metrics import MODEL_LOADS
from breeze.orchestrator.servers.ollama.routes import OllamaApi
from breeze.orchestrator.servers.protocol import Model
from breeze.orchestrator.servers.tokens import TokenCounter
from breeze.orchestrator.settings import full_name

# For a turn to send its prompt to the model that it has loaded, before the next load evicts that.
HANDOVER_SECONDS = 0.25


@dataclass
class Entry:
    model: Model
    digest: str
    weights: str
    trained_window: int
    # What our own load gave. Another client's runner may have a window that we will not get.
    own_window: int = 0
    window: int = 0
    counter: TokenCounter | None = None
    counting: asyncio.Lock = field(default_factory=asyncio.Lock)
    evictions: deque[float] = field(default_factory=lambda: deque(maxlen=1000))


class Runners:
    def __init__(self, ollama: OllamaApi) -> None:
        # The installed models, by full name.
        self.entries: dict[str, Entry] = {}
        self.loaded: set[str] = set()
        self.rivals: set[frozenset[str]] = set()
        self._ollama = ollama
        self._loading = asyncio.Lock()
        # The model that a turn has loaded and not yet used, and until when other loads wait for it.
        self._awaited = "", 0.0

    async def load(self, entry: Entry, lasting: Sequence[str], *, for_turn: bool) -> None:
        """Ollama evicts the idle model with the shortest keep-alive, so that follows `lasting`."""

        def hours(name: str) -> int:
            return 1 + (len(lasting) - lasting.index(name) if name in lasting else 0)

        name = entry.model.name
        async with self._loading:
            await self.read()
            if for_turn and entry.window and name in self.loaded:
                return
            await asyncio.sleep(self._awaited[1] - time.monotonic())
            before = self.loaded
            await self._ollama.load(name, hours(name))
            await self.read(just_loaded=entry)
            self._awaited = name, time.monotonic() + HANDOVER_SECONDS * for_turn
            if len(left := before - self.loaded) == 1 and name in self.loaded:
                # If one that should have gone sooner stayed, it was busy, and that proves nothing.
                (evicted,) = left
                if all(hours(other) >= hours(evicted) for other in before & self.loaded):
                    self.rivals.add(frozenset((name, evicted)))

    async def read(self, just_loaded: Entry | None = None) -> None:
        """Models with the same weights and window share a runner, which Ollama lists under the
        name of whichever came first."""
        windows: dict[str, int] = {}
        for runner in await self._ollama.loaded():
            window, listed = runner.context_length, self.entries.get(full_name(runner.name))
            windows[listed.model.name if listed else runner.name] = window
            weights = listed and listed.weights
            for entry in self.entries.values():
                shares = weights and weights == entry.weights
                if shares and (entry is just_loaded or entry.window == window):
                    windows.setdefault(entry.model.name, window)
        if just_loaded:
            just_loaded.own_window = windows.get(just_loaded.model.name, 0)
        self._take(windows)

    def used(self, name: str) -> None:
        if name == self._awaited[0]:
            self._awaited = "", 0.0

    def forget(self) -> None:
        """Ollama may come back with other settings, or on another GPU."""
        self._take({})
        self.rivals.clear()

    def _take(self, windows: dict[str, int]) -> None:
        arrived = windows.keys() - self.loaded
        for name in arrived:
            MODEL_LOADS.labels(name).inc()
        for entry in self.entries.values():
            name = entry.model.name
            if not windows:
                entry.own_window = 0
            entry.window = min(entry.own_window, windows.get(name, entry.window))
            if arrived and name in self.loaded and name not in windows:
                entry.evictions.append(time.monotonic())
        self.loaded = set(windows)
        self.rivals = {pair for pair in self.rivals if not pair <= self.loaded}
