"""Keeps models, and with them their prompt caches, in memory between turns."""

import asyncio
import logging
import time

from breeze.common.errors import BreezeError
from breeze.common.roles import Role
from breeze.orchestrator.calls.queue import Admission
from breeze.orchestrator.servers.catalog import Catalog
from breeze.orchestrator.servers.ollama import Ollama

logger = logging.getLogger(__name__)

# Loading the default model may push out the one that somebody is chatting with.
LULL_SECONDS = 900
RENEW_SECONDS = 1800
CHECK_SECONDS = 1


async def keep_warm(catalog: Catalog, ollama: Ollama, admission: Admission) -> None:
    kept: dict[str, float] = {}
    while True:
        # A model loses its long keep-alive when it leaves memory, also in the middle of a turn.
        kept = {name: moment for name, moment in kept.items() if name in catalog.loaded}
        if not catalog.problem and not admission.running:
            try:
                await _warm(catalog, ollama, admission, kept)
            except BreezeError as error:
                logger.warning("could not load a model", extra={"code": error.code})
                await asyncio.sleep(10)
        await asyncio.sleep(CHECK_SECONDS)


async def _warm(
    catalog: Catalog, ollama: Ollama, admission: Admission, kept: dict[str, float]
) -> None:
    now = time.monotonic()
    default = catalog.choices[Role.DEFAULT].model
    if not catalog.loaded or default.name in catalog.loaded:
        await catalog.prepare(default, lambda: None)
    # A model that a chat request loaded has Ollama's own short keep-alive.
    due = {choice.model.name for choice in catalog.choices.values()} & catalog.loaded - kept.keys()
    lull = default.name in catalog.loaded or now - admission.last_started > LULL_SECONDS
    if lull and now - kept.get(default.name, -RENEW_SECONDS) >= RENEW_SECONDS:
        due.add(default.name)
    for name in due:
        if not admission.running:
            await ollama.load(name)
            kept[name] = now
            catalog.look_again()
