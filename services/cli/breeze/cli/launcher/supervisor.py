"""Runs child processes: keeps their logs, restarts them, and stops them last first."""

import json
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import IO, NoReturn, Self

from breeze.cli.errors import CommandError
from breeze.cli.launcher import watchdog
from breeze.cli.terminal import say, warn

LOG_BYTES = 10 * 1024 * 1024
START_SECONDS = 120
# A child that keeps dying waits twice as long each time, up to this.
LONGEST_PAUSE_SECONDS = 30


class Child:
    def __init__(
        self, name: str, command: Sequence[str | Path], env: Mapping[str, str], log: Path
    ) -> None:
        self.name = name
        self.command = command
        self.env = env
        self.log = log
        self.last_lines: deque[str] = deque(maxlen=8)
        self.pause = 0.0
        self.restart_at: float | None = None
        self.start()

    def start(self) -> None:
        self.started = time.monotonic()
        self.restart_at = None
        # In a session of its own, Ctrl-C does not reach it out of turn.
        self.process = subprocess.Popen(
            self.command,
            env={**os.environ, **self.env},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            text=True,
            errors="replace",
        )
        self._reader = threading.Thread(target=self._read, args=[self.process.stdout], daemon=True)
        self._reader.start()

    def stop(self, grace: float) -> None:
        """Also ends what the child started, such as Ollama's model runners."""
        if self.restart_at is not None:
            return
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(grace)
        watchdog.signal_group(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self._reader.join(5)

    @property
    def fate(self) -> str:
        status = self.process.returncode
        return f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"

    def _read(self, output: IO[str]) -> None:
        log = RotatingFileHandler(self.log, maxBytes=LOG_BYTES, backupCount=1, encoding="utf-8")
        with output, closing(log):
            for line in map(str.rstrip, output):
                log.emit(logging.makeLogRecord({"msg": line}))
                self.last_lines.append(line)
                if trouble := _trouble(line):
                    warn(f"{self.name}: {trouble}")


def _trouble(line: str) -> str | None:
    """A warning or an error from one of our services, in plain words."""
    try:
        record = json.loads(line)
        if record.pop("level") not in ("warning", "error", "critical"):
            return None
        facts = [f"{k}={v}" for k, v in record.items() if k not in ("time", "service", "stack")]
        return " ".join(facts).removeprefix("message=")
    except (ValueError, KeyError, TypeError, AttributeError):
        return None


class Supervisor:
    def __init__(self, logs: Path, grace: float = 10) -> None:
        self.logs = logs
        self.grace = grace
        self.children: list[Child] = []

    def __enter__(self) -> Self:
        self._watchdog = subprocess.Popen(
            [sys.executable, "-I", "-S", watchdog.__file__],
            stdin=subprocess.PIPE,
            start_new_session=True,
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
                if child.process.poll() is not None:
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
        if child.restart_at is None and child.process.poll() is not None:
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
