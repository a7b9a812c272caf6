"""This replica's model servers, and which of their models fills each role."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from breeze.common.errors import BreezeError, handled
from breeze.common.roles import Role
from breeze.orchestrator.calls.plan import Choice, choose_models, no_model
from breeze.orchestrator.endpoint import Endpoint
from breeze.orchestrator.servers.api import Api
from breeze.orchestrator.servers.detect import detect
from breeze.orchestrator.servers.ollama.server import OllamaServer
from breeze.orchestrator.servers.plain import PlainServer
from breeze.orchestrator.servers.protocol import Model, ModelServer, Window
from breeze.orchestrator.servers.refusals import unreachable
from breeze.orchestrator.settings import ModelSettings, full_name
from breeze.v1.orchestrator_pb2 import GetStatusResponse, RoleStatus

logger = logging.getLogger(__name__)

REFRESH_SECONDS = 2


class Catalog:
    def __init__(self, settings: ModelSettings) -> None:
        self.choices: dict[Role, Choice] = {}
        self.problem: BreezeError | None = unreachable()
        # Until the server has been found out.
        self.server: ModelServer = OllamaServer(settings)
        self._kind = ""
        self._api = Api(settings.server)
        self._hosted = _hosted_server(settings)
        self._settings = settings
        self._allowed = set(map(full_name, settings.allowed_models))
        self._stale = asyncio.Event()

    def server_of(self, model: Model) -> ModelServer:
        return (model.hosted and self._hosted) or self.server

    def named(self, name: str) -> Model | None:
        """The installed model of this name, if a caller may ask for it."""
        key = full_name(name.strip())
        allowed = not self._allowed or key in self._allowed
        model = self.server.models.get(key)
        return model if allowed or (model and model == self.embedder) else None

    @property
    def embedder(self) -> Model | None:
        return self.server.models.get(full_name(self._settings.model_embed or ""))

    def decider(self, answering: Model) -> Model:
        """The model for acquire: the one that will answer, if the two would swap on each turn."""
        own = self.choices[Role.ACQUIRE].model if Role.ACQUIRE in self.choices else answering
        return own if self.server.fit_together(own, answering) else answering

    @property
    def largest_window(self) -> int:
        return max(each.likely_window().tokens for each in (self.server, self._hosted) if each)

    def describe(self) -> GetStatusResponse:
        """The part of a replica's status that is about models."""
        status = GetStatusResponse(
            server_kind=self._kind,
            ollama_version=self.server.version,
            models=self.server.describe(),
            embedding_model=self._settings.model_embed or "",
        )
        for model in status.models:
            model.allowed = bool(self.named(model.name))
        for role, configured in self._settings.models.items():
            choice = self.choices.get(role)
            serving = choice.model.name if choice else ""
            # The roles' default names mean nothing to another kind of server.
            expected = self._library or self._settings.named_for(role)
            if not expected or (choice and not choice.stands_in):
                configured = serving
            status.roles.append(RoleStatus(role=role, configured=configured, serving=serving))
        return status

    async def follow(self, on_refresh: Callable[[], Awaitable[None]]) -> None:
        while True:
            # An unknown server may be a company's, which counts requests.
            patience = 10 if type(self.server) is PlainServer else 1
            with suppress(TimeoutError):
                async with asyncio.timeout(patience * (0.25 if self.problem else REFRESH_SECONDS)):
                    await self._stale.wait()
            self._stale.clear()
            await self.refresh()
            await on_refresh()

    def look_again(self) -> None:
        self._stale.set()

    async def refresh(self) -> None:
        problem: BreezeError | None = None
        try:
            if self.problem:
                await self._find_server()
            await self.server.refresh()
            self._kind = self.server.kind
            self._choose()
        except BreezeError as error:
            problem = handled(error)
        except Exception:
            logger.exception("the model server's answer was not understood")
            problem = unreachable()
        if str(problem) != str(self.problem):
            logger.info(problem.message if problem else "the model server is ready")
        self.problem = problem

    async def close(self) -> None:
        for each in (self.server, self._hosted, self._api):
            if each:
                await each.close()

    @property
    def _library(self) -> bool:
        return isinstance(self.server, OllamaServer)

    async def _find_server(self) -> None:
        kind = await detect(self._api, self._settings.server.url)
        # A server that refuses us, or is no model server, looks like a plain one.
        self._kind = "" if kind is PlainServer else kind.kind
        if type(self.server) is not kind:
            former, self.server, self.choices = self.server, kind(self._settings), {}
            await former.close()

    def _choose(self) -> None:
        server = self.server
        self.choices = choices = choose_models(self._settings, server.models, library=self._library)
        if Role.DEFAULT not in choices:
            names = [m.name for m in server.models.values() if "completion" in m.capabilities]
            raise no_model(names, library=self._library)
        default = choices[Role.DEFAULT].model
        choices[Role.ACQUIRE] = replace(choices[Role.ACQUIRE], model=self.decider(default))
        server.lasting = [default.name, choices[Role.ACQUIRE].model.name]


def _hosted_server(settings: ModelSettings) -> PlainServer | None:
    if not settings.ui_model_base_url:
        return None
    endpoint = Endpoint.parse(settings.ui_model_base_url, settings.ui_model_api_key)
    server = PlainServer(settings, endpoint)
    window = Window(settings.ui_model_context_length, server.guesser)
    server.take([(Model(settings.model_genui), window)])
    return server
