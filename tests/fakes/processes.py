"""Breeze's services on free ports: in the test's own process (`Stack`) or as real processes."""

import asyncio
import importlib
import json
import os
import subprocess
import sys
from contextlib import AsyncExitStack
from pathlib import Path

from tests.fakes.client import KEY, Client, eventually
from tests.fakes.ollama import FakeOllama
from tests.fakes.ports import free_port, listens

ROOT = Path(__file__).resolve().parents[2]
# Where programs and models that tests fetch are kept between runs.
CACHE = ROOT / ".cache"


class Process:
    """A program that listens on `port`. Its output goes to the file `log`."""

    def __init__(self, command, port, log, env=None):
        self.command = [str(part) for part in command]
        self.port = port
        self.address = f"127.0.0.1:{port}"
        self.log = log
        self.env = {name.upper(): str(value) for name, value in (env or {}).items()}
        self.popen = None

    @property
    def pid(self):
        return self.popen.pid

    @property
    def output(self):
        return self.log.read_text()

    @property
    def records(self):
        """The lines of the log that are JSON."""
        return [json.loads(line) for line in self.output.splitlines() if line.startswith("{")]

    def spawn(self):
        with self.log.open("ab") as log:
            self.popen = subprocess.Popen(
                self.command,
                env=os.environ | self.env,
                cwd=self.log.parent,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    async def start(self):
        """Also starts it again, on the same port, after `kill` or `stop`."""
        self.spawn()
        await eventually(lambda: self.popen.poll() is not None or listens(self.port), 120)
        assert self.popen.poll() is None, self.output

    def terminate(self):
        self.popen.terminate()

    async def exited(self):
        await eventually(lambda: self.popen.poll() is not None, 90)
        return self.popen.returncode

    async def stop(self):
        """Sends SIGTERM, and returns the exit status."""
        self.terminate()
        return await self.exited()

    def kill(self):
        if self.popen:
            self.popen.kill()
            self.popen.wait()


class Service:
    """A service inside its `serving(settings)`, in this process."""

    def __init__(self, name, port, settings):
        self.port = port
        self.address = f"127.0.0.1:{port}"
        module = importlib.import_module(f"breeze.{name}.settings")
        self.settings = getattr(module, f"{name.title()}Settings").load(**settings)
        self._serving = importlib.import_module(f"breeze.{name}.server").serving
        self._task = None

    async def start(self):
        started, self._stopping = asyncio.Event(), asyncio.Event()

        async def run():
            async with self._serving(self.settings):
                started.set()
                await self._stopping.wait()

        # A task of its own, since a task group must be left by the task that entered it.
        self._task = asyncio.create_task(run())
        self._task.add_done_callback(lambda _: started.set())
        await started.wait()
        if self._task.done():
            await self.stop()

    def terminate(self):
        self._stopping.set()

    async def stop(self):
        """Drains it, as SIGTERM does."""
        task, self._task = self._task, None
        if task:
            self.terminate()
            await task


class Stack(AsyncExitStack):
    """Starts services and ends them all on leaving. Settings are keywords, in lower case.

    With `process=True` a service is `python -m breeze.cli NAME`, and can be killed.
    """

    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    async def ollama(self, *args, **options):
        return await self.enter_async_context(FakeOllama(*args, **options))

    async def program(self, command, port, env=None):
        process = Process(command, port, self.folder / f"{port}.log", env)
        self.callback(process.kill)
        await process.start()
        return process

    async def service(self, name, *, process=False, port=None, **settings):
        port = port or free_port()
        defaults = {"api_key": KEY, "shutdown_grace_seconds": 1}
        settings = defaults | {f"{name}_listen": f"127.0.0.1:{port}"} | settings
        if name != "store":
            # Never the default port, where the developer's own store may listen.
            settings.setdefault("store_target", f"127.0.0.1:{free_port()}")
        if process:
            return await self.program([sys.executable, "-m", "breeze.cli", name], port, settings)
        service = Service(name, port, settings)
        self.push_async_callback(service.stop)
        await service.start()
        return service

    async def store(self, mongo_uri, **settings):
        return await self.service("store", mongo_uri=mongo_uri, **settings)

    async def orchestrator(self, ollama, **settings):
        return await self.service("orchestrator", ollama_base_url=ollama.url, **settings)

    async def gateway(self, *orchestrators, ready=True, **settings):
        """Returns a client, whose `service` is the gateway. Rate limits are high unless given."""
        targets = ",".join(orchestrator.address for orchestrator in orchestrators)
        defaults = {
            "orchestrator_targets": targets or f"127.0.0.1:{free_port()}",
            "rate_limit_completion": "100000/minute",
            "rate_limit_summarize": "100000/minute",
        }
        service = await self.service("gateway", **defaults | settings)
        client = await self.enter_async_context(Client(f"http://{service.address}"))
        client.service = service
        if ready and orchestrators:
            await eventually(client.is_ready)
        return client

    async def breeze(self, ollama, **settings):
        """A client of one gateway before one orchestrator, which gets the settings."""
        orchestrator = await self.orchestrator(ollama, **settings)
        client = await self.gateway(orchestrator)
        client.orchestrator = orchestrator
        return client
