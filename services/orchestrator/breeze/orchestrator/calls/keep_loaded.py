"""Keeps models, and with them their prompt caches, in memory between turns."""

import asyncio
import logging
import time

from breeze.common.errors import BreezeError, error_code
from breeze.common.roles import Role
from breeze.orchestrator.calls.catalog import Catalog
from breeze.orchestrator.calls.queue import Queue
from breeze.orchestrator.servers.protocol import Model

logger = logging.getLogger(__name__)

# Loading the default model may push out the one that somebody is chatting with.
LULL_SECONDS = 900
RENEW_SECONDS = 1800
CHECK_SECONDS = 1


async def keep_loaded(catalog: Catalog, queue: Queue) -> None:
    kept: dict[str, float] = {}
    # The acquire models that have been tried beside the default one, since the server came up.
    tried: set[str] = set()
    while True:
        # A model loses its long keep-alive when it leaves memory, also in the middle of a turn.
        kept = {name: moment for name, moment in kept.items() if name in catalog.server.loaded}
        if catalog.problem:
            tried.clear()
        elif not queue.places.held:
            try:
                await _load(catalog, queue, kept, tried)
            except Exception as error:
                odd, facts = not isinstance(error, BreezeError), {"code": error_code(error)}
                logger.warning("could not load a model", extra=facts, exc_info=odd)
                await asyncio.sleep(10)
        await asyncio.sleep(CHECK_SECONDS)


async def _load(catalog: Catalog, queue: Queue, kept: dict[str, float], tried: set[str]) -> None:
    now, server = time.monotonic(), catalog.server
    default, acquire = (catalog.choices[role].model for role in (Role.DEFAULT, Role.ACQUIRE))

    async def keep(model: Model) -> None:
        # Ollama's scheduler hangs if a keep-alive reaches a model that a turn's load is evicting.
        if not queue.places.held:
            await server.keep(model)
            kept[model.name] = now
            catalog.look_again()

    chatting = (m for m in server.models.values() if "completion" in m.capabilities)
    present = {model.name for model in chatting if not model.remote} & server.loaded
    free = not present or now - queue.last_started > LULL_SECONDS
    for model in dict.fromkeys((default, acquire)):
        wanted = model.name in present or (free and model is default)
        if wanted and now - kept.get(model.name, -RENEW_SECONDS) >= RENEW_SECONDS:
            await keep(model)
    if default.name in server.loaded:
        await server.window(default)
        if present <= {default.name} and acquire.name not in tried | server.loaded:
            # Finds out whether the two fit together, before any turn has to.
            tried.add(acquire.name)
            try:
                await keep(acquire)
            finally:
                if default.name not in server.loaded:
                    await keep(default)
    # A model that another client loaded has Ollama's own short keep-alive.
    for model in {choice.model for choice in catalog.choices.values()}:
        if model.name in server.loaded - kept.keys():
            await keep(model)
