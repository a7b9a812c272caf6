"""llama.cpp's server, with one model or as a router to several."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from urllib.parse import urlencode

import msgspec

from breeze.common.fairness import Shares
from breeze.orchestrator.endpoint import Endpoint
from breeze.orchestrator.servers.api import SILENCE_SECONDS
from breeze.orchestrator.servers.counting import prompt_tokens
from breeze.orchestrator.servers.engine import Engine
from breeze.orchestrator.servers.protocol import Delta, Json, Model, Outcome, Window
from breeze.orchestrator.settings import ModelSettings

# Without --parallel it has this many slots, and they share the memory of a single window.
AUTOMATIC_SLOTS = 4
_THINKS = re.compile(r"enable_thinking|reasoning_effort|<think>|\[THINK\]")
# What it samples with when neither the model nor the operator has said otherwise.
_STOCK = {"temperature": 0.8, "top_p": 0.95}


class _Generation(msgspec.Struct):
    n_ctx: int
    params: Json | None = None


class _Props(msgspec.Struct):
    default_generation_settings: _Generation
    total_slots: int = 1
    modalities: dict[str, bool] = {}
    chat_template: str = ""
    chat_template_caps: dict[str, object] = {}
    build_info: str = ""


class LlamaServer(Engine):
    kind = "llama-server"

    def __init__(self, settings: ModelSettings, endpoint: Endpoint | None = None) -> None:
        super().__init__(settings, endpoint)
        self._memory: dict[str, tuple[Shares, asyncio.Lock]] = {}

    async def inspect(self, model: Model, card: Json) -> tuple[Model, Window]:
        props, meta = await self._props(model), card.get("meta") or {}
        generation = props.default_generation_settings
        self.version, self.slots = props.build_info, props.total_slots
        self._memory.pop(model.name, None)
        if props.total_slots == AUTOMATIC_SLOTS:
            shares = Shares("replies", generation.n_ctx, generation.n_ctx, waiting=1)
            self._memory[model.name] = shares, asyncio.Lock()
        can = {
            "completion": True,
            "vision": props.modalities.get("vision"),
            "tools": props.chat_template_caps.get("supports_tool_calls"),
            "thinking": _THINKS.search(props.chat_template) or "thinking" in model.capabilities,
        }
        own = {name: round((generation.params or _STOCK)[name], 4) for name in _STOCK}
        model = replace(
            model,
            capabilities=frozenset(name for name in can if can[name]),
            tiny=0 < meta.get("n_params", 0) < 10**9,
            parameters=own if own != _STOCK else {},
        )
        return model, Window(generation.n_ctx, await self.counter(model, meta.get("n_vocab", 0)))

    async def window(self, model: Model) -> Window:
        if model.name not in self.loaded:
            await self._props(model)
            await self.refresh()
        return await super().window(model)

    async def stream(
        self, request: Json, outcome: Outcome, on_delta: Callable[[Delta], None]
    ) -> None:
        async with self._room_for(request):
            await super().stream(request, outcome, on_delta)

    async def complete(self, request: Json, outcome: Outcome) -> Json:
        async with self._room_for(request):
            return await super().complete(request, outcome)

    async def _props(self, model: Model) -> _Props:
        route = f"/props?{urlencode({'model': model.name})}"
        return await self.api.call(route, _Props, seconds=SILENCE_SECONDS)

    @asynccontextmanager
    async def _room_for(self, request: Json) -> AsyncIterator[None]:
        """Once the slots' shared memory is full, it fails every call that is running. So a call
        holds room for its prompt and its longest reply."""
        async with AsyncExitStack() as stack:
            if (name := request["model"]) in self._memory and name in self.windows:
                shares, line = self._memory[name]
                tokens = await asyncio.to_thread(prompt_tokens, request, self.windows[name])
                tokens += request.get("max_tokens") or shares.size
                # In the order of arrival, or short chats would keep a long one waiting for ever.
                async with line:
                    await stack.enter_async_context(shares.hold("", min(tokens, shares.size)))
            yield
