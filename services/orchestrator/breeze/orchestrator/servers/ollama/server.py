"""Ollama, which loads models on demand and tells a model's window only once it is loaded."""

import asyncio
import re
import time
from collections.abc import Mapping, Sequence, Set

import httpx2

from breeze.common.errors import BreezeError
from breeze.orchestrator.servers.completions import Completions
from breeze.orchestrator.servers.ollama.routes import Listed, OllamaApi
from breeze.orchestrator.servers.ollama.runners import Entry, Runners
from breeze.orchestrator.servers.ollama.schemas import compilable
from breeze.orchestrator.servers.plain import ASSUMED_WINDOW
from breeze.orchestrator.servers.protocol import MANY_PROMPTS, Json, Model, Outcome, Window
from breeze.orchestrator.servers.refusals import refusal
from breeze.orchestrator.servers.tokens import TokenCounter
from breeze.orchestrator.settings import ModelSettings, full_name
from breeze.v1.chat_pb2 import Usage
from breeze.v1.orchestrator_pb2 import ModelStatus

SMALLEST_DEFAULT_WINDOW = 4096


class OllamaServer(Completions):
    kind = "Ollama"

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings.server)
        self.version = ""
        # Each of several models can be writing a reply.
        self.slots = max(4, settings.ollama_num_parallel or 0)
        self.models: Mapping[str, Model] = {}
        self.lasting: Sequence[str] = ()
        self._ollama = OllamaApi(self.api)
        self._runners = Runners(self._ollama)
        # The names as the operator wrote them, by full name.
        self._spelled = {full_name(name): name for name in settings.models.values()}
        self._remote: set[str] = set()
        self._remote_window = settings.model_context_length or ASSUMED_WINDOW
        self._guesser = TokenCounter()

    @property
    def loaded(self) -> Set[str]:
        """A cloud model is never among Ollama's runners, and needs no loading."""
        return self._runners.loaded | self._remote if self._remote else self._runners.loaded

    async def refresh(self) -> None:
        try:
            if not self.version:
                self.version, self._runners.entries = await self._ollama.version(), {}
            found = await asyncio.gather(*map(self._read, await self._ollama.installed()))
            entries = {full_name(entry.model.name): entry for entry in found if entry}
            self._runners.entries = entries
            self._remote = {entry.model.name for entry in entries.values() if entry.model.remote}
            await self._runners.read()
            self.models = {name: entry.model for name, entry in entries.items()}
        except BreezeError:
            self.version = ""
            self._runners.forget()
            raise

    async def window(self, model: Model) -> Window:
        entry = self._entry(model)
        if model.remote:
            return self.likely_window(model)
        if not entry.counter:
            async with entry.counting:
                if not entry.counter:
                    vocabulary = await self._ollama.vocabulary(model.name)
                    entry.counter = await asyncio.to_thread(TokenCounter, vocabulary)
        # Each load may give another window: Ollama shrinks it when memory is short.
        if not (entry.window and model.name in self._runners.loaded):
            await self._runners.load(entry, self.lasting, for_turn=True)
        return Window(entry.window or self._cautious_window(entry), entry.counter)

    def likely_window(self, model: Model | None = None) -> Window:
        """One Ollama gives its models much the same window."""
        entries = self._runners.entries
        entry = entries.get(full_name(model.name)) if model else None
        known = (other.window if model else self._window(other) for other in entries.values())
        window = (entry and self._window(entry)) or max(known, default=0) or 262_144
        return Window(window, (entry and entry.counter) or self._guesser)

    async def keep(self, model: Model) -> None:
        if not model.remote:
            await self._runners.load(self._entry(model), self.lasting, for_turn=False)

    def fit_together(self, one: Model, other: Model) -> bool:
        return frozenset((one.name, other.name)) not in self._runners.rivals

    def describe(self) -> list[ModelStatus]:
        hour_ago, loaded = time.monotonic() - 3600, self.loaded
        return [
            ModelStatus(
                name=entry.model.name,
                capabilities=sorted(entry.model.capabilities),
                loaded=entry.model.name in loaded,
                context_length=self._window(entry),
                evictions=sum(moment > hour_ago for moment in entry.evictions),
            )
            for entry in self._runners.entries.values()
        ]

    def translate(self, request: Json) -> Json:
        """It ignores `max_completion_tokens`, and takes 1.0 for sampling that is left out."""
        model = self.models.get(full_name(request["model"]))
        body = {**(model.parameters if model else {}), **request}
        if limit := request.get("max_completion_tokens"):
            body["max_tokens"] = limit
        if "response_format" in body:
            body["response_format"] = compilable(body["response_format"])
        return body

    async def send(self, request: Json) -> httpx2.Response:
        response = await super().send(request)
        self._runners.used(request["model"])
        return response

    async def embed(
        self, model: Model, texts: Sequence[str], dimensions: int, outcome: Outcome
    ) -> list[list[float]]:
        answer = await self._ollama.embed(model.name, texts, dimensions)
        tokens = answer.prompt_eval_count
        outcome.finish_reason = "stop"
        outcome.usage = Usage(prompt_tokens=tokens, total_tokens=tokens)
        return answer.embeddings

    def _entry(self, model: Model) -> Entry:
        if (entry := self._runners.entries.get(full_name(model.name))) is None:
            raise refusal(404)
        return entry

    def _window(self, entry: Entry) -> int:
        """Zero until it is known."""
        return entry.trained_window or self._remote_window if entry.model.remote else entry.window

    def _cautious_window(self, entry: Entry) -> int:
        """For a model that another pushed out of memory before its window could be read."""
        windows = (other.window for other in self._runners.entries.values() if other.window)
        window = min(windows, default=SMALLEST_DEFAULT_WINDOW)
        return min(window, entry.trained_window or window)

    async def _read(self, listed: Listed) -> Entry | None:
        key = full_name(listed.name)
        if (known := self._runners.entries.get(key)) and known.digest == listed.digest:
            return known
        try:
            shown = await self._ollama.show(listed.name)
        except BreezeError:
            # One damaged model must not take the others out of service.
            return None
        remote = bool(shown.remote_host or listed.remote_host)
        # From 0.30 on it runs models in llama-server, which keeps many prompts.
        current = [*map(int, re.findall(r"\d+", self.version)[:2])] >= [0, 30]
        model = Model(
            self._spelled.get(key, listed.name),
            frozenset(shown.capabilities or ["completion"]),
            tiny=listed.details.parameter_size.endswith(("M", "K")),
            remote=remote,
            cached_prompts=0 if remote else MANY_PROMPTS if current else 1,
            system=shown.system,
            parameters=shown.sampling,
        )
        return Entry(model, listed.digest, shown.weights, shown.trained_window)
