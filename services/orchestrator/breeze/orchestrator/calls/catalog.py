"""This replica's model servers, and which of their models fills each role."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from breeze.common.errors import BreezeError
from breeze.common.roles import Role
from breeze.orchestrator.calls.plan import Choice, choose_models, no_model
from breeze.orchestrator.servers.completions import unreachable
from breeze.orchestrator.servers.ollama import OllamaServer
from breeze.orchestrator.servers.plain import PlainServer
from breeze.orchestrator.servers.protocol import Model, ModelServer
from breeze.orchestrator.settings import ModelSettings

logger = logging.getLogger(__name__)

REFRESH_SECONDS = 2


class Catalog:
    def __init__(self, settings: ModelSettings) -> None:
        self.choices: dict[Role, Choice] = {}
        self.problem: BreezeError | None = unreachable()
        self.server: ModelServer = OllamaServer(settings)
        self._hosted: ModelServer = self.server
        if url := settings.ui_model_base_url:
            model, window = Model(settings.model_genui), settings.ui_model_context_length
            self._hosted = PlainServer(url, settings.ui_model_api_key, model, window)
        self._settings = settings
        self._stale = asyncio.Event()

    def server_of(self, model: Model) -> ModelServer:
        return self._hosted if model.hosted else self.server

    @property
    def largest_window(self) -> int:
        return max(server.likely_window().tokens for server in (self.server, self._hosted))

    async def follow(self, on_refresh: Callable[[], Awaitable[None]]) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(0.25 if self.problem else REFRESH_SECONDS):
                    await self._stale.wait()
            self._stale.clear()
            await self.refresh()
            await on_refresh()

    def look_again(self) -> None:
        self._stale.set()

    async def refresh(self) -> None:
        problem: BreezeError | None
        try:
            await self.server.refresh()
            self.choices = choose_models(self._settings, self.server.models)
            problem = None if Role.DEFAULT in self.choices else no_model()
        except BreezeError as error:
            problem = error
        if bool(problem) != bool(self.problem):
            logger.info(problem.message if problem else "the model server is ready")
        self.problem = problem

    async def close(self) -> None:
        await self.server.close()
        await self._hosted.close()
