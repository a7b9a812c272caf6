"""Puts the orchestrator together, and takes it down without cutting a reply."""

import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, cast

from breeze.common.channels import open_channel
from breeze.common.running.metrics import serve_metrics
from breeze.common.server import Server
from breeze.common.workers.pool import WorkerPool
from breeze.orchestrator.calls.calls import Calls
from breeze.orchestrator.calls.catalog import Catalog
from breeze.orchestrator.calls.keep_loaded import keep_loaded
from breeze.orchestrator.calls.queue import Queue
from breeze.orchestrator.fetching.fetcher import Fetcher
from breeze.orchestrator.fetching.proxy import Proxy
from breeze.orchestrator.files.files import Files
from breeze.orchestrator.media.images import Images
from breeze.orchestrator.prompts.passages import Picker
from breeze.orchestrator.rpc.service import OrchestratorService
from breeze.orchestrator.settings import OrchestratorSettings
from breeze.orchestrator.tools.acquire import Acquirer
from breeze.orchestrator.tools.deciding.gate import load_weights
from breeze.orchestrator.tools.mcp.starting import mcp_tools
from breeze.orchestrator.tools.tables import Tables
from breeze.orchestrator.tools.web.tools import Web
from breeze.orchestrator.tracing.tracer import Tracer
from breeze.orchestrator.turns.passthrough import Passthrough
from breeze.orchestrator.turns.prompter import Prompts
from breeze.orchestrator.turns.read_ahead import ReadAhead
from breeze.orchestrator.turns.runner import Turns
from breeze.orchestrator.turns.stored.client import StoreClient
from breeze.orchestrator.turns.stored.tasks import Tasks
from breeze.orchestrator.turns.stored.turns import StoredTurns
from breeze.orchestrator.turns.unstored import UnstoredTurns
from breeze.orchestrator.usage.meter import Meter
from breeze.v1.orchestrator_pb2_grpc import add_OrchestratorServiceServicer_to_server


@asynccontextmanager
async def serving(settings: OrchestratorSettings) -> AsyncIterator[int]:
    async with AsyncExitStack() as stack:
        catalog = Catalog(settings)
        proxy = Proxy(settings.web_proxy, settings.web_proxy_bypass)
        fetcher = Fetcher(settings.fetch_allowed_networks, proxy)
        web = Web(settings, fetcher)
        tracer = Tracer(settings)
        channel = open_channel(settings.store_target, settings)
        decoders = WorkerPool(2)
        for resource in (tracer, catalog, fetcher, web, channel, decoders):
            stack.push_async_callback(resource.close)
        meter = Meter(channel, settings)
        await stack.enter_async_context(meter.running())

        queue = Queue(
            catalog.server.slots, settings.max_queued_turns, lambda: catalog.server.loaded
        )
        calls = Calls(catalog, queue, meter, tracer)
        images = Images(fetcher, decoders)
        files = Files(channel, settings, decoders, calls.embed_passages)
        stack.push_async_callback(files.close)
        mcp = await stack.enter_async_context(mcp_tools(settings))
        turns = Turns(
            calls,
            Prompts(settings, catalog, files, images, Picker()),
            Acquirer(settings, [web, Tables(files), *mcp]),
            ReadAhead(calls, enabled=settings.read_ahead),
        )
        stored = StoredTurns(turns, StoreClient(channel, settings), Tasks())
        passthrough = Passthrough(calls, images, settings.max_reply_tokens)
        service = OrchestratorService(
            turns, UnstoredTurns(turns), stored, passthrough, web.providers
        )

        server = Server(settings, ["breeze.v1.OrchestratorService"], meter.admit)
        add_OrchestratorServiceServicer_to_server(cast(Any, service), server.grpc)

        async def follow_catalog() -> None:
            queue.resize(settings.max_concurrent_turns or catalog.server.slots)
            await server.set_serving(not service.problem)

        load_weights()
        await catalog.refresh()
        await follow_catalog()
        serve_metrics(settings)
        port = await server.start(settings.orchestrator_listen)
        upkeep = Tasks()
        stack.push_async_callback(upkeep.drain, 0)
        upkeep.start(catalog.follow(follow_catalog))
        upkeep.start(keep_loaded(catalog, queue))
        upkeep.start(turns.read_ahead.run())
        try:
            yield port
        finally:
            service.drain()
            deadline = time.monotonic() + settings.shutdown_grace_seconds
            await server.stop(settings.shutdown_grace_seconds)
            # Only now can no call start another stored turn.
            await stored.tasks.drain(deadline - time.monotonic())
