import os
import signal
import socket
import subprocess
import tomllib

import pytest

from breeze.cli.settings import HomeSettings
from breeze.cli.up import UpSettings, listen_address
from breeze.common.settings import SettingsError
from tests.cli.launch import BREEZE, alive, breeze_up, free_ports, run
from tests.fakes.client import KEY, Client, eventually
from tests.fakes.ports import free_port
from tests.fakes.processes import ROOT
from tests.fakes.replies import Model
from tests.fakes.server import FakeServer


async def test_ctrl_c_lets_a_running_reply_finish_and_leaves_nothing(ollama, tmp_path):
    (tmp_path / ".env").write_text("API_KEY=new-secret, old-secret\n")
    async with breeze_up(tmp_path, ollama_base_url=ollama.url, gateway_listen=":0") as up:
        assert "secret" not in up.output
        assert "TAVILY_API_KEY" in up.output
        assert '"done"' in (await run("sh", "-c", up.curl))[1]

        home = tmp_path / "my home"
        status, output = await run(*BREEZE, "up", **free_ports(), breeze_home=home)
        assert (status, "Another `breeze up`" in output) == (2, True), output

        family = up.family
        gate = ollama.hold(2, "one two three four")
        async with Client(up.url, "old-secret") as client, client.stream() as stream:
            await gate.reached()
            up.popen.send_signal(signal.SIGINT)
            await eventually(lambda: "Stopping" in up.output)
            gate.open()
            await stream.finish()
        assert (stream.text, stream.done["finish_reason"]) == ("one two three four", "stop")
        assert await up.exited() == 0
    assert not any(map(alive, family))
    assert not (home / "api-key.current").exists()


async def test_up_uses_the_given_database_and_a_second_ctrl_c_stops_it_at_once(
    ollama, mongod, tmp_path
):
    metrics = f"127.0.0.1:{free_port()}"
    (tmp_path / ".env").write_text(f"API_KEY={KEY}\nMETRICS_LISTEN={metrics}\n")
    settings = {"ollama_base_url": ollama.url, "mongo_uri": mongod.uri()}
    async with breeze_up(tmp_path, **settings, shutdown_grace_seconds=3600) as up:
        family = up.family
        assert "mongod" not in [process.name() for process in family]
        async with Client(f"http://{metrics}") as client:
            assert "breeze_turns" in (await client.get("/metrics")).text
        gate = ollama.hold(1)
        async with Client(up.url) as client, client.stream():
            assert (await client.get("/conversations", user="0" * 24)).json == []
            await gate.reached()
            up.popen.send_signal(signal.SIGINT)
            await eventually(lambda: "Stopping" in up.output)
            up.popen.send_signal(signal.SIGINT)
            assert await up.exited() == 0
    assert not any(map(alive, family))


async def test_chat_works_where_mongod_cannot_run(ollama, tmp_path):
    mongod = tmp_path / "mongod"
    mongod.write_text('#!/bin/sh\n[ "$1" = --version ] && echo db version v7.0.1 || kill -ILL $$\n')
    mongod.chmod(0o755)
    path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    async with breeze_up(tmp_path, ollama_base_url=ollama.url, path=path, api_key=KEY) as up:
        assert "mongod was killed by signal 4" in up.output
        assert "without the store" in up.output
        async with Client(up.url) as client:
            assert (await client.chat()).done
            assert (await client.get("/conversations", user="0" * 24)).status == 503
        assert "Restarted" not in up.output


async def test_models_starts_no_ollama_of_its_own_in_a_home_that_is_in_use(ollama, tmp_path):
    settings = HomeSettings.load(breeze_home=tmp_path)
    command = *BREEZE, "models", "list"
    with settings.claim_home():
        status, output = await run(*command, breeze_home=tmp_path, ollama_listen=free_port())
        assert (status, "Another `breeze up`" in output) == (2, True), output
        assert (await run(*command, breeze_home=tmp_path, ollama_base_url=ollama.url))[0] == 0


def test_make_run_installs_no_tools_for_development():
    command = ["make", "--dry-run", "--always-make", "run"]
    lines = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    (install,) = (line for line in lines if "uv sync" in line)
    assert "--no-dev" in install


async def test_a_taken_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        status, output = await run(*BREEZE, "up", **free_ports() | {"store_listen": port})
    assert status == 2
    assert f"Port {port} is taken" in output
    assert "STORE_LISTEN" in output


def test_a_default_port_that_no_server_holds_does_not_stop_the_start():
    with socket.socket() as outgoing:
        outgoing.bind(("127.0.0.1", 0))
        held = f"127.0.0.1:{outgoing.getsockname()[1]}"
        by_default = UpSettings.model_construct(set(), store_listen=held)
        assert listen_address(by_default, "STORE_LISTEN") != held
        with pytest.raises(SettingsError, match="is taken"):
            listen_address(UpSettings.load(store_listen=held), "STORE_LISTEN")
        outgoing.listen()
        with pytest.raises(SettingsError, match="is taken"):
            listen_address(by_default, "STORE_LISTEN")


async def test_a_named_ollama_that_is_down_is_not_replaced():
    url = f"http://127.0.0.1:{free_port()}/v1"
    status, output = await run(
        *BREEZE, "up", **free_ports(), ollama_base_url=url.replace("//", "//a:secret@")
    )
    assert status == 1
    assert f"No model server answers at {url}" in output
    assert "secret" not in output


@pytest.mark.parametrize(
    ("command", "settings", "name"),
    [
        ("up", {"rate_limit_completion": "often"}, "RATE_LIMIT_COMPLETION"),
        ("up", {"retention_days": "30d"}, "RETENTION_DAYS"),
        ("gateway", {}, "API_KEY"),
        ("orchestrator", {"api_key": "k", "max_queued_turns": "-1"}, "MAX_QUEUED_TURNS"),
        ("store", {"api_key": "k", "mongo_uri": "postgres://me:secret@db"}, "MONGO_URI"),
    ],
)
async def test_a_bad_setting_stops_the_start_with_one_line(command, settings, name):
    status, output = await run(*BREEZE, command, **settings)
    (line,) = output.splitlines()
    assert status == 2
    assert line.startswith(f"{name}: ")
    assert "secret" not in line


async def test_the_command_loads_no_service_or_terminal_library_by_itself():
    script = "import sys, breeze.cli.main; print(*sys.modules)"
    _, output = await run(BREEZE[0], "-c", script)
    heavy = {"rich", "huggingface_hub", "rattler", "grpc", "breeze.orchestrator", "breeze.store"}
    assert "breeze.cli.main" in output
    assert not heavy & set(output.split())


async def test_the_version_is_that_of_the_project_and_its_image():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert await run(*BREEZE, "--version") == (0, f"breeze {version}\n")
    assert f"newTag: {version}}}" in (ROOT / "deploy/kubernetes/kustomization.yaml").read_text()


async def test_a_server_with_several_models_needs_one_named(stack):
    server = await stack.enter_async_context(FakeServer([Model("one"), Model("two")]))
    settings = free_ports() | {
        "ollama_base_url": server.url,
        "mongo_uri": f"mongodb://127.0.0.1:{free_port()}",
    }
    status, output = await run(*BREEZE, "up", **settings)
    assert (status, "Set MODEL_DEFAULT to one of one, two." in output) == (1, True), output
