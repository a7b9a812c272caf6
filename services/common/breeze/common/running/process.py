"""Runs one service as a process."""

import asyncio
import fcntl
import logging
import os
import resource
import signal
import sys
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from typing import Any, TypeVar

import uvloop

from breeze.common.running.garbage import collect_when_quiet
from breeze.common.running.logs import configure_logging
from breeze.common.settings import ServiceSettings

logger = logging.getLogger(__name__)

S = TypeVar("S", bound=ServiceSettings)

OPEN_FILES = 16_384


def _log_unheard(_: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """asyncio's own report quotes the exception, which may quote what a user wrote."""
    logger.error("a background task failed", exc_info=context.get("exception"))


def _make_room_for_sockets() -> None:
    """Linux doubles the table of open files on demand, and once a process has threads that stops
    it for tens of milliseconds. The usual limit of 1,024 would also cap the streams."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(OSError, ValueError):
        wanted = min(OPEN_FILES, hard if hard > 0 else OPEN_FILES)
        if 0 < soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
        os.close(fcntl.fcntl(sys.stderr, fcntl.F_DUPFD, wanted - 1))


def run_service(
    name: str, serving: Callable[[S], AbstractAsyncContextManager[object]], settings: S
) -> None:
    """Stays inside `serving(settings)` until SIGINT or SIGTERM. Leaving it drains the service."""

    async def main() -> None:
        stop, loop = asyncio.Event(), asyncio.get_running_loop()
        loop.set_exception_handler(_log_unheard)
        for signum in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(signum, stop.set)
        async with serving(settings):
            collecting = asyncio.create_task(collect_when_quiet())
            await stop.wait()
            collecting.cancel()

    _make_room_for_sockets()
    configure_logging(name, settings.log_level)
    # The event loop waits this long for the GIL whenever a worker thread is busy.
    sys.setswitchinterval(0.001)
    uvloop.run(main())
