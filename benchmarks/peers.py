"""The relays that are compared: each is started before the same stand-in model."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.client import connect, request
from benchmarks.model import DEFAULT_MODEL
from benchmarks.rig import breeze_request, start_breeze
from tests.fakes.client import KEY, eventually
from tests.fakes.mongod import Mongod
from tests.fakes.ports import free_port
from tests.fakes.processes import CACHE, ROOT, Process, Stack

PORTKEY = "@portkey-ai/gateway@1.15.2"
LITELLM = "litellm[proxy]==1.108.22"
SMG = "smg==1.13.*"
MOST_STREAMS = 4000


@dataclass
class Relay:
    port: int
    processes: list[Process]
    # None for Breeze's own API.
    openai_headers: dict[str, str] | None = None
    genui: str = "off"

    def ask(self, message: str, user: str = "ada") -> bytes:
        if self.openai_headers is None:
            body = {"message": message, "genui": self.genui}
            return breeze_request("/completion", body, user=user)
        messages = [{"role": "user", "content": message}]
        body = {"model": DEFAULT_MODEL, "messages": messages, "stream": True}
        headers = self.openai_headers | {"X-User-Id": user}
        return request("POST", "/v1/chat/completions", headers, body)


def _install(folder: Path, *commands: list[object]) -> None:
    if not (folder / ".complete").exists():
        print(f"Installing into {folder}", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        for command in commands:
            subprocess.run([str(part) for part in command], check=True, timeout=1800)
        (folder / ".complete").touch()


def python_program(name: str, requirement: str, *options: object) -> Path:
    """In an environment of its own. `options` are for `uv pip install`."""
    folder = CACHE / "peers" / f"{name}-{requirement.partition('==')[2].rstrip('.*')}"
    uv = ROOT / ".tools/bin/uv"
    _install(
        folder,
        [uv, "venv", "--quiet", "--clear", "--python", sys.executable, folder],
        [uv, "pip", "install", "--quiet", "--python", folder / "bin/python", *options, requirement],
    )
    return folder / "bin" / name


async def direct(stack: Stack, model: Process) -> Relay:
    return Relay(model.port, [], {})


async def breeze(stack: Stack, model: Process, genui: str = "off", **settings: object) -> Relay:
    started = await start_breeze(stack, [model], max_concurrent_turns=MOST_STREAMS, **settings)
    return Relay(started.port, started.processes, genui=genui)


async def breeze_auto(stack: Stack, model: Process) -> Relay:
    """The default request: the gate, or else a model, decides on a widget."""
    return await breeze(stack, model, "auto")


async def breeze_v1(stack: Stack, model: Process, **settings: object) -> Relay:
    """The request that the peers get: OpenAI's API, with a named model."""
    relay = await breeze(stack, model, **settings)
    return replace(relay, openai_headers={"Authorization": f"Bearer {KEY}"})


async def breeze_v1_counted(stack: Stack, model: Process) -> Relay:
    """With a quota for each user, and with the cost of the store and its MongoDB."""
    mongod = stack.enter_context(Mongod(stack.folder / "mongod"))
    store = await stack.store(mongod.uri(), process=True)
    relay = await breeze_v1(stack, model, store_target=store.address, tokens_per_day=10**12)
    return replace(relay, processes=[*relay.processes, store, mongod.process])


async def smg(stack: Stack, model: Process) -> Relay:
    port = free_port()
    command = [
        *(python_program("smg", SMG), "launch", "--host", "127.0.0.1", "--port", port),
        *("--backend", "openai", "--worker-urls", f"http://{model.address}"),
        *("--prometheus-host", "127.0.0.1", "--prometheus-port", free_port()),
        *("--disable-health-check", "--history-backend", "none"),
    ]
    process = await stack.program(command, port, {"HF_HUB_OFFLINE": 1})
    relay = Relay(port, [process], {"Authorization": "Bearer unused"})

    async def answers() -> bool:
        async with connect(port) as connection:
            return not (await connection.send(relay.ask("Hi"))).failed

    await eventually(answers, 60)
    return relay


async def portkey(stack: Stack, model: Process) -> Relay:
    folder, port = CACHE / "peers" / f"portkey-{PORTKEY.rpartition('@')[2]}", free_port()
    quiet = ["--no-audit", "--no-fund", "--ignore-scripts"]
    _install(folder, ["npm", "install", "--prefix", folder, *quiet, PORTKEY])
    server = folder / "node_modules/@portkey-ai/gateway/build/start-server.js"
    preload = ROOT / "benchmarks/portkey.cjs"
    command = ["node", "--require", preload, server, f"--port={port}", "--headless"]
    process = await stack.program(command, port, {"NODE_ENV": "production"})
    headers = {
        "Authorization": "Bearer unused",
        "X-Portkey-Provider": "openai",
        "X-Portkey-Custom-Host": f"http://{model.address}/v1",
    }
    return Relay(port, [process], headers)


async def litellm(stack: Stack, model: Process) -> Relay:
    program, port = python_program("litellm", LITELLM), free_port()
    route = {
        "model": f"openai/{DEFAULT_MODEL}",
        "api_base": f"http://{model.address}/v1",
        "api_key": "unused",
    }
    key = f"sk-{os.urandom(16).hex()}"
    config = stack.folder / "litellm.yaml"
    config.write_text(
        json.dumps(
            {
                "model_list": [{"model_name": DEFAULT_MODEL, "litellm_params": route}],
                "general_settings": {"master_key": key},
            }
        )
    )
    tables = "MODEL_COST_MAP ANTHROPIC_BETA_HEADERS AUTOROUTER_PRESETS BLOG_POSTS POLICY_TEMPLATES"
    offline = {f"LITELLM_LOCAL_{table}": "True" for table in tables.split()}
    env = offline | {"HF_HUB_OFFLINE": 1, "LITELLM_MODE": "PRODUCTION", "LITELLM_LOG": "ERROR"}
    command = [program, "--config", config, "--host", "127.0.0.1", "--port", port]
    process = await stack.program(command, port, env)
    return Relay(port, [process], {"Authorization": f"Bearer {key}"})
