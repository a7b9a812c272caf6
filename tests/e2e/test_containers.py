"""The container files, checked by their own tools and run as plain processes. No image is built."""

import asyncio
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass

import pymongo
import pytest
import yaml

from breeze.cli.launcher import sizing
from breeze.cli.launcher.programs import find_or_fetch
from breeze.gateway.settings import GatewaySettings
from breeze.orchestrator.settings import OrchestratorSettings
from breeze.store.settings import StoreSettings
from tests.cli.launch import breeze_up, path_with, run
from tests.fakes.client import KEY, Client, eventually
from tests.fakes.ports import free_port
from tests.fakes.processes import CACHE, ROOT

SECRETS = {"API_KEY": KEY, "MONGO_PASSWORD": "0123abcd"}
USER = {"name": "Test", "email": "test@example.com", "password": "correct-horse-9"}
PORTS = {"mongodb": 27017, "ollama": 11434, "store": 50052, "orchestrator": 50051, "gateway": 8000}


@dataclass
class Container:
    arguments: list
    env: dict
    check: list | None


def dockerfile(instruction):
    lines = (ROOT / "Dockerfile").read_text().splitlines()
    return [line.partition(" ")[2] for line in lines if line.startswith(f"{instruction} ")]


def compose(*options, **env):
    command = [find_or_fetch("docker-compose", CACHE), "--env-file", os.devnull, *options]
    command += ["config", "--format", "json"]
    return json.loads(subprocess.check_output(command, cwd=ROOT, env=os.environ | SECRETS | env))


def kubernetes():
    command = [find_or_fetch("kubectl", CACHE), "kustomize", ROOT / "deploy/kubernetes"]
    output = subprocess.check_output(command, env=os.environ | {"KUBECONFIG": os.devnull})
    return list(yaml.safe_load_all(output))


def compose_containers():
    """Also the addresses that resolve in the deployment."""
    services = compose()["services"]
    names = {name: [name] for name in services}
    for name, service in services.items():
        for network in service["networks"].values():
            names[name] += (network or {}).get("aliases", [])
    containers = {
        name: Container(
            service["command"],
            {key: value for key, value in service["environment"].items() if value is not None},
            service.get("healthcheck", {}).get("test", [None])[1:] or None,
        )
        for name, service in services.items()
    }
    return containers, {f"{host}:{port}" for name, port in PORTS.items() for host in names[name]}


def kubernetes_containers():
    objects, containers, addresses = kubernetes(), {}, set()
    for pod in (item["spec"]["template"] for item in objects if "template" in item.get("spec", {})):
        for service in (item for item in objects if item["kind"] == "Service"):
            if service["spec"]["selector"].items() <= pod["metadata"]["labels"].items():
                addresses.add(
                    f"{service['metadata']['name']}:{service['spec']['ports'][0]['port']}"
                )
        for container in pod["spec"].get("initContainers", []) + pod["spec"]["containers"]:
            env = {}
            for entry in container["env"]:
                value = entry.get("value") or SECRETS[entry["valueFrom"]["secretKeyRef"]["key"]]
                env[entry["name"]] = re.sub(r"\$\((\w+)\)", lambda m, env=env: env[m[1]], value)
            check = container.get("startupProbe", {}).get("exec", {}).get("command")
            containers[container["name"]] = Container(container["args"], env, check)
    return containers, addresses


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """The programs that the Dockerfile's last install makes, from only the files that it copies."""
    folder = tmp_path_factory.mktemp("image")
    source = folder / "src"
    source.mkdir()
    for line in dockerfile("COPY"):
        for name in [] if line.startswith("--from") else line.split()[:-1]:
            (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    uv, *arguments = shlex.split([line for line in dockerfile("RUN") if "uv sync" in line][-1])
    env = {"UV_PROJECT_ENVIRONMENT": str(folder / "breeze"), "UV_PYTHON": sys.executable}
    subprocess.run(
        [ROOT / ".tools/bin" / uv, *arguments], cwd=source, env=os.environ | env, check=True
    )
    shutil.rmtree(source)
    return folder / "breeze/bin"


async def test_up_needs_no_checkout(image, ollama, tmp_path):
    async with breeze_up(tmp_path, [image / "breeze"], ollama_base_url=ollama.url) as up:
        assert up.child("gateway").cmdline()[0].startswith(str(image))
        assert '"done"' in (await run("sh", "-c", up.curl))[1]
        assert await up.stop() == 0


def test_only_the_gateway_is_published_and_nothing_of_ours_runs_as_root():
    services = compose()["services"]
    published = {name: service["ports"] for name, service in services.items() if "ports" in service}
    assert list(published) == ["gateway"]
    assert published["gateway"][0]["host_ip"] == "127.0.0.1"
    assert int(dockerfile("USER")[-1]) > 0


def test_the_site_is_a_profile_that_reaches_only_the_gateway():
    site = compose("--profile", "web")["services"]["web"]
    assert site["ports"][0]["host_ip"] == "127.0.0.1"
    assert site["environment"]["BREEZE_API_KEY"] == KEY
    assert list(site["networks"]) == ["default"]


def test_each_ollama_is_told_its_window_its_model_count_and_its_host_cache():
    (settings,) = (item["data"] for item in kubernetes() if item["kind"] == "ConfigMap")
    for env in (settings, compose()["services"]["ollama"]["environment"]):
        assert all(int(env[name]) > 0 for name in sizing.defaults())


def test_compose_passes_on_every_setting_of_a_service():
    services = compose(MODEL_DEFAULT="mine")["services"]
    kinds = {
        "gateway": GatewaySettings,
        "orchestrator": OrchestratorSettings,
        "store": StoreSettings,
    }
    for name, kind in kinds.items():
        missing = set(map(str.upper, kind.model_fields)) - services[name]["environment"].keys()
        assert all(setting.startswith(("GRPC_TLS_", "METRICS_")) for setting in missing), missing
    assert services["models"]["environment"]["MODEL_DEFAULT"] == "mine"


def test_the_override_pairs_each_gpu_with_an_orchestrator_that_the_gateway_finds():
    services = compose("-f", "compose.yaml", "-f", "compose.gpu.yaml", "--profile", "gpu1")
    services = services["services"]
    target = services["gateway"]["environment"]["ORCHESTRATOR_TARGETS"].partition(":")[0]
    gpus = []
    for name in ("orchestrator", "orchestrator-1"):
        assert target in services[name]["networks"]["default"]["aliases"]
        ollama = re.search(r"//([\w-]+)", services[name]["environment"]["OLLAMA_BASE_URL"])[1]
        gpus += services[ollama]["deploy"]["resources"]["reservations"]["devices"][0]["device_ids"]
    assert gpus == ["0", "1"]


@pytest.mark.parametrize("read", [compose_containers, kubernetes_containers])
async def test_the_commands_of_a_deployment_serve_a_stored_turn(
    read, stack, image, small_model, tmp_path
):
    containers, addresses = read()
    ports = {port: free_port() for port in (*PORTS.values(), 9101, 9102)}
    path = f"{image}{os.pathsep}{path_with('mongod', 'ollama')}"
    ours = json.loads(dockerfile("ENTRYPOINT")[0])

    def on_loopback(match):
        assert match[1] in ("0.0.0.0", "127.0.0.1") or match[0] in addresses
        return f"127.0.0.1:{ports[int(match[2])]}"

    def env(name):
        given = {
            key: re.sub(r"([\w.-]+):(\d{4,5})\b(?!\w*@)", on_loopback, value)
            for key, value in containers[name].env.items()
        }
        return {"path": path, "home": tmp_path} | small_model | given

    async def start(name, entrypoint, *more):
        command = [*entrypoint, *containers[name].arguments, *more]
        return await stack.program(command, ports[PORTS[name]], env(name))

    # What MongoDB's image does by itself: a port, a data folder and the first user.
    place = "--port", ports[27017], "--nounixsocket", "--dbpath", tmp_path
    mongod = await start("mongodb", [], *place)
    with pymongo.MongoClient(mongod.address) as admin:
        user, password = (
            env("mongodb")[f"MONGO_INITDB_ROOT_{n}"] for n in ("USERNAME", "PASSWORD")
        )
        admin.admin.command("createUser", user, pwd=password, roles=["root"])
        with pytest.raises(pymongo.errors.OperationFailure, match="requires authentication"):
            admin.breeze.users.find_one()

    stack.push_async_callback((await start("ollama", ["ollama"])).stop)
    status, output = await run(*ours, *containers["models"].arguments, **env("models"))
    assert status == 0, output
    gateway, *_ = await asyncio.gather(
        *(start(name, ours) for name in ("gateway", "orchestrator", "store"))
    )

    async with Client(f"http://{gateway.address}") as client:
        await eventually(client.is_ready)
        user = (await client.post("/users", USER)).json["id"]
        conversation = (await client.post("/conversations", {"title": "Sky"}, user=user)).json["id"]
        reply = await client.chat(path=f"/conversations/{conversation}/turns", user=user)
        stored = await client.get(f"/conversations/{conversation}/messages", user=user)
    assert reply.done["model"] == small_model["model_default"]
    assert stored.json[-1]["content"] == reply.text

    for name in ("ollama", "store", "orchestrator", "gateway"):
        if check := containers[name].check:
            status, output = await run(*check, **env(name))
            assert status == 0, output
