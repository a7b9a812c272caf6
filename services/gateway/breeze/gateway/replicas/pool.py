"""Finds the orchestrators, and follows their reports."""

import asyncio
import socket
from collections.abc import Iterable
from contextlib import suppress

from breeze.common.errors import BreezeError, Unavailable, not_answering
from breeze.common.settings import split_address
from breeze.gateway.replicas.replica import Replica
from breeze.gateway.replicas.routing import model_key
from breeze.gateway.settings import GatewaySettings

STATUS_SECONDS = 1
LOOKUP_SECONDS = 5
FIND_SECONDS = 0.05


async def _probe(replicas: Iterable[Replica]) -> None:
    await asyncio.gather(*(replica.probe() for replica in replicas))


async def _dial(replicas: Iterable[Replica]) -> None:
    # A look-up may close a replica's channel meanwhile, which cancels its probe.
    await asyncio.gather(*(each.probe(wait=True) for each in replicas), return_exceptions=True)


class Replicas:
    def __init__(self, settings: GatewaySettings) -> None:
        self._settings = settings
        self._addresses: dict[str, list[str]] = {}
        self._replicas: dict[str, Replica] = {}
        self._leaving: set[Replica] = set()
        self._probing: asyncio.Task[None] | None = None

    def ready(self, model: str = "") -> list[Replica]:
        """A replica with several addresses counts once. If any has `model`, only those count."""
        known = self._replicas.values()
        having = [replica for replica in known if model and model_key(model) in replica.fits]
        up = (replica for replica in having or known if not replica.problem)
        return list({replica.identity: replica for replica in up}.values())

    def problem(self) -> BreezeError:
        """Why none is ready, in the words of a replica if one has answered."""
        silence = not_answering("orchestrator")
        problems = (replica.problem or silence for replica in self._replicas.values())
        problem = next((p for p in problems if p.message != silence.message), silence)
        return Unavailable(problem.code, problem.message, hint=problem.hint)

    async def probe(self) -> None:
        await _probe(self._replicas.values())

    async def find(self, conversation: str) -> None:
        """Asks for a conversation that we do not know, since another gateway may have placed it."""
        ready = self.ready()
        known = not conversation or any(conversation in replica.served for replica in ready)
        if len(ready) > 1 and not known:
            if self._probing is None or self._probing.done():
                self._probing = asyncio.create_task(_probe(ready))
            await asyncio.wait([self._probing], timeout=FIND_SECONDS)

    async def probe_down(self) -> None:
        """Gives replicas that were down the time to be dialled again."""
        await _dial(replica for replica in self._replicas.values() if replica.problem)

    async def probe_lost(self) -> None:
        """So that a replica that has just died does not count until its next report is due."""
        await _dial(replica for replica in self._replicas.values() if replica.lost)

    async def follow(self) -> None:
        while True:
            for _ in range(LOOKUP_SECONDS // STATUS_SECONDS):
                await asyncio.sleep(STATUS_SECONDS)
                await self.probe()
            await self.look_up()

    async def look_up(self) -> None:
        """gRPC would not look a name up again while its connections are healthy."""
        targets = self._settings.orchestrator_targets
        await asyncio.gather(*map(self._resolve, targets))
        hosts = {a: split_address(t)[0] for t in targets for a in self._addresses.get(t, ())}
        self._leaving |= {r for address, r in self._replicas.items() if address not in hosts}
        self._replicas = {
            address: self._replicas.get(address) or Replica(address, host, self._settings)
            for address, host in sorted(hosts.items())
        }
        # A name drops a replica that is stopping before its replies have finished.
        for replica in [replica for replica in self._leaving if not replica.own_turns]:
            self._leaving.remove(replica)
            await replica.close()

    async def _resolve(self, target: str) -> None:
        host, port = split_address(target)
        # When a look-up fails, the last answer stands.
        with suppress(OSError):
            async with asyncio.timeout(3):
                found = await asyncio.get_running_loop().getaddrinfo(
                    host, port, type=socket.SOCK_STREAM
                )
            ips = {str(address[0]) for *_, address in found}
            self._addresses[target] = [f"[{i}]:{port}" if ":" in i else f"{i}:{port}" for i in ips]

    async def close(self) -> None:
        for replica in (*self._replicas.values(), *self._leaving):
            await replica.close()
