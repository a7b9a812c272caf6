"""Keeps models, and with them their prompt caches, in memory between turns."""

import asyncio
import logging
import time

from breeze.common.errors import BreezeError
from breeze.common.roles import Role
from breeze.orchestrator.calls.catalog import Catalog
from breeze.orchestrator.calls.queue import Queue

logger = logging.getLogger(__name__)

# Loading the default model may push out the one that somebody is chatting with.
LULL_SECONDS = 900
RENEW_SECONDS = 1800
CHECK_SECONDS = 1


async def keep_loaded(catalog: Catalog, queue: Queue) -> None:
    kept: dict[str, float] = {}
    while True:
        # A model loses its long keep-alive when it leaves memory, also in the middle of a turn.
        kept = {name: moment for name, moment in kept.items() if name in catalog.server.loaded}
        if not catalog.problem and not queue.places.held:
            try:
                await _load(catalog, queue, kept)
            except BreezeError as error:
                logger.warning("could not load a model", extra={"code": error.code})
                await asyncio.sleep(10)
        await asyncio.sleep(CHECK_SECONDS)


async def _load(catalog: Catalog, queue: Queue, kept: dict[str, float]) -> None:
    now, server = time.monotonic(), catalog.server
    default = catalog.choices[Role.DEFAULT].model
    if not server.loaded or default.name in server.loaded:
        await server.window(default)
    # A model that a chat request loaded has Ollama's own short keep-alive.
    models = (choice.model for choice in catalog.choices.values())
    due = {model for model in models if model.name in server.loaded - kept.keys()}
    lull = default.name in server.loaded or now - queue.last_started > LULL_SECONDS
    if lull and now - kept.get(default.name, -RENEW_SECONDS) >= RENEW_SECONDS:
        due.add(default)
    for model in due:
        if not queue.places.held:
            await server.keep(model)
            kept[model.name] = now
            catalog.look_again()
