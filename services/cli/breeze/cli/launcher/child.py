"""One child process and its log."""

import json
import os
import shutil
import subprocess
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from breeze.cli.launcher.watchdog import stop_group
from breeze.cli.terminal import warn

LOG_BYTES = 10 * 1024 * 1024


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
        # A pipe would block the child while the launcher is suspended, and kill it once that died.
        with self.log.open("ab") as log:
            self._read_to = log.tell()
            # In a session of its own, Ctrl-C does not reach it out of turn.
            self.process = subprocess.Popen(
                self.command,
                env={**os.environ, **self.env},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def has_ended(self) -> bool:
        """Also shows the trouble that it has logged since the last call."""
        ended = self.process.poll() is not None
        # Someone may have deleted the log, or the disk may be full.
        with suppress(OSError):
            self._follow_log(ended)
        return ended

    def stop(self, grace: float) -> None:
        if self.restart_at is None:
            stop_group(self.process.pid, grace, self.has_ended)

    @property
    def fate(self) -> str:
        status = self.process.returncode
        return f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"

    def _follow_log(self, ended: bool) -> None:
        with self.log.open("r+b") as log:
            log.seek(min(self._read_to, log.seek(0, os.SEEK_END)))
            self._read_to = log.tell()
            for raw in log:
                if not (raw.endswith(b"\n") or ended):
                    break
                self._read_to += len(raw)
                self.last_lines.append(line := raw.decode(errors="replace").rstrip())
                if trouble := _trouble(line):
                    warn(f"{self.name}: {trouble}")
            if log.tell() > LOG_BYTES:
                # The child holds the file open, so it is emptied and not renamed.
                shutil.copyfile(self.log, f"{self.log}.1")
                self._read_to = log.truncate(0)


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
