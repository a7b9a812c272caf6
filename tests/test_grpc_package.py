"""proto/ is a package of its own, with which the example in docs/grpc.md runs."""

import asyncio
import json
import os
import shlex
import subprocess
import sys
import tomllib

from tests.cli.launch import run
from tests.fakes.client import KEY
from tests.fakes.examples import examples
from tests.fakes.processes import ROOT
from tests.fakes.replies import DEFAULT_TITLE

UV = ROOT / ".tools/bin/uv"


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


def test_it_keeps_step_with_the_whole_package():
    small, whole = project(ROOT / "proto"), project(ROOT)
    assert small["version"] == whole["version"]
    assert {*small["dependencies"]} < {*whole["dependencies"]}


def install(line, folder):
    """The Python of a new environment, and the names of its packages."""
    python = folder / "bin/python"
    pip, *arguments = shlex.split(line, comments=True)
    subprocess.run([UV, "venv", "--python", sys.executable, folder], check=True)
    env = os.environ | {"UV_PYTHON": str(python)}
    subprocess.run([UV, pip, *arguments], cwd=ROOT, env=env, check=True)
    listed = subprocess.check_output([UV, "pip", "list", "--format=json"], env=env)
    return python, {package["name"] for package in json.loads(listed)}


async def test_a_title_needs_only_grpcio_and_protobuf(client, tmp_path):
    (_, lines), (_, code) = examples("grpc.md", "With only grpcio and protobuf")
    python, packages = await asyncio.to_thread(install, lines.splitlines()[0], tmp_path / "venv")
    assert packages == {"breeze-chat-grpc", "grpcio", "protobuf", "typing-extensions"}
    code = code.replace("127.0.0.1:50051", client.orchestrator.address)
    printed = await run(python, "-I", "-c", code, api_key=KEY, no_proxy="127.0.0.1")
    assert printed == (0, f"{DEFAULT_TITLE}\n")
