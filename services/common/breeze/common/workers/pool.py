"""Runs parsers and decoders in child processes.

A thread would not do: some of them hold the GIL for seconds, and a thread cannot be stopped when
its caller hangs up. A child also takes its crashes and its memory with it.
"""

import asyncio
import contextlib
import logging
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Iterable
from typing import Any

from breeze.common.errors import Unavailable
from breeze.common.fairness import Shares, most_of
from breeze.common.workers.child import JobFailed, JobTooLarge

log = logging.getLogger(__name__)

IDLE_SECONDS = 60
MEMORY_BYTES = 2 * 2**30
MOST_WAITING = 512

# Long text comes in pieces, since encoding holds the GIL. A job gets all as one `bytes`.
Data = Iterable[str | bytes | bytearray]


class _Died(Exception):
    """Its argument is the child's exit status."""


class _Child:
    def __init__(self, memory: int) -> None:
        self._process = subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-c",
                f"from breeze.common.workers.child import serve; serve({memory})",
            ],
            # On a machine of many cores, these would reserve all of the memory that is allowed.
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # A decoder's complaints may quote its input.
            stderr=subprocess.DEVNULL,
            # Ctrl-C is for the parent, which lets running turns finish.
            start_new_session=True,
        )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(self, job: str, data: Data, arguments: tuple[object, ...]) -> Any:
        requests, answers = self._process.stdin, self._process.stdout
        assert requests is not None
        assert answers is not None
        try:
            pickle.dump((job, arguments), requests)
            for piece in filter(None, data):
                encoded = piece.encode(errors="replace") if isinstance(piece, str) else piece
                # This protocol writes a bytearray without copying it.
                pickle.dump(encoded, requests, protocol=5)
            pickle.dump(b"", requests)
            requests.flush()
            return pickle.load(answers)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise _Died(self._process.wait(5)) from None

    def kill(self) -> None:
        self._process.kill()

    def reap(self) -> None:
        with contextlib.suppress(BrokenPipeError), self._process:
            pass


class WorkerPool:
    """At most `size` children, started on demand and ended after a minute without work."""

    def __init__(
        self, size: int, idle_seconds: float = IDLE_SECONDS, memory: int = MEMORY_BYTES
    ) -> None:
        self._slots = Shares("files and pages", size, most_of(size), MOST_WAITING)
        self._memory = memory
        self._idle_seconds = idle_seconds
        self._idle: dict[_Child, asyncio.TimerHandle] = {}
        self._ending: set[asyncio.Future[None]] = set()

    async def run(
        self, job: str, data: Data, *arguments: object, user: str = "", seconds: float | None = None
    ) -> Any:
        """`job` is `module:function`, and may take `seconds` once its turn has come. Users take
        turns. Cancelling kills the child."""
        async with self._slots.hold(user):
            child = self._take()
            try:
                async with asyncio.timeout(seconds):
                    answer = await asyncio.to_thread(child.call, job, data, arguments)
            except _Died as died:
                self._end(child)
                log.warning("A worker process died", extra={"job": job, "status": died.args[0]})
                raise _blame(died.args[0]) from None
            except TimeoutError:
                self._end(child)
                raise JobTooLarge(f"it takes more than {seconds:g} seconds to read") from None
            except BaseException:
                self._end(child)
                raise
            loop = asyncio.get_running_loop()
            self._idle[child] = loop.call_later(self._idle_seconds, self._end, child)
        if isinstance(answer, Exception):
            raise answer
        return answer

    async def close(self) -> None:
        for child in list(self._idle):
            self._end(child)
        await asyncio.gather(*self._ending)

    def _take(self) -> _Child:
        while self._idle:
            child, timer = self._idle.popitem()
            timer.cancel()
            if child.alive:
                return child
            self._end(child)
        return _Child(self._memory)

    def _end(self, child: _Child) -> None:
        if timer := self._idle.pop(child, None):
            timer.cancel()
        child.kill()
        ending = asyncio.get_running_loop().run_in_executor(None, child.reap)
        self._ending.add(ending)
        ending.add_done_callback(self._ending.discard)


def _blame(status: int) -> Exception:
    """A child that was killed says nothing about its input. One that crashed does."""
    if -status in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        return Unavailable(
            "decoder_unavailable",
            "The server was interrupted while it read this. Try again.",
            hint="A worker process was killed, perhaps because the machine ran out of memory.",
        )
    return JobFailed("it is damaged, or takes too much memory to read")
