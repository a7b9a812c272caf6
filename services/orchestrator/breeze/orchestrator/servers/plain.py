"""An OpenAI-compatible server of which nothing is known but its list of models."""

import re
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress

import msgspec

from breeze.common.errors import Unavailable
from breeze.common.roles import Role
from breeze.orchestrator.endpoint import Endpoint
from breeze.orchestrator.servers.completions import Completions
from breeze.orchestrator.servers.protocol import NEEDS, Json, Model, Window
from breeze.orchestrator.servers.refusals import refusal
from breeze.orchestrator.servers.tokens import TokenCounter
from breeze.orchestrator.settings import ModelSettings, full_name
from breeze.v1.orchestrator_pb2 import ModelStatus

ASSUMED_WINDOW = 8192
_WINDOW_KEYS = ("max_model_len", "context_length", "context_window", "max_context_length")
# What a request can do without. Hosted reasoning models refuse the first three.
_OPTIONAL = ("max_tokens", "temperature", "top_p", "stream_options")
_NOT_TAKEN = re.compile(r"unsupported|not support|unrecognized|unknown|not permitted", re.I)
# Every turn has one of these efforts, and each server has its own words for refusing it.
_OWN_EFFORTS = ("none", "medium")
_EFFORT = re.compile(r"reasoning[_ .]?effort", re.I)


class Listing(msgspec.Struct):
    data: list[Json]


class PlainServer(Completions):
    kind = "OpenAI-compatible"

    def __init__(self, settings: ModelSettings, endpoint: Endpoint | None = None) -> None:
        super().__init__(endpoint or settings.server)
        self.version = ""
        self.slots = 4
        self.models: Mapping[str, Model] = {}
        self.loaded: Set[str] = set()
        self.lasting: Sequence[str] = ()
        self.settings = settings
        self.assumed_window = settings.model_context_length or ASSUMED_WINDOW
        self.windows: dict[str, Window] = {}
        self.guesser = TokenCounter()
        self._refused: set[tuple[str, str, object]] = set()

    async def refresh(self) -> None:
        cards = [card for card in await self._cards() if isinstance(card.get("id"), str)]
        self.take([await self.read_card(card) for card in cards])

    def take(self, found: Sequence[tuple[Model, Window | None]]) -> None:
        """A model with no window is not in memory."""
        self.models = {full_name(model.name): model for model, _ in found}
        self.windows = {model.name: window for model, window in found if window}
        self.loaded = self.windows.keys()

    async def read_card(self, card: Json) -> tuple[Model, Window | None]:
        name, settings = full_name(card["id"]), self.settings
        can = {"completion"}
        # Setting a role's model is the operator's word that it can do the job.
        can |= {v for r, v in NEEDS.items() if full_name(settings.named_for(r) or "") == name}
        shape = card.get("architecture")
        if isinstance(shape, dict) and "image" in (shape.get("input_modalities") or ()):
            can.add("vision")
        if "embed" in name or name == full_name(settings.model_embed or ""):
            can = {"embedding"}
        told = (card[key] for key in _WINDOW_KEYS if isinstance(card.get(key), int))
        tokens = next(told, 0) or self.assumed_window
        return Model(card["id"], frozenset(can)), Window(tokens, self.guesser)

    async def _cards(self) -> list[Json]:
        status, data = await self.api.send(f"{self.url}/models")
        if status == 200:
            with suppress(ValueError):
                found = msgspec.json.decode(data, type=Listing | list[Json])
                return found.data if isinstance(found, Listing) else list(found)
        if status not in (200, 404, 405):
            raise refusal(status, data.decode(errors="replace"))
        # Some have no list. One that has completions finds fault with an empty request.
        if (await self.api.send(f"{self.url}/chat/completions", {}))[0] not in (400, 422):
            hint = "OLLAMA_BASE_URL must be the base of an OpenAI API, such as http://host:8080/v1."
            message = "What answers in the model server's place is not a model server."
            raise Unavailable("model_unavailable", message, hint=hint)
        named = {self.settings.model_embed, *map(self.settings.named_for, Role)}
        return [{"id": name} for name in named if name]

    def translate(self, request: Json) -> Json:
        body = {k: v for k, v in request.items() if _use(request, k) not in self._refused}
        if "max_tokens" in request.keys() - body.keys():
            body.setdefault("max_completion_tokens", request["max_tokens"])
        return body

    def learn(self, sent: Json, said: str) -> bool:
        said = said[:2000]
        named = {name: said.find(name) for name in _OPTIONAL if name in sent and name in said}
        if not _NOT_TAKEN.search(said):
            named.clear()
        if sent.get("reasoning_effort") in _OWN_EFFORTS and (effort := _EFFORT.search(said)):
            named["reasoning_effort"] = effort.start()
        if named:
            self._refused.add(_use(sent, min(named, key=named.__getitem__)))
        return bool(named)

    async def window(self, model: Model) -> Window:
        if model.name not in self.windows:
            raise refusal(404)
        return self.windows[model.name]

    def likely_window(self, model: Model | None = None) -> Window:
        if model and model.name in self.windows:
            return self.windows[model.name]
        known = (window.tokens for window in self.windows.values())
        return Window(max(known, default=262_144), self.guesser)

    async def keep(self, model: Model) -> None:
        await self.window(model)

    def fit_together(self, one: Model, other: Model) -> bool:
        return True

    def describe(self) -> list[ModelStatus]:
        return [
            ModelStatus(
                name=model.name,
                capabilities=sorted(model.capabilities),
                loaded=model.name in self.loaded,
                context_length=self.windows[model.name].tokens if model.name in self.loaded else 0,
            )
            for model in self.models.values()
        ]


def _use(request: Json, name: str) -> tuple[str, str, object]:
    """What a model may refuse. One that refuses an effort of none may take another."""
    return request["model"], name, name == "reasoning_effort" and str(request[name])
