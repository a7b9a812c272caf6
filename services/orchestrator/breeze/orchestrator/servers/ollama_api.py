"""Ollama's native routes: what is installed, what is loaded, and loading."""

from typing import Any, TypeVar

import aiohttp
import msgspec

from breeze.orchestrator.servers.completions import SILENCE_SECONDS, refusal, unreachable

T = TypeVar("T")

# Ollama's five minutes would drop the prompt cache while the user reads or thinks.
KEEP_ALIVE = "1h"


class Details(msgspec.Struct, frozen=True):
    parameter_size: str = ""


class Listed(msgspec.Struct):
    name: str
    digest: str = ""
    details: Details = Details()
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

    @property
    def trained_window(self) -> int:
        """Zero if it is not given."""
        info = self.model_info or {}
        return int(info.get(f"{info.get('general.architecture')}.context_length", 0))

    @property
    def weights(self) -> str:
        """The line that names the file of weights, which several models can share."""
        return next((line for line in self.modelfile.splitlines() if line.startswith("FROM ")), "")


class _Version(msgspec.Struct):
    version: str = ""


class OllamaApi:
    def __init__(self, root: str) -> None:
        self._root = root
        self._session = aiohttp.ClientSession()

    async def version(self) -> str:
        return (await self._call("version", _Version)).version

    async def installed(self) -> list[Listed]:
        return (await self._call("tags", _List)).models or []

    async def loaded(self) -> list[Listed]:
        return (await self._call("ps", _List)).models or []

    async def show(self, model: str) -> Shown:
        return await self._call("show", Shown, {"model": model}, seconds=30)

    async def vocabulary(self, model: str) -> list[str]:
        shown = await self._call("show", _Verbose, {"model": model, "verbose": True}, seconds=60)
        return (shown.model_info and shown.model_info.tokens) or []

    async def load(self, model: str) -> None:
        body = {"model": model, "keep_alive": KEEP_ALIVE, "stream": False}
        await self._call("generate", object, body, seconds=SILENCE_SECONDS)

    async def close(self) -> None:
        await self._session.close()

    async def _call(
        self, route: str, answer: type[T], body: object = None, seconds: float = 10
    ) -> T:
        try:
            async with self._session.request(
                "GET" if body is None else "POST",
                f"{self._root}/api/{route}",
                json=body,
                timeout=aiohttp.ClientTimeout(total=seconds),
            ) as response:
                if response.status != 200:
                    raise unreachable() if body is None else refusal(response.status)
                return msgspec.json.decode(await response.read(), type=answer)
        except (aiohttp.ClientError, TimeoutError, msgspec.DecodeError):
            raise unreachable() from None
