"""All of Breeze before the stand-in model, with a real MongoDB and one user."""

import tempfile
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from benchmarks import scripts
from benchmarks.client import Exchange, connect
from benchmarks.rig import UNLIMITED, Breeze, breeze_request, start_model
from breeze.cli.launcher.programs import find_or_fetch
from breeze.gateway.settings import GatewaySettings
from tests.fakes.ports import free_port
from tests.fakes.processes import CACHE, Process, Stack

PASSWORD = "correct horse battery"


@dataclass
class Deployment:
    breeze: Breeze
    store: Process
    model: Process

    def __post_init__(self) -> None:
        self._numbers = count()

    async def send(self, data: bytes) -> Exchange:
        """Raises unless the request succeeds."""
        async with connect(self.breeze.port) as connection:
            exchange = await connection.send(data)
        if exchange.failed:
            raise RuntimeError(f"Status {exchange.status}: {exchange.body[-300:]!r}")
        return exchange

    async def user(self) -> tuple[str, str]:
        """A new user's id and email."""
        email = f"user-{next(self._numbers)}@example.com"
        body = {"name": "Ada", "email": email, "password": PASSWORD}
        return (await self.send(breeze_request("/users", body))).json()["id"], email

    async def conversation(self, user: str, messages: int, size: int = 500) -> str:
        created = await self.send(breeze_request("/conversations", {"title": "Notes"}, user=user))
        conversation = created.json()["id"]
        for message in scripts.history(messages, size):
            path = f"/conversations/{conversation}/messages"
            await self.send(breeze_request(path, message, user=user))
        return conversation


async def start_store(stack: Stack) -> Process:
    port, data = free_port(), Path(tempfile.mkdtemp(dir=stack.folder))
    listen = ["--bind_ip", "127.0.0.1", "--port", port, "--nounixsocket"]
    await stack.program([find_or_fetch("mongod", CACHE), "--dbpath", data, *listen], port)
    return await stack.store(f"mongodb://127.0.0.1:{port}/bench", process=True)


async def start_deployment(
    stack: Stack, server: Process | None = None, *, default_rates: bool = False, **settings: object
) -> Deployment:
    """With a real model `server`, the stand-in only answers searches."""
    store, model = await start_store(stack), await start_model(stack, "--window", 32768)
    settings |= {
        "store_target": store.address,
        "searxng_url": f"http://{model.address}",
        "fetch_allowed_networks": "127.0.0.1/32",
    }
    url = f"http://{(server or model).address}/v1"
    orchestrator = await stack.service(
        "orchestrator", process=True, ollama_base_url=url, **settings
    )
    rates = {
        name: GatewaySettings.model_fields[name].default if default_rates else UNLIMITED
        for name in ("rate_limit_completion", "rate_limit_summarize")
    }
    client = await stack.gateway(orchestrator, process=True, store_target=store.address, **rates)
    return Deployment(Breeze(client.service, [orchestrator]), store, model)
