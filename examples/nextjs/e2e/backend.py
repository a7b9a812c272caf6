"""What the browser tests run against: real services and mongod, a scripted Ollama and SearXNG.

It prints the site's URL, and the URL through which tests write the script.
"""

import asyncio
import logging
import os
import secrets
import signal
import sys
import tempfile
from datetime import date
from pathlib import Path
from unittest.mock import patch

from aiohttp import request, web

from breeze.cli.launcher.programs import find_or_fetch
from breeze.cli.up import LISTEN_SETTINGS
from breeze.gateway.settings import GatewaySettings
from breeze.orchestrator.chat.question import Question
from breeze.orchestrator.settings import OrchestratorSettings
from breeze.orchestrator.turns.stored.turns import StoredTurns
from breeze.store.accounts import passwords
from breeze.store.settings import StoreSettings
from examples.nextjs.e2e.real import real_gateway
from tests.fakes.client import KEY, eventually
from tests.fakes.ollama import Gate, Reply
from tests.fakes.ports import free_port, listens
from tests.fakes.processes import CACHE, ROOT, Stack
from tests.fakes.replies import default_reply

APP = ROOT / "examples/nextjs"
SECRET = secrets.token_hex(32)
SITE_SETTINGS = ["SIGNUP", "OIDC_ISSUER", "OIDC_DOMAINS", "BREEZE_PUBLIC_URL"]
RESULTS = [
    {"title": "Sea breeze", "url": "https://example.com/sea", "content": "Land warms faster."},
    {"title": "Land breeze", "url": "https://example.org/land", "content": "It turns at night."},
]


class Control:
    """Each public method is a route, whose JSON body is its keywords."""

    def __init__(self, stack, ollama):
        self.stack = stack
        self.ollama = ollama
        self.mongod = self.store = self.breeze = self.real = self.launcher = None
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

    async def seen(self, kind="answer"):
        return [call.body for call in self.ollama.seen(kind)]

    async def api(self, method, path, user=None, json=None):
        return await call(self.breeze, method, path, user, json)

    async def fill(self, user, chats=(), texts=()):
        """Stores chats with these titles, and questions and replies in the last. Gives its id."""
        for title in chats:
            chat = await self.api("POST", "/conversations", user, {"title": title})
        for index, content in enumerate(texts):
            message = {"role": "assistant" if index % 2 else "user", "content": content}
            await self.api("POST", f"/conversations/{chat['id']}/messages", user, message)
        return chat["id"]

    async def site(self, empty=False, **env):
        """Another site, with these settings. `empty` gives it a database with no account."""
        if not empty:
            return await start_site(self.stack, self.breeze, env)
        store = await self.stack.store(f"mongodb://{self.mongod.address}/{secrets.token_hex(4)}")
        gateway = await self.stack.gateway(store_target=store.address)
        await eventually(lambda: reads(gateway), 60)
        return await start_site(self.stack, gateway, env)

    async def make_web(self):
        """What `make web` runs, on this model server and database."""
        port = free_port()
        env = dict.fromkeys(LISTEN_SETTINGS, "127.0.0.1:0") | {
            "WEB_LISTEN": f"127.0.0.1:{port}",
            "BREEZE_HOME": self.stack.folder / "home",
            "OLLAMA_BASE_URL": self.ollama.url,
            "MONGO_URI": f"mongodb://{self.mongod.address}/breeze",
        }
        self.launcher = await self.stack.program([sys.executable, APP / "serve.py"], port, env)
        await eventually(lambda: f"Open http://127.0.0.1:{port}" in self.launcher.output)
        return f"http://127.0.0.1:{port}"

    async def kill_its_site(self):
        """Returns once the launcher's next one listens."""
        os.kill(site_of(self.launcher.pid), signal.SIGKILL)
        await eventually(lambda: "Restarted web" in self.launcher.output, 60)
        await eventually(lambda: listens(self.launcher.port), 60)

    async def stop_make_web(self):
        return await self.launcher.stop()

    async def real_site(self):
        """A site on real Ollama, with the same accounts."""
        if not self.real:
            self.real = await start_site(self.stack, await real_gateway(self.stack, self.store))
        return self.real

    async def kill_database(self):
        self.mongod.kill()

    async def revive_database(self):
        if self.mongod.popen.poll() is not None:
            await self.mongod.start()
            await eventually(self._works, 60)

    async def _works(self):
        # /ready alone may still tell how the database was before it was killed.
        return await reads(self.breeze) and (await self.api("GET", "/ready")).get("store") == "ok"

    async def kill_gateway(self):
        self.breeze.service.kill()

    async def revive_gateway(self):
        if self.breeze.service.popen.poll() is not None:
            await self.breeze.service.start()
            await eventually(self._works, 60)

    async def reset(self):
        while self.gates:
            await self.release()
        await self.revive_gateway()
        await self.revive_database()
        # A turn or a title that the last test left on its way would take the next one's script.
        await eventually(lambda: not (turns_under_way() or self.ollama.open_calls), 60)
        self.replies.clear()
        self.ollama.calls.clear()

    async def _command(self, request):
        method = getattr(self, request.match_info["name"])
        return web.json_response(await method(**await request.json()))

    async def _search(self, _request):
        if self.search_gate:
            await self.search_gate.pass_through()
        return web.json_response({"results": RESULTS})


def turns_under_way():
    """Also between a turn and its title, when neither the queue nor the model has a call."""
    work = {StoredTurns._keep.__code__, StoredTurns._name.__code__}
    return any(getattr(task.get_coro(), "cr_code", None) in work for task in asyncio.all_tasks())


def site_of(launcher):
    """The process id of the launcher's child that is the site."""
    children = Path(f"/proc/{launcher}/task/{launcher}/children").read_text().split()
    [site] = [each for each in children if b"next-" in Path(f"/proc/{each}/cmdline").read_bytes()]
    return int(site)


async def call(gateway, method, path, user=None, json=None):
    headers = {"X-API-Key": KEY} | ({"X-User-Id": user} if user else {})
    url = f"http://{gateway.service.address}{path}"
    async with request(method, url, headers=headers, json=json) as answer:
        return None if answer.status == 204 else await answer.json()


async def reads(gateway):
    """Whether a query gets through to the database."""
    return "empty" in await call(gateway, "GET", "/users/setup")


async def start_site(stack, gateway, settings=None):
    port = free_port()
    env = dict.fromkeys(SITE_SETTINGS, "") | {
        "BREEZE_URL": f"http://{gateway.service.address}",
        "BREEZE_API_KEY": KEY,
        "NEXTAUTH_URL": f"http://127.0.0.1:{port}",
        "NEXTAUTH_SECRET": SECRET,
    }
    command = [APP / "node_modules/.bin/next", "start", APP, "-H", "127.0.0.1", "-p", port]
    # Playwright's own requests reuse idle connections, and fail if one is closed just then.
    command += ["--keepAliveTimeout", 3_600_000]
    await stack.program(command, port, env | (settings or {}))
    return f"http://127.0.0.1:{port}"


async def serve_control(stack, control):
    app = web.Application(client_max_size=2**26)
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
        control = Control(stack, await stack.ollama())
        control_url = await serve_control(stack, control)

        port = free_port()
        command = [mongod, "--dbpath", folder, "--port", port, "--nounixsocket"]
        control.mongod = await stack.program(command, port)
        control.store = await stack.store(f"mongodb://127.0.0.1:{port}/breeze")
        shared = {"store_target": control.store.address}
        # The results name pages on other hosts, which must not be read.
        search = {"searxng_url": control_url, "search_read_pages": 0}
        orchestrator = await stack.orchestrator(control.ollama, **search, **shared)
        control.breeze = await stack.gateway(orchestrator, process=True, **shared)
        await eventually(control._works, 60)
        # The first account is an administrator, and tests want ordinary ones.
        first = {"name": "First", "email": "first@example.com", "password": SECRET}
        await control.api("POST", "/users", json=first)

        site = await control.site()
        print(f"site {site} control {control_url} ready", flush=True)
        await stopping.wait()


if __name__ == "__main__":
    # The developer's own settings, such as a search key, must not reach these services.
    for settings in (GatewaySettings, OrchestratorSettings, StoreSettings):
        for name in settings.model_fields:
            os.environ.pop(name.upper(), None)
    # Tests cause outages on purpose, of which the services in this process would warn.
    logging.disable(logging.WARNING)
    # Every test makes an account and logs in.
    passwords.COST = 4
    # The prompt holds the date, with which a real model's words would change from day to day.
    patch.object(Question, "today", date(2027, 1, 4)).start()
    with tempfile.TemporaryDirectory(prefix="breeze-web-") as folder:
        asyncio.run(run(Path(folder), find_or_fetch("mongod", CACHE)))
