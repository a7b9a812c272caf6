"""Keeps Python's garbage collector from pausing every stream."""

import asyncio
import gc
import time

# A full collection takes about 50 ms at 1,000 streams, and a few below this many tasks.
QUIET_TASKS = 200
QUIET_SECONDS = 5
BUSY_SECONDS = 600


async def collect_when_quiet() -> None:
    """The usual trigger counts objects, so it fires at the height of a load, and never for a few
    cycles that each hold a large request."""
    # What was imported need never be looked at again.
    gc.freeze()
    gc.set_threshold(5_000, 1, 2**30)
    last = time.monotonic()
    while True:
        await asyncio.sleep(QUIET_SECONDS)
        if len(asyncio.all_tasks()) < QUIET_TASKS or time.monotonic() > last + BUSY_SECONDS:
            gc.collect()
            last = time.monotonic()
