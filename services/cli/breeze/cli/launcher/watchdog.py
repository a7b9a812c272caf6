"""Stops the launcher's children, last first, if the launcher is killed: `watchdog.py GRACE`.

Each line of input lists the process groups that are running. The input ends with the launcher.
"""

import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

# A killed model runner takes a while to give back gigabytes.
DYING_SECONDS = 10


def stop_group(leader: int, grace: float, has_ended: Callable[[], object]) -> None:
    """Asks the leader to end, then kills what is left, such as Ollama's model runners."""
    with suppress(ProcessLookupError, PermissionError):
        if not has_ended():
            os.kill(leader, signal.SIGTERM)
            _wait(has_ended, grace)
        os.killpg(leader, signal.SIGKILL)
    _wait(lambda: has_ended() and not _members(leader), DYING_SECONDS)


def _wait(until: Callable[[], object], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not until() and time.monotonic() < deadline:
        time.sleep(0.02)


def _members(group: int) -> list[int]:
    try:
        os.killpg(group, 0)
    except (ProcessLookupError, PermissionError):
        return []
    if sys.platform != "linux":
        return [group]
    # In a container nothing may reap an orphan, so the dead must be told from the living.
    living = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, _, its_group = stat.read_bytes().rpartition(b")")[2].split()[:3]
            if int(its_group) == group and state != b"Z":
                living.append(int(stat.parent.name))
    return living


def watch(grace: float) -> None:
    leaders = []
    for line in sys.stdin:
        leaders = [int(word) for word in line.split()]
    while leaders:
        stop_group(leaders[-1], grace, lambda: leaders[-1] not in _members(leaders[-1]))
        leaders.pop()


if __name__ == "__main__":
    watch(float(sys.argv[1]))
