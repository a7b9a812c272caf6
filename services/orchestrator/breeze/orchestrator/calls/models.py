"""Calls to a chosen model, on whichever server it lives."""

from collections.abc import Callable
from typing import Any

from breeze.common.errors import BreezeError, error_code
from breeze.orchestrator.calls.plan import Model
from breeze.orchestrator.prompts.building import Budget
from breeze.orchestrator.servers.catalog import Catalog
from breeze.orchestrator.servers.chunks import read_usage
from breeze.orchestrator.servers.completions import ModelClient
from breeze.orchestrator.settings import OrchestratorSettings
from breeze.orchestrator.tracing.traces import Trace


class Models:
    def __init__(self, settings: OrchestratorSettings, catalog: Catalog) -> None:
        self.catalog = catalog
        self.max_reply = settings.max_reply_tokens
        self._local = ModelClient(settings.ollama_base_url)
        url = settings.ui_model_base_url
        self._hosted_window = settings.ui_model_context_length if url else 0
        self._hosted = ModelClient(url, settings.ui_model_api_key) if url else self._local

    @property
    def largest_window(self) -> int:
        return max(self.catalog.likely_window()[0], self._hosted_window)

    def client(self, model: Model) -> ModelClient:
        return self._hosted if model.hosted else self._local

    async def budget(
        self, model: Model, reply_share: float = 1 / 4, on_load: Callable[[], None] = lambda: None
    ) -> Budget:
        window, counter = await self.catalog.prepare(model, on_load)
        return Budget(window, counter, self.max_reply, reply_share)

    def note_use(self, model: Model) -> None:
        if not model.hosted and model.name not in self.catalog.loaded:
            self.catalog.look_again()

    async def ask(
        self, model: Model, request: dict[str, Any], max_tokens: int, trace: Trace, name: str
    ) -> dict[str, Any]:
        """The message of a short call without reasoning."""
        span = trace.span(name, input=request["messages"][-1]["content"], model=model.name)
        body = {**request, "model": model.name, "max_tokens": max_tokens}
        try:
            answer = await self._local.complete(body | {"reasoning_effort": "none"})
            choice = (answer.get("choices") or [{}])[0]
            if not choice.get("finish_reason"):
                # Ollama gives no other sign that its runner died.
                raise BreezeError("reply_cut", "The model stopped before it had answered.")
        except BaseException as error:
            span.end(error=error_code(error))
            raise
        self.note_use(model)
        message: dict[str, Any] = choice.get("message") or {}
        span.end(output=message, usage=read_usage(answer.get("usage")))
        return message

    async def close(self) -> None:
        await self._local.close()
        await self._hosted.close()
