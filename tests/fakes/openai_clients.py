"""Real clients of OpenAI's API, as programs: the SDK for Node, and the `llm` command."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

from tests.fakes.client import KEY
from tests.fakes.processes import CACHE

NODE = CACHE / "nodejs"
SDK = "openai@7.83.0"
SDK_FOLDER = CACHE / "clients" / SDK
WEATHER = '''
def weather(city: str) -> str:
    """Get the weather in a city."""
    return "Rain in " + city
'''


def install_node_sdk():
    if not (NODE / "bin/node").exists():
        conda = [sys.executable, "-m", "breeze.cli.launcher.conda"]
        subprocess.run([*conda, "nodejs 22.*", NODE, CACHE / "programs/cache"], timeout=600)
    if not (SDK_FOLDER / "node_modules/openai").exists():
        quiet = ["--no-audit", "--no-fund", "--ignore-scripts"]
        env = os.environ | {"PATH": f"{NODE / 'bin'}{os.pathsep}{os.environ['PATH']}"}
        command = ["npm", "install", "--prefix", SDK_FOLDER, *quiet, SDK]
        subprocess.run(command, check=True, env=env, timeout=600)


async def _run(*command, **env):
    process = await asyncio.create_subprocess_exec(
        *command,
        env=os.environ | {"no_proxy": "127.0.0.1"} | env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    output, errors = await process.communicate()
    return subprocess.CompletedProcess(
        command, process.returncode, output.decode(), errors.decode()
    )


async def node_sdk(client, model, *steps, embedder=""):
    """What each of the steps of openai_client.mjs gave."""
    await asyncio.to_thread(install_node_sdk)
    ran = await _run(
        *(NODE / "bin/node", Path(__file__).with_name("openai_client.mjs"), model, *steps),
        OPENAI_BASE_URL=f"{client.url}/v1",
        OPENAI_API_KEY=KEY,
        SDK_FOLDER=str(SDK_FOLDER),
        EMBEDDER=embedder,
    )
    assert ran.returncode == 0, ran.stderr
    return json.loads(ran.stdout)


async def llm(client, folder, model, *arguments):
    """Set up as docs/openai.md says."""
    entry = {"model_id": "work", "model_name": model, "api_base": f"{client.url}/v1"}
    entry |= {"api_key_name": "breeze", "supports_tools": True}
    (folder / "extra-openai-models.yaml").write_text(json.dumps([entry]))
    (folder / "keys.json").write_text(json.dumps({"breeze": KEY}))
    command = [sys.executable, "-m", "llm", "prompt", "--model", "work", "--no-log", *arguments]
    return await _run(*command, LLM_USER_PATH=str(folder))
