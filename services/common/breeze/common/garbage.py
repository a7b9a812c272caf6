"""Keeps Python's garbage collector from pausing every stream."""

import asyncio
import gc
import time

YOUNG_SECONDS = 0.25
# A full collection takes about 60 ms at 1,000 streams, and a few below this many tasks.
QUIET_TASKS = 200
QUIET_SECONDS = 5
BUSY_SECONDS = 600


async def collect_by_the_clock() -> None:
    """The usual trigger is the growth in objects. So it fires at the height of a load, with all
    the running turns to look at, and never for a few cycles that each hold a large request."""
    # What was imported need never be looked at again.
    gc.freeze()
    gc.disable()
    last_full = time.monotonic()
    while True:
        await asyncio.sleep(YOUNG_SECONDS)
        age = time.monotonic() - last_full
        if age > BUSY_SECONDS or (age > QUIET_SECONDS and len(asyncio.all_tasks()) < QUIET_TASKS):
            gc.collect()
            last_full += age
        else:
            gc.collect(0)
