"""How long one user's stream is held up while another sends a large request."""

import argparse
import asyncio
import multiprocessing
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from statistics import median
from typing import Any

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest
from grpc_health.v1.health_pb2_grpc import HealthStub

from benchmarks import largest, table
from benchmarks.client import Exchange, connect
from benchmarks.deployment import Deployment, start_deployment
from benchmarks.rig import breeze_request, run
from benchmarks.tokens import order
from breeze.common.channels import MESSAGE_SIZES
from breeze.common.errors import from_rpc
from breeze.v1.orchestrator_pb2 import CompletionRequest
from breeze.v1.orchestrator_pb2_grpc import OrchestratorServiceStub
from tests.fakes.processes import Stack
from tests.fakes.rpc import METADATA, Rpc

# Sends a request, and returns its outcome.
Send = Callable[[], Awaitable[str]]
OVER_GRPC = {f"grpc_{name}": name for name in largest.TURNS}
PARTS = [*largest.TURNS, *largest.OTHERS, *OVER_GRPC]


async def over_http(site: Deployment, data: bytes) -> str:
    async with connect(site.breeze.port) as connection:
        exchange = await connection.send(data)
    return exchange.error_code if exchange.failed else "ok"


def over_grpc(address: str, name: str) -> str:
    """Runs in a process of its own, where its copies cannot hold up the watcher."""
    with grpc.insecure_channel(address, [*MESSAGE_SIZES, ("grpc.enable_http_proxy", 0)]) as channel:
        request = CompletionRequest(**largest.TURNS[name]())
        try:
            list(OrchestratorServiceStub(channel).Completion(request, metadata=METADATA))
        except grpc.RpcError as error:
            return from_rpc(error, "orchestrator").code
    return "ok"


async def beside_a_stream(site: Deployment, store: HealthStub, send: Send) -> dict[str, Any]:
    stream, store_waits = Exchange(), []

    async def watch_store() -> None:
        while True:
            asked = time.monotonic()
            await store.Check(HealthCheckRequest())
            store_waits.append(time.monotonic() - asked)
            await asyncio.sleep(0.01)

    ask = breeze_request("/completion", {"message": order(8000, 50), "genui": "off"}, user="bob")
    async with connect(site.breeze.port) as watcher:
        watching = asyncio.create_task(watcher.send(ask, stream))
        checking = asyncio.create_task(watch_store())
        await asyncio.sleep(0.3)
        stream.longest_wait, start = 0, time.monotonic()
        outcome = await send()
        seconds = time.monotonic() - start
        await asyncio.sleep(0.3)
        if not (watching.cancel() and checking.cancel() and stream.tokens):
            raise RuntimeError(f"The stream did not last: {stream.body[-300:]!r}")
    return {
        "outcome": outcome,
        "seconds": seconds,
        "stall_ms": stream.longest_wait * 1000,
        "store_ms": max(store_waits) * 1000,
    }


async def main(options: argparse.Namespace, stack: Stack) -> None:
    site = await start_deployment(stack)
    store = HealthStub((await stack.enter_async_context(Rpc(site.store))).channel)
    print(f"# process ids {[process.pid for process in site.breeze.processes]}", flush=True)
    sender = stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
    in_sender = partial(asyncio.get_running_loop().run_in_executor, sender)
    table.heading(
        "Request", "MB", "Outcome", "Seconds", "Stall, ms", "Allowed", "Store's pause, ms"
    )
    for name in options.parts or PARTS:
        data = b""
        if name in OVER_GRPC:
            address = site.breeze.orchestrators[0].address
            send = partial(in_sender, over_grpc, address, OVER_GRPC[name])
        elif name in largest.TURNS:
            data = breeze_request("/completion", largest.TURNS[name]())
            send = partial(over_http, site, data)
        else:
            data = await largest.OTHERS[name](site)
            send = partial(over_http, site, data)
        tries = []
        for _ in range(options.repeats):
            # A virtual machine may hand free pages back to its host, and is slowest after that.
            await asyncio.sleep(options.pause)
            tries.append(await beside_a_stream(site, store, send))
        table.row(
            name,
            f"{len(data) / 1e6:.0f}" if data else "",
            ", ".join(sorted({each["outcome"] for each in tries})),
            f"{median(each['seconds'] for each in tries):.2f}",
            f"{max(each['stall_ms'] for each in tries):.0f}",
            100 if name.removeprefix("grpc_") in largest.ORDINARY else 500,
            f"{max(each['store_ms'] for each in tries):.0f}",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--pause", type=float, default=0, help="seconds before each try")
    run(partial(main, parser.parse_args()))
