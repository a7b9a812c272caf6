"""Keeps Python's garbage collector from pausing every stream."""

import asyncio
import ctypes
import gc

# With the usual 700, it looks at every running turn again and again at the height of a load.
YOUNG_OBJECTS = 20_000
# A full collection takes about 60 ms at 1,000 streams, and a few below this many tasks.
QUIET_TASKS = 200
QUIET_SECONDS = 5


async def collect_when_quiet() -> None:
    """A few cycles that each hold a large request would never reach the threshold."""
    # What was imported need never be looked at again.
    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS, 20)
    # glibc keeps what the many strings of a large request took, until it is asked for it.
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
    while True:
        await asyncio.sleep(QUIET_SECONDS)
        if len(asyncio.all_tasks()) < QUIET_TASKS:
            gc.collect()
            if trim:
                await asyncio.to_thread(trim, 0)
