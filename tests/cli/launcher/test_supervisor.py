import fcntl
import io
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from breeze.cli.errors import CommandError
from breeze.cli.launcher import child as children
from breeze.cli.launcher.supervisor import Supervisor
from tests.cli.launch import alive
from tests.fakes.client import eventually

IDLE = "while :; do sleep 0.05; done"
LAUNCHER = """
import os, sys, fcntl
from pathlib import Path
from breeze.cli.launcher import child as children
from breeze.cli.launcher.supervisor import Supervisor
fcntl.flock(lock := os.open("lock", os.O_CREAT), fcntl.LOCK_EX)
with Supervisor(Path(), locks=[lock]) as supervisor:
    for number, script in enumerate(sys.argv[1:]):
        supervisor.start(str(number), ["sh", "-c", script], {})
        supervisor.wait_until(lambda: "up" in supervisor.children[-1].last_lines, "it")
    print("running", flush=True)
    supervisor.keep_running()
"""


@contextmanager
def launcher(folder, *scripts):
    command = [sys.executable, "-c", LAUNCHER, *scripts]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"running\n"
            yield process
        finally:
            process.kill()


def is_locked(path):
    with path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def start(supervisor, name, script):
    """Returns once the script has run, with the shell left idling."""
    supervisor.start(name, ["sh", "-c", f"{script}; echo up; {IDLE}"], {})
    supervisor.wait_until(lambda: "up" in supervisor.children[-1].last_lines, name)


def test_children_stop_last_first(tmp_path):
    with Supervisor(tmp_path) as supervisor:
        for name in ("database", "store", "gateway"):
            start(supervisor, name, f"trap 'echo {name} >> {tmp_path}/order; exit' TERM")
    assert (tmp_path / "order").read_text().split() == ["gateway", "store", "database"]


def test_a_child_that_ignores_sigterm_is_killed_with_what_it_started(tmp_path):
    with Supervisor(tmp_path, grace=0.1) as supervisor:
        start(supervisor, "stubborn", "trap '' TERM; sleep 600 & true")
        child = psutil.Process(supervisor.children[0].process.pid)
        family = [child, *child.children()]
        assert len(family) > 1
    assert not any(map(alive, family))


def test_a_child_that_dies_at_the_start_is_quoted(tmp_path):
    with Supervisor(tmp_path) as supervisor:
        supervisor.start("mongod", ["sh", "-c", "echo disk is full; exit 14"], {})
        with pytest.raises(CommandError, match=r"(?s)mongod ended with status 14.*disk is full"):
            supervisor.wait_until(lambda: False, "MongoDB")


def test_a_child_outlives_the_terminal(tmp_path, monkeypatch):
    emulator, terminal = os.openpty()
    os.close(emulator)
    with io.TextIOWrapper(io.FileIO(terminal, "w"), write_through=True) as gone:
        monkeypatch.setattr(sys, "stdout", gone)
        trouble = json.dumps({"level": "warning", "message": "slow"})
        with Supervisor(tmp_path) as supervisor:
            start(supervisor, "gateway", f"echo '{trouble}'; sleep 0.1")
    assert (tmp_path / "gateway.log").read_text().splitlines() == [trouble, "up"]


def test_all_output_is_logged_and_only_trouble_is_shown(tmp_path, capsys):
    lines = [
        json.dumps({"level": "info", "message": "call"}),
        json.dumps({"level": "warning", "message": "search failed [/b]", "code": 429}),
        "100%s plain",
        "[1]",
    ]
    with Supervisor(tmp_path) as supervisor:
        start(supervisor, "gateway", "; ".join(f"echo '{line}'" for line in lines))
    assert (tmp_path / "gateway.log").read_text().splitlines() == [*lines, "up"]
    assert capsys.readouterr().out == "gateway: search failed [/b] code=429\n"


async def test_children_of_a_killed_launcher_finish_in_order_and_keep_the_lock(tmp_path):
    store = f"trap 'echo store >> order; exit' TERM; echo up; {IDLE}"
    draining = "echo draining; until [ -e go ]; do sleep 0.05; done; echo gateway >> order; exit"
    with launcher(tmp_path, store, f"trap '{draining}' TERM; echo up; {IDLE}") as process:
        process.kill()
    await eventually(lambda: "draining" in (tmp_path / "1.log").read_text())
    assert is_locked(tmp_path / "lock")
    (tmp_path / "go").touch()
    await eventually(lambda: not is_locked(tmp_path / "lock"))
    assert (tmp_path / "order").read_text().split() == ["gateway", "store"]


async def test_children_go_on_logging_while_the_launcher_is_suspended(tmp_path):
    chatty = f"echo up; until [ -e go ]; do sleep 0.05; done; seq 200000; touch finished; {IDLE}"
    with launcher(tmp_path, chatty) as process:
        process.send_signal(signal.SIGSTOP)
        (tmp_path / "go").touch()
        await eventually((tmp_path / "finished").exists)
    assert (tmp_path / "0.log").read_text().split()[-1] == "200000"


def test_a_full_log_is_set_aside_and_the_new_one_is_followed(tmp_path, monkeypatch):
    monkeypatch.setattr(children, "LOG_BYTES", 1000)
    with Supervisor(tmp_path) as supervisor:
        wait = f"while [ -s {tmp_path}/store.log ]; do sleep 0.05; done"
        start(supervisor, "store", f"seq 300; {wait}")
    assert (tmp_path / "store.log.1").read_text().split()[-1] == "300"
    assert (tmp_path / "store.log").read_text() == "up\n"
