"""Runs the `breeze` command as a user does."""

import asyncio
import os
import re
import sys
from contextlib import asynccontextmanager, suppress

import psutil

from breeze.cli.launcher.programs import find_or_fetch
from tests.fakes.client import eventually
from tests.fakes.ports import free_port
from tests.fakes.processes import CACHE, Process

BREEZE = [sys.executable, "-m", "breeze.cli"]


def path_with(*programs):
    folders = [str(find_or_fetch(program, CACHE).parent) for program in programs]
    return os.pathsep.join([*folders, os.environ["PATH"]])


def free_ports():
    return {f"{name}_listen": free_port() for name in ("gateway", "orchestrator", "store")}


async def run(*command, cwd=None, **settings):
    """The exit status and the output."""
    env = os.environ | {name.upper(): str(value) for name, value in settings.items()}
    process = await asyncio.create_subprocess_exec(
        *command, cwd=cwd, env=env, stdout=asyncio.subprocess.PIPE, stderr=asyncio.subprocess.STDOUT
    )
    output, _ = await process.communicate()
    return process.returncode, output.decode()


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Up(Process):
    @property
    def curl(self):
        return re.search(r"^curl .*", self.output, re.MULTILINE)[0]

    @property
    def url(self):
        return re.search(r"running at (\S+)", self.output)[1]

    @property
    def family(self):
        return psutil.Process(self.pid).children(recursive=True)

    def child(self, last_argument):
        children = filter(alive, psutil.Process(self.pid).children())
        return next((child for child in children if child.cmdline()[-1:] == [last_argument]), None)


@asynccontextmanager
async def breeze_up(folder, command=BREEZE, **settings):
    defaults = {"breeze_home": folder / "my home", "path": path_with("mongod", "ollama")}
    up = Up([*command, "up"], 0, folder / "up.log", free_ports() | defaults | settings)
    up.log.unlink(missing_ok=True)
    up.spawn()
    try:
        await eventually(lambda: up.popen.poll() is not None or "\ncurl " in up.output, 150)
        assert up.popen.poll() is None, up.output
        yield up
    finally:
        up.kill()
