"""What the browser tests run against: real services and mongod, a scripted Ollama and SearXNG.

It prints the site's URL, and the URL through which tests write the script.
"""

import asyncio
import os
import secrets
import signal
import tempfile
from pathlib import Path

from aiohttp import web

from breeze.cli.launcher.programs import find_or_fetch
from breeze.gateway.settings import GatewaySettings
from breeze.orchestrator.settings import OrchestratorSettings
from breeze.store.settings import StoreSettings
from tests.fakes.client import KEY, eventually
from tests.fakes.ollama import Gate, Reply
from tests.fakes.processes import CACHE, ROOT, Stack, free_port
from tests.fakes.replies import default_reply

APP = ROOT / "examples/nextjs"
RESULTS = [
    {"title": "Sea breeze", "url": "https://example.com/sea", "content": "Land warms faster."},
    {"title": "Land breeze", "url": "https://example.org/land", "content": "It turns at night."},
]


class Control:
    """Each public method is a route, whose JSON body is its keywords."""

    def __init__(self, ollama):
        self.ollama = ollama
        self.breeze = None
        self.replies = {}
        self.gates = []
        self.search_gate = None
        ollama.default = self._reply

    def _reply(self, call):
        waiting = self.replies.get(call.kind)
        return waiting.pop(0) if waiting else default_reply(call)

    def _gate(self):
        self.gates.append(Gate())
        return self.gates[-1]

    async def script(self, kind="answer", holds=(), **fields):
        gates = {tokens: self._gate() for tokens in holds}
        self.replies.setdefault(kind, []).append(Reply(gates=gates, **fields))

    async def hold_search(self):
        self.search_gate = self._gate()

    async def release(self):
        self.gates.pop(0).open()

    async def answers(self):
        return [call.body for call in self.ollama.seen("answer")]

    async def kill_gateway(self):
        self.breeze.service.kill()

    async def revive_gateway(self):
        if self.breeze.service.popen.poll() is not None:
            await self.breeze.service.start()
            await eventually(self.breeze.is_ready)

    async def reset(self):
        while self.gates:
            await self.release()
        await self.revive_gateway()
        await eventually(lambda: not self.ollama.open_calls)
        self.replies.clear()
        self.ollama.calls.clear()

    async def _command(self, request):
        method = getattr(self, request.match_info["name"])
        return web.json_response(await method(**await request.json()))

    async def _search(self, _request):
        if self.search_gate:
            await self.search_gate.pass_through()
        return web.json_response({"results": RESULTS})


async def serve_control(stack, control):
    app = web.Application()
    app.add_routes([web.get("/search", control._search), web.post("/{name}", control._command)])
    runner = web.AppRunner(app, shutdown_timeout=0.1)
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    return f"http://127.0.0.1:{runner.addresses[0][1]}"


async def run(folder, mongod):
    stopping = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopping.set)
    async with Stack(folder) as stack:
        control = Control(await stack.ollama())
        control_url = await serve_control(stack, control)

        port = free_port()
        await stack.program([mongod, "--dbpath", folder, "--port", port, "--nounixsocket"], port)
        store = await stack.store(f"mongodb://127.0.0.1:{port}/breeze", process=True)
        shared = {"store_target": store.address, "process": True}
        orchestrator = await stack.orchestrator(control.ollama, searxng_url=control_url, **shared)
        control.breeze = await stack.gateway(orchestrator, **shared)

        port = free_port()
        site = f"http://127.0.0.1:{port}"
        env = {
            "BREEZE_URL": f"http://{control.breeze.service.address}",
            "BREEZE_API_KEY": KEY,
            "NEXTAUTH_URL": site,
            "NEXTAUTH_SECRET": secrets.token_hex(32),
        }
        command = [APP / "node_modules/.bin/next", "start", APP, "-H", "127.0.0.1", "-p", port]
        await stack.program(command, port, env)
        print(f"site {site} control {control_url} ready", flush=True)
        await stopping.wait()


if __name__ == "__main__":
    # The developer's own settings, such as a search key, must not reach these services.
    for settings in (GatewaySettings, OrchestratorSettings, StoreSettings):
        for name in settings.model_fields:
            os.environ.pop(name.upper(), None)
    with tempfile.TemporaryDirectory(prefix="breeze-web-") as folder:
        asyncio.run(run(Path(folder), find_or_fetch("mongod", CACHE)))
