"""All of Breeze before the stand-in model, with a real MongoDB and one user."""

from dataclasses import dataclass
from itertools import count

from benchmarks import scripts
from benchmarks.client import Exchange, connect
from benchmarks.rig import Breeze, breeze_request, start_breeze, start_model
from breeze.cli.launcher.programs import find_or_fetch
from tests.fakes.processes import CACHE, Process, Stack, free_port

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


async def start_deployment(stack: Stack) -> Deployment:
    port, data = free_port(), stack.folder / "mongodb"
    data.mkdir()
    listen = ["--bind_ip", "127.0.0.1", "--port", port, "--nounixsocket"]
    await stack.program([find_or_fetch("mongod", CACHE), "--dbpath", data, *listen], port)
    store = await stack.store(f"mongodb://127.0.0.1:{port}/bench", process=True)
    model = await start_model(stack, "--window", 32768)
    breeze = await start_breeze(
        stack,
        [model],
        store_target=store.address,
        searxng_url=f"http://{model.address}",
        fetch_allowed_networks="127.0.0.1/32",
    )
    return Deployment(breeze, store, model)
