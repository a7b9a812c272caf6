"""Runs child processes: restarts them, and stops them last first."""

import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn, Self

from breeze.cli.errors import CommandError
from breeze.cli.launcher import watchdog
from breeze.cli.launcher.child import Child
from breeze.cli.terminal import say, warn

START_SECONDS = 120
# A child that keeps dying waits twice as long each time, up to this.
LONGEST_PAUSE_SECONDS = 30


class Supervisor:
    def __init__(self, logs: Path, grace: float = 10, locks: Sequence[int] = ()) -> None:
        """The descriptors in `locks` stay open until the last child has ended, come what may."""
        self.logs = logs
        self.grace = grace
        self.children: list[Child] = []
        self._locks = locks

    def __enter__(self) -> Self:
        self._watchdog = subprocess.Popen(
            [sys.executable, "-I", "-S", watchdog.__file__, str(self.grace)],
            stdin=subprocess.PIPE,
            start_new_session=True,
            pass_fds=self._locks,
            bufsize=0,
        )
        return self

    def __exit__(self, *_: object) -> None:
        grace = self.grace
        with self._watchdog:
            while self.children:
                try:
                    self.stop_last(grace)
                except KeyboardInterrupt:
                    grace = 0

    def start(self, name: str, command: Sequence[str | Path], env: Mapping[str, str]) -> None:
        self.children.append(Child(name, command, env, self.logs / f"{name}.log"))
        self._tell_watchdog()

    def stop_last(self, grace: float) -> None:
        self.children[-1].stop(grace)
        self.children.pop()
        self._tell_watchdog()

    def wait_until(self, ready: Callable[[], object], what: str) -> None:
        """A child that dies meanwhile would die again, so that is an error."""
        deadline = time.monotonic() + START_SECONDS
        while not ready():
            for child in self.children:
                if child.has_ended():
                    child.stop(0)
                    said = "".join(f"\n  {line[:300]}" for line in child.last_lines)
                    raise CommandError(f"{child.name} {child.fate}. The end of {child.log}:{said}")
            if time.monotonic() > deadline:
                raise CommandError(f"{what} is not ready after {START_SECONDS} s. See {self.logs}.")
            time.sleep(0.05)

    def keep_running(self) -> NoReturn:
        while True:
            time.sleep(0.25)
            for child in self.children:
                self._revive(child, time.monotonic())

    def _revive(self, child: Child, now: float) -> None:
        if child.restart_at is None and child.has_ended():
            child.stop(0)
            if now - child.started > LONGEST_PAUSE_SECONDS:
                child.pause = 0
            child.restart_at = now + child.pause
            child.pause = min(max(1, child.pause * 2), LONGEST_PAUSE_SECONDS)
            self._tell_watchdog()
            warn(f"{child.name} {child.fate}. See {child.log}.")
        if child.restart_at is not None and now >= child.restart_at:
            child.start()
            self._tell_watchdog()
            say(f"Restarted {child.name}.")

    def _tell_watchdog(self) -> None:
        groups = [str(child.process.pid) for child in self.children if child.restart_at is None]
        assert self._watchdog.stdin
        with suppress(BrokenPipeError):
            self._watchdog.stdin.write(" ".join(groups).encode() + b"\n")
