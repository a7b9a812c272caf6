"""Starts what a benchmark measures, as real processes on loopback, and reads their cost."""

import asyncio
import gc
import json
import os
import resource
import sys
import tempfile
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import uvloop

from benchmarks.client import request
from breeze.gateway.settings import GatewaySettings
from breeze.orchestrator.settings import OrchestratorSettings
from tests.fakes.client import KEY
from tests.fakes.ports import free_port
from tests.fakes.processes import CACHE, ROOT, Process, Stack

RESULTS = CACHE / "bench"
UNLIMITED = "10000000/minute"


@dataclass
class Breeze:
    gateway: Process
    orchestrators: list[Process]

    @property
    def port(self) -> int:
        return self.gateway.port

    @property
    def processes(self) -> list[Process]:
        return [self.gateway, *self.orchestrators]


def breeze_request(
    path: str, body: object = None, *, method: str = "POST", user: str = "ada", **headers: str
) -> bytes:
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return request(method, path, {"X-API-Key": KEY, "X-User-Id": user, **named}, body)


async def start_model(stack: Stack, *options: object) -> Process:
    port = free_port()
    command = [sys.executable, "-m", "benchmarks.model", port, *options]
    return await stack.program(command, port, {"PYTHONPATH": ROOT})


async def start_breeze(stack: Stack, models: Sequence[Process], **settings: object) -> Breeze:
    """One orchestrator for each model server, behind one gateway."""
    orchestrators = [
        await stack.service(
            "orchestrator", process=True, ollama_base_url=f"http://{model.address}/v1", **settings
        )
        for model in models
    ]
    limits = {"rate_limit_completion": UNLIMITED, "rate_limit_summarize": UNLIMITED}
    client = await stack.gateway(*orchestrators, process=True, **limits, **settings)
    return Breeze(client.service, orchestrators)


def _family(processes: Iterable[Process]) -> list[psutil.Process]:
    parents = [psutil.Process(process.pid) for process in processes]
    return parents + [child for parent in parents for child in parent.children(recursive=True)]


def cpu_seconds(*processes: Process) -> float:
    """User and system time, children included."""
    return sum(sum(member.cpu_times()[:4]) for member in _family(processes))


def megabytes(*processes: Process) -> float:
    """Resident memory, children included."""
    return sum(member.memory_info().rss for member in _family(processes)) / 1e6


async def settle(*processes: Process) -> None:
    """Waits, for 15 s at most, until the processes have worked off what was left to them."""
    for _ in range(60):
        before = cpu_seconds(*processes)
        await asyncio.sleep(0.25)
        if cpu_seconds(*processes) - before < 0.025:
            return


def percentile(values: Iterable[float], share: float) -> float:
    ordered = sorted(values)
    return ordered[min(len(ordered) - 1, int(share * len(ordered)))]


class Report:
    """Prints each row as it is measured, and keeps all in `.cache/bench/NAME.json`."""

    def __init__(self, name: str) -> None:
        self.path = RESULTS / f"{name}.json"
        self.rows: list[dict[str, Any]] = []

    def add(self, **row: Any) -> None:
        row = {k: round(v, 2) if isinstance(v, float) else v for k, v in row.items()}
        print("  ".join(f"{name}={value}" for name, value in row.items()), flush=True)
        self.rows.append(row)
        RESULTS.mkdir(parents=True, exist_ok=True)
        self.path.write_text(json.dumps(self.rows, indent=1))


def run(benchmark: Callable[[Stack], Awaitable[None]]) -> None:
    # The shell's own settings could point a service at a real search provider or tracer.
    for name in OrchestratorSettings.model_fields | GatewaySettings.model_fields:
        os.environ.pop(name.upper(), None)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 16384), most_files))
    gc.freeze()

    async def main() -> None:
        with tempfile.TemporaryDirectory() as folder:
            async with Stack(Path(folder)) as stack:
                await benchmark(stack)

    uvloop.run(main())
