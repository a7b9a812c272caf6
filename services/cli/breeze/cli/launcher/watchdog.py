"""Ends the launcher's children if the launcher is killed.

Each line of input lists the process groups that are running. The input ends with the launcher.
"""

import os
import signal
import sys
import time

GRACE_SECONDS = 5


def signal_group(group: int, signum: int) -> bool:
    """False if the group is gone."""
    try:
        os.killpg(group, signum)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def watch() -> None:
    groups = []
    for line in sys.stdin:
        groups = [int(word) for word in line.split()]
    groups = [group for group in groups if signal_group(group, signal.SIGTERM)]
    deadline = time.monotonic() + GRACE_SECONDS
    while groups and time.monotonic() < deadline:
        time.sleep(0.05)
        groups = [group for group in groups if signal_group(group, 0)]
    for group in groups:
        signal_group(group, signal.SIGKILL)


if __name__ == "__main__":
    watch()
