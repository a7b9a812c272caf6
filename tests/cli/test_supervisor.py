import io
import json
import os
import sys

import psutil
import pytest

from breeze.cli.errors import CommandError
from breeze.cli.launcher.supervisor import Supervisor
from tests.cli.launch import alive
from tests.fakes.client import eventually


def start(supervisor, name, script):
    """Returns once the script has run, with the shell left idling."""
    supervisor.start(name, ["sh", "-c", f"{script}; echo up; while :; do sleep 0.05; done"], {})
    supervisor.wait_until(lambda: "up" in supervisor.children[-1].last_lines, name)


def test_children_stop_last_first(tmp_path):
    with Supervisor(tmp_path) as supervisor:
        for name in ("database", "store", "gateway"):
            start(supervisor, name, f"trap 'echo {name} >> {tmp_path}/order; exit' TERM")
    assert (tmp_path / "order").read_text().split() == ["gateway", "store", "database"]


async def test_a_child_that_ignores_sigterm_is_killed_with_what_it_started(tmp_path):
    with Supervisor(tmp_path, grace=0.1) as supervisor:
        start(supervisor, "stubborn", "trap '' TERM; sleep 600 & true")
        child = psutil.Process(supervisor.children[0].process.pid)
        family = [child, *child.children()]
        assert len(family) > 1
    await eventually(lambda: not any(map(alive, family)))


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
