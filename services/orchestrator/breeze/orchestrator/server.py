"""Puts the orchestrator together, and takes it down without cutting a reply."""

import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, cast

from breeze.common.channels import open_channel
from breeze.common.metrics import serve_metrics
from breeze.common.parsers import Parsers
from breeze.common.server import Server
from breeze.orchestrator.calls.keep_loaded import keep_warm
from breeze.orchestrator.calls.models import Models
from breeze.orchestrator.calls.queue import Admission
from breeze.orchestrator.rpc import unpacking
from breeze.orchestrator.rpc.service import OrchestratorService
from breeze.orchestrator.servers.catalog import Catalog
from breeze.orchestrator.servers.ollama import Ollama
from breeze.orchestrator.servers.pacer import Pacer
from breeze.orchestrator.settings import OrchestratorSettings
from breeze.orchestrator.tools.acquire import Researcher
from breeze.orchestrator.tools.web.fetcher import Fetcher
from breeze.orchestrator.tools.web.tools import Web
from breeze.orchestrator.tracing.traces import Tracer
from breeze.orchestrator.turns.store_client import StoreClient
from breeze.orchestrator.turns.stored import StoredTurns
from breeze.orchestrator.turns.tasks import Tasks
from breeze.orchestrator.turns.titles import Titler
from breeze.orchestrator.turns.turn import Turns
from breeze.v1.orchestrator_pb2_grpc import add_OrchestratorServiceServicer_to_server


@asynccontextmanager
async def serving(settings: OrchestratorSettings) -> AsyncIterator[int]:
    async with AsyncExitStack() as stack:
        ollama = Ollama(settings.ollama_root)
        catalog = Catalog(ollama, settings)
        models = Models(settings, catalog)
        fetcher = Fetcher(settings.fetch_allowed_networks)
        web = Web(settings, fetcher)
        tracer = Tracer(settings)
        channel = open_channel(settings.store_target, settings)
        parsers = Parsers()
        for resource in (tracer, ollama, models, fetcher, web, channel, parsers):
            stack.push_async_callback(resource.close)

        admission = Admission(
            settings.max_concurrent_turns, settings.max_queued_turns, lambda: catalog.loaded
        )
        researcher = Researcher(models, web, settings.acquire_max_tokens)
        turns = Turns(models, admission, researcher, fetcher, tracer, Pacer())
        titler = Titler(models, admission, tracer)
        stored = StoredTurns(turns, titler, StoreClient(channel, settings), Tasks())
        service = OrchestratorService(settings, turns, titler, stored, parsers, web.providers)

        server = Server(settings, ["breeze.v1.OrchestratorService"], unpacking.METHODS)
        add_OrchestratorServiceServicer_to_server(cast(Any, service), server.grpc)

        async def report_health() -> None:
            await server.set_serving(not service.problem)

        await catalog.refresh()
        await report_health()
        serve_metrics(settings)
        port = await server.start(settings.orchestrator_listen)
        upkeep = Tasks()
        stack.push_async_callback(upkeep.drain, 0)
        upkeep.start(catalog.follow(report_health))
        upkeep.start(keep_warm(catalog, ollama, admission))
        try:
            yield port
        finally:
            service.drain()
            deadline = time.monotonic() + settings.shutdown_grace_seconds
            await server.stop(settings.shutdown_grace_seconds)
            # Only now can no call start another stored turn.
            await stored.tasks.drain(deadline - time.monotonic())
