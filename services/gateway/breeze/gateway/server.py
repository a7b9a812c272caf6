"""Puts the gateway together, and takes it down without cutting a reply."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, AsyncExitStack, asynccontextmanager, nullcontext

import uvicorn

from breeze.common.channels import open_channel
from breeze.common.settings import SettingsError, split_address
from breeze.common.watch import repeating
from breeze.gateway.accounts import Accounts
from breeze.gateway.app import create_app
from breeze.gateway.backends import Backends
from breeze.gateway.http.connection import IDLE_SECONDS, Connection
from breeze.gateway.rates import Rates
from breeze.gateway.replicas.pool import Replicas
from breeze.gateway.settings import GatewaySettings

logger = logging.getLogger(__name__)


class _Uvicorn(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """Signals are for whoever entered `serving`."""
        return nullcontext()


def _listen(address: str) -> socket.socket:
    host, port = split_address(address)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=4096)
    except OSError as error:
        raise SettingsError(f"GATEWAY_LISTEN: cannot listen on {address}: {error}.") from None


@asynccontextmanager
async def serving(settings: GatewaySettings) -> AsyncIterator[int]:
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(_listen(settings.gateway_listen))
        replicas = Replicas(settings)
        rates = Rates(
            {
                "completion": settings.rate_limit_completion,
                "embeddings": settings.rate_limit_embeddings,
                "summarize": settings.rate_limit_summarize,
            },
            settings.rate_limit_storage,
        )
        store = open_channel(settings.store_target, settings)
        for resource in (replicas, rates, store):
            stack.push_async_callback(resource.close)
        await replicas.look_up()
        await replicas.probe()
        following = asyncio.create_task(replicas.follow())
        stack.callback(following.cancel)
        accounts = Accounts(store, settings)
        await stack.enter_async_context(repeating(accounts.refresh))

        config = uvicorn.Config(
            create_app(Backends(settings, replicas, rates, store, accounts)),
            http=Connection,
            ws="none",
            lifespan="off",
            backlog=4096,
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=IDLE_SECONDS,
            timeout_graceful_shutdown=int(settings.shutdown_grace_seconds),
        )
        server, port = _Uvicorn(config), listener.getsockname()[1]
        running = asyncio.create_task(server.serve([listener]))
        logger.info("listening", extra={"address": settings.gateway_listen})
        try:
            yield port
        finally:
            server.should_exit = True
            await running
