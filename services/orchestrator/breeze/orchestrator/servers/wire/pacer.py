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

SLOT_SECONDS = 0.019
# No token may wait 100 ms, and this leaves 24 of them for the rest of its way. Fewer, longer
# slots cost less CPU, since each wakes the orchestrator and the gateway.
LONGEST_CYCLE_SLOTS = 4
STREAMS_PER_SLOT = 16
# Up to this many streams, every token is relayed at once.
FREE_STREAMS = 4


class _Stream:
    __slots__ = ("_descriptor", "place", "resting", "transport")

    def __init__(self, transport: asyncio.Transport, place: int) -> None:
        self.transport, self.place, self.resting = transport, place, False
        self._descriptor = transport.get_extra_info("socket").fileno()

    def read_while_paused(self) -> None:
        """Resuming and pausing again would wake the process once more, when the next token comes.

        The end of the stream and errors are left to the transport, once it has been resumed.
        """
        if self.transport.is_closing():
            return
        try:
            data = os.read(self._descriptor, 2**16)
        except OSError:
            return
        if data:
            cast(asyncio.Protocol, self.transport.get_protocol()).data_received(data)


class Pacer:
    def __init__(self) -> None:
        self._streams = 0
        self._places = itertools.count()
        self._due: dict[int, list[_Stream]] = {}
        self._loop = asyncio.get_running_loop()

    @contextmanager
    def stream(self, transport: asyncio.Transport) -> Iterator[Callable[[], None]]:
        """Gives a function to call after a read, which may put off the next."""
        # uvloop drops what a paused TLS connection has not passed on when the server closes it.
        paced = not (transport.is_closing() or transport.get_extra_info("sslcontext"))
        stream = _Stream(transport, next(self._places)) if paced else None
        self._streams += 1
        try:
            yield partial(self._rest, stream)
        finally:
            self._streams -= 1

    def _rest(self, stream: _Stream | None) -> None:
        if not stream or self._streams <= FREE_STREAMS or stream.transport.is_closing():
            return
        stream.transport.pause_reading()
        if stream.resting:
            return
        # A timer may fire a millisecond early, which must not count as the slot before.
        soonest = int((self._loop.time() + 0.002) / SLOT_SECONDS) + 1
        cycle = min(1 + self._streams // STREAMS_PER_SLOT, LONGEST_CYCLE_SLOTS)
        slot = soonest + (stream.place - soonest) % cycle
        if slot not in self._due:
            self._due[slot] = []
            self._loop.call_at(slot * SLOT_SECONDS, self._wake, slot)
        self._due[slot].append(stream)
        stream.resting = True

    def _wake(self, slot: int) -> None:
        for stream in self._due.pop(slot):
            stream.resting = False
            stream.read_while_paused()
            # Most readers have asked for another rest.
            if not (stream.resting or stream.transport.is_closing()):
                stream.transport.resume_reading()
