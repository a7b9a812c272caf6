"""Merges tokens as load rises, by leaving them in the socket for a moment.

A wake-up costs far more than the tokens that it relays, so one timer serves all streams that are
due in the same slot. Each stream keeps its own place in the cycle of slots: a read that is late
then shortens the next rest, and streams do not bunch up behind one slow moment.
"""

import asyncio
import itertools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import cast

SLOT_SECONDS = 0.01
# No token may wait 100 ms, and this leaves 30 of them for the rest of its way.
LONGEST_CYCLE_SLOTS = 7
STREAMS_PER_SLOT = 8
# Up to this many streams, every token is relayed at once.
FREE_STREAMS = 4


class Pacer:
    def __init__(self) -> None:
        self._streams = 0
        self._places = itertools.count()
        self._due: dict[int, list[asyncio.Transport]] = {}
        self._resting: set[asyncio.Transport] = set()

    @contextmanager
    def stream(self) -> Iterator[Callable[[asyncio.Transport], None]]:
        """Gives a function to call after a read, which may put off the next."""
        self._streams += 1
        try:
            yield partial(self._rest, next(self._places))
        finally:
            self._streams -= 1

    def _rest(self, place: int, transport: asyncio.Transport) -> None:
        if self._streams <= FREE_STREAMS:
            return
        transport.pause_reading()
        if transport in self._resting:
            return
        loop = asyncio.get_running_loop()
        # A timer may fire a millisecond early, which must not count as the slot before.
        soonest = int((loop.time() + 0.002) / SLOT_SECONDS) + 1
        cycle = min(1 + self._streams // STREAMS_PER_SLOT, LONGEST_CYCLE_SLOTS)
        slot = soonest + (place - soonest) % cycle
        if slot not in self._due:
            self._due[slot] = []
            loop.call_at(slot * SLOT_SECONDS, self._wake, slot)
        self._due[slot].append(transport)
        self._resting.add(transport)

    def _wake(self, slot: int) -> None:
        due = self._due.pop(slot)
        self._resting.difference_update(due)
        try:
            for transport in due:
                _read_while_paused(transport)
        finally:
            # By then the readers have run, and most have asked for another rest.
            asyncio.get_running_loop().call_soon(self._resume, due)

    def _resume(self, transports: list[asyncio.Transport]) -> None:
        for transport in transports:
            if not (transport in self._resting or transport.is_closing()):
                transport.resume_reading()


def _read_while_paused(transport: asyncio.Transport) -> None:
    """Resuming and pausing again would wake the process once more, when the next token comes.

    TLS, the end of the stream and errors are left to the transport, once it has been resumed.
    """
    if transport.is_closing() or transport.get_extra_info("sslcontext"):
        return
    try:
        data = os.read(transport.get_extra_info("socket").fileno(), 2**16)
    except OSError:
        return
    if data:
        cast(asyncio.Protocol, transport.get_protocol()).data_received(data)
