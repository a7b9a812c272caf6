"""What other users wait, and the services' memory, while one user floods. Limits are the defaults.

Each request may take three times its idle time or 250 ms more, and each service 750 MB.
"""

import argparse
import asyncio
import contextlib
import itertools
import multiprocessing
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from statistics import median

import psutil

from benchmarks import floods, scripts, table
from benchmarks.client import Exchange, connect
from benchmarks.deployment import PASSWORD, Deployment, start_deployment
from benchmarks.rig import breeze_request, megabytes, run, settle
from benchmarks.tokens import order
from breeze.common.running.garbage import QUIET_SECONDS
from tests.fakes.processes import Stack

MOST_MB = 750
PATIENCE_SECONDS = 15
PROBES = ("turn", "log-in", "list", "search", "image")
SERVICES = ("gateway", "store", "orchestrator")
# Between them they ask more often than the rate limit lets one user.
BYSTANDERS = 6

# Milliseconds by probe, and in words what failed.
Waits = tuple[dict[str, list[float]], set[str]]


async def bystanders(site: Deployment) -> Iterator[tuple[str, bytes]]:
    rounds = []
    for _ in range(BYSTANDERS):
        user, email = await site.user()
        turns = f"/conversations/{await site.conversation(user, 20)}/turns"
        picture = {"message": "What is this?", "images": [scripts.photo(0.3)], "web_search": False}
        requests = (
            breeze_request(turns, {"message": order(30)}, user=user),
            breeze_request("/users/verify", {"email": email, "password": PASSWORD}),
            breeze_request("/conversations", method="GET", user=user),
            breeze_request("/conversations/search?q=bridge", method="GET", user=user),
            breeze_request("/completion", picture, user=email),
        )
        rounds += zip(PROBES, requests, strict=True)
    return itertools.cycle(rounds)


async def probe(site: Deployment, requests: Iterator[tuple[str, bytes]], seconds: float) -> Waits:
    """One request at a time, and at least one of each kind."""
    waits, failures = {name: [] for name in PROBES}, set()
    end = time.monotonic() + seconds
    while time.monotonic() < end or not all(waits.values()):
        await asyncio.sleep(0.2)
        (name, request), exchange = next(requests), Exchange()
        try:
            async with asyncio.timeout(PATIENCE_SECONDS), connect(site.breeze.port) as connection:
                await connection.send(request, exchange)
            if exchange.failed:
                failures.add(f"{name}: {exchange.error_code}")
        except OSError as error:
            failures.add(f"{name}: {type(error).__name__}")
        waits[name].append((time.monotonic() - exchange.sent) * 1000)
    return waits, failures


async def watch_memory(site: Deployment, peaks: dict[str, float]) -> None:
    decoders_apart = psutil.Process(site.breeze.orchestrators[0].pid)
    readers: dict[str, Callable[[], float]] = {
        "gateway": partial(megabytes, site.breeze.gateway),
        "store": partial(megabytes, site.store),
        "orchestrator": lambda: decoders_apart.memory_info().rss / 1e6,
    }
    while True:
        for name, read in readers.items():
            # A worker may end between being listed and being read.
            with contextlib.suppress(psutil.NoSuchProcess):
                peaks[name] = max(peaks.get(name, 0), await asyncio.to_thread(read))
        await asyncio.sleep(0.15)


async def flooder(site: Deployment, name: str) -> tuple[floods.User, str]:
    """A new user, whose rate limits are untouched, and the stream of their reply if one runs."""
    user, email = await site.user()
    chats = [await site.conversation(user, 0) for _ in range(10)]
    account, stream = floods.User(user, email, chats), ""
    if name in floods.READS:
        await site.conversation(user, 200, 100_000)
    if name in floods.FOLLOWS:
        async with connect(site.breeze.port) as connection:
            turn = await connection.send(account.silent_turns(1)[0], abandon=True)
        reply = turn.headers[b"x-message-id"].decode()
        stream = f"/conversations/{chats[0]}/messages/{reply}/stream"
    return account, stream


def marked(text: str, within: bool) -> str:
    return text if within else f"**{text}**"


async def main(options: argparse.Namespace, stack: Stack) -> None:
    site = await start_deployment(stack, default_rates=True)
    sender = stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
    in_sender = partial(asyncio.get_running_loop().run_in_executor, sender)
    requests = await bystanders(site)
    await probe(site, requests, 0)
    waits, failures = await probe(site, requests, 8)
    if failures:
        raise RuntimeError(f"With no flood: {failures}")
    idle = {name: median(times) for name, times in waits.items()}

    print("Median / longest wait in ms, and peak memory in MB. Bold is past the target.")
    table.heading("Flood", *PROBES, *SERVICES, "Others' failures", "The flood's requests")
    table.row("none", *(f"{idle[name]:.0f}" for name in PROBES), *[""] * 5)
    for name in options.floods or floods.FLOODS:
        user, stream = await flooder(site, name)
        await in_sender(floods.prepare, name, user, stream)
        # What the last flood left behind is freed by the next garbage collection.
        await asyncio.sleep(QUIET_SECONDS)
        await settle(site.store, *site.breeze.processes)
        peaks: dict[str, float] = {}
        watching = asyncio.create_task(watch_memory(site, peaks))
        outcomes, (waits, failures) = await asyncio.gather(
            in_sender(floods.flood, site.breeze.port, options.seconds),
            probe(site, requests, options.seconds),
        )
        watching.cancel()
        cells = [
            marked(f"{median(ms):.0f} / {max(ms):.0f}", max(ms) <= max(3 * idle[n], idle[n] + 250))
            for n, ms in waits.items()
        ]
        cells += [marked(f"{peaks[n]:.0f}", peaks[n] < MOST_MB) for n in SERVICES]
        ended = ", ".join(f"{count} × {outcome}" for outcome, count in outcomes.most_common())
        table.row(name, *cells, marked(", ".join(sorted(failures)) or "none", not failures), ended)
        # That also ends the replies that were left running.
        await site.send(user.post("/users/me", method="DELETE"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--floods", nargs="+", choices=floods.FLOODS)
    parser.add_argument("--seconds", type=float, default=20, help="of each flood")
    run(partial(main, parser.parse_args()))
