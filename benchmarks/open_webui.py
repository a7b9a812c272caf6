"""Open WebUI as a peer: installed under `.cache`, and started before a model server."""

import asyncio
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp

from benchmarks.peers import python_program
from tests.fakes.ports import free_port
from tests.fakes.processes import Process, Stack

VERSION = "0.12.4"
# Only its built-in embedding and speech models need these, which take several gigabytes.
LEFT_OUT = ("torch", "sentence-transformers", "accelerate", "faster-whisper")
OFFLINE = {
    "OFFLINE_MODE": "true",
    "ENABLE_VERSION_UPDATE_CHECK": "false",
    "RAG_EMBEDDING_ENGINE": "ollama",
    "DEFAULT_MODEL_METADATA": '{"capabilities": {"builtin_tools": false}}',
}


@dataclass
class OpenWebUi:
    process: Process
    # Takes paths, and is signed in as the admin.
    session: aiohttp.ClientSession
    token: str

    async def call(self, method: str, path: str, **request: Any) -> Any:
        async with self.session.request(method, path, **request) as response:
            if not response.ok:
                raise RuntimeError(f"{path}: {response.status} {await response.text()}")
            return await response.json()


def install() -> Path:
    with tempfile.NamedTemporaryFile("w") as excludes:
        print(*LEFT_OUT, sep="\n", file=excludes, flush=True)
        return python_program("open-webui", f"open-webui=={VERSION}", "--excludes", excludes.name)


async def start_open_webui(
    stack: Stack, server: Process, *, ollama: bool = True, **env: object
) -> OpenWebUi:
    """`server` is Ollama, or else speaks OpenAI's API. `env` holds further settings."""
    program = await asyncio.to_thread(install)
    port, url = free_port(), f"http://{server.address}"
    settings = {
        "DATA_DIR": Path(tempfile.mkdtemp(dir=stack.folder)),
        "WEBUI_SECRET_KEY": os.urandom(32).hex(),
        # Neither address is left at its default, which is another machine or a local Ollama.
        "ENABLE_OLLAMA_API": ollama,
        "OLLAMA_BASE_URL": url,
        "ENABLE_OPENAI_API": not ollama,
        "OPENAI_API_BASE_URL": f"{url}/v1",
        "OPENAI_API_KEY": "unused",
    }
    command = [program, "serve", "--host", "127.0.0.1", "--port", port]
    process = await stack.program(command, port, OFFLINE | settings | env)
    session = await stack.enter_async_context(
        aiohttp.ClientSession(f"http://{process.address}", timeout=aiohttp.ClientTimeout(600))
    )
    peer = OpenWebUi(process, session, "")
    admin = {"name": "Admin", "email": "admin@example.com", "password": os.urandom(12).hex()}
    peer.token = (await peer.call("POST", "/api/v1/auths/signup", json=admin))["token"]
    session.headers["Authorization"] = f"Bearer {peer.token}"
    return peer


if __name__ == "__main__":
    install()
