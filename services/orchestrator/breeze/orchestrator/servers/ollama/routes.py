"""Ollama's native routes: what is installed, what is loaded, and loading."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec

from breeze.orchestrator.servers.api import SILENCE_SECONDS, Api, Version

# Ollama's names for the parameters that a request to /v1 would otherwise replace.
_PARAMETERS = {"temperature": "temperature", "top_p": "top_p", "num_predict": "max_tokens"}


class Details(msgspec.Struct, frozen=True):
    parameter_size: str = ""


class Listed(msgspec.Struct):
    name: str
    digest: str = ""
    details: Details = Details()
    remote_host: str = ""
    # The effective window. Only /api/ps has it.
    context_length: int = 0


class _List(msgspec.Struct):
    models: list[Listed] | None = None


class _Info(msgspec.Struct, frozen=True):
    tokens: list[str] | None = msgspec.field(name="tokenizer.ggml.tokens", default=None)


class _Verbose(msgspec.Struct):
    model_info: _Info | None = None


class Shown(msgspec.Struct):
    capabilities: list[str] | None = None
    model_info: dict[str, Any] | None = None
    modelfile: str = ""
    system: str = ""
    # A name and a value to a line.
    parameters: str = ""
    # Set for a cloud model.
    remote_host: str = ""

    @property
    def sampling(self) -> dict[str, float]:
        found = dict(re.findall(r"^(\w+) +(\d[\d.e+-]*)$", self.parameters, re.MULTILINE))
        if found.get("num_predict") == "0":
            # Like a negative one, it means no limit.
            del found["num_predict"]
        own = {ours: found[its] for its, ours in _PARAMETERS.items() if its in found}
        return {name: int(text) if text.isdecimal() else float(text) for name, text in own.items()}

    @property
    def trained_window(self) -> int:
        """Zero if it is not given."""
        info = self.model_info or {}
        # For a cloud model, the architecture in the key may be missing.
        keys = (key for key in info if re.fullmatch(r"[^.]*\.context_length", key))
        return int(info.get(next(keys, ""), 0))

    @property
    def weights(self) -> str:
        """The line that names the file of weights, which several models can share."""
        return next((line for line in self.modelfile.splitlines() if line.startswith("FROM ")), "")


class Embedded(msgspec.Struct):
    embeddings: list[list[float]]
    prompt_eval_count: int = 0


class OllamaApi:
    def __init__(self, api: Api) -> None:
        self._call = api.call

    async def version(self) -> str:
        return (await self._call("/api/version", Version)).version

    async def installed(self) -> list[Listed]:
        return (await self._call("/api/tags", _List)).models or []

    async def loaded(self) -> list[Listed]:
        return (await self._call("/api/ps", _List)).models or []

    async def show(self, model: str) -> Shown:
        return await self._call("/api/show", Shown, {"model": model}, 30)

    async def vocabulary(self, model: str) -> list[str]:
        shown = await self._call("/api/show", _Verbose, {"model": model, "verbose": True}, 60)
        return (shown.model_info and shown.model_info.tokens) or []

    async def load(self, model: str, hours: int) -> None:
        body = {"model": model, "keep_alive": f"{hours}h", "stream": False}
        await self._call("/api/generate", object, body, SILENCE_SECONDS)

    async def embed(self, model: str, texts: Sequence[str], dimensions: int) -> Embedded:
        """/v1/embeddings would silently cut a long text."""
        body = {"model": model, "input": list(texts), "truncate": False, "dimensions": dimensions}
        return await self._call("/api/embed", Embedded, body, SILENCE_SECONDS)
