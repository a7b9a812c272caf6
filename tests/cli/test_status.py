import asyncio
from concurrent.futures import ThreadPoolExecutor

import grpc
import grpc_testing
import pytest
from grpc_health.v1 import health_pb2
from typer.testing import CliRunner

from breeze.cli.findings import diagnose
from breeze.cli.launcher.programs import find_or_fetch
from breeze.cli.main import app
from breeze.cli.status import check_replica, check_store, check_valkey
from breeze.common.settings import ServiceSettings
from breeze.v1 import orchestrator_pb2
from breeze.v1.orchestrator_pb2 import GetStatusResponse, ModelStatus, RoleStatus, ToolServerStatus
from tests.fakes.client import KEY
from tests.fakes.ports import free_port
from tests.fakes.processes import CACHE

ORCHESTRATOR = orchestrator_pb2.DESCRIPTOR.services_by_name["OrchestratorService"]
HEALTH = health_pb2.DESCRIPTOR.services_by_name["Health"]


def answered(check, method, response, code=grpc.StatusCode.OK):
    """What `check` finds when its call gets this answer, and the call's metadata."""
    channel = grpc_testing.channel([ORCHESTRATOR, HEALTH], grpc_testing.strict_real_time())
    with ThreadPoolExecutor(1) as pool:
        findings = pool.submit(check, channel)
        metadata, _, call = channel.take_unary_unary(method)
        call.terminate(response, (), code, "")
        return findings.result(), dict(metadata or ())


def troubles(response, code=grpc.StatusCode.OK):
    settings = ServiceSettings.load(api_key=KEY)
    method = ORCHESTRATOR.methods_by_name["GetStatus"]
    findings, metadata = answered(lambda c: check_replica(c, settings), method, response, code)
    assert metadata["x-api-key"] == KEY
    return [finding for finding in findings if finding.level != "ok"]


def replica(evictions=0, window=8192, **fields):
    roles = {"default": "phi", "summarize": "phi", "thinking": "qwen", "vision": "vl"}
    abilities = {"phi": ["tools"], "qwen": ["tools", "thinking"], "vl": ["vision"]}
    return GetStatusResponse(
        server_kind="Ollama",
        max_queued_turns=64,
        roles=[RoleStatus(role=role, configured=m, serving=m) for role, m in roles.items()],
        models=[
            ModelStatus(name=name, capabilities=able, context_length=window, evictions=evictions)
            for name, able in abilities.items()
        ],
        **fields,
    )


def test_a_sound_replica_has_no_trouble():
    assert troubles(replica(evictions=1, queued_turns=3)) == []


def test_models_that_evict_each_other_get_settings_that_keep_every_ability():
    (finding,) = troubles(replica(evictions=4))
    assert "phi, qwen, vl pushed each other out of memory 12 times" in finding.fact
    assert "Set MODEL_DEFAULT=qwen MODEL_SUMMARIZE=qwen;" in finding.cure
    assert "OLLAMA_MAX_LOADED_MODELS=3" in finding.cure


def test_a_missing_model_names_its_stand_in_and_the_command():
    status = replica()
    status.roles[2].serving = "phi"
    del status.models[1]
    (finding,) = troubles(status)
    assert finding.fact == "MODEL_THINKING: qwen is not installed, so phi stands in"
    assert "breeze models pull qwen" in finding.cure


def test_another_kind_of_server_is_not_told_to_pull():
    status = replica(embedding_model="vectors")
    status.server_kind = "vLLM"
    status.roles[2].configured = "typo"
    assert {finding.cure for finding in troubles(status)} == {"The server has phi, qwen, vl."}


def test_what_is_right_but_unexpected_is_explained():
    status = replica(
        tool_servers=[ToolServerStatus(name="wiki", offered_tools=2, withheld_tools=1)]
    )
    status.models[1].capabilities.append("completion")
    status.roles.append(RoleStatus(role="acquire", configured="qwen", serving="phi"))
    facts = [finding.fact for finding in diagnose(status) if finding.level == "ok"]
    assert "MCP server wiki: 2 tools offered, 1 withheld" in facts
    assert "MODEL_ACQUIRE: qwen does not fit in memory beside phi, which decides" in facts
    status.server_kind = "OpenAI-compatible"
    assert any("MODEL_CONTEXT_LENGTH" in finding.cure for finding in diagnose(status))


def test_a_vision_model_that_cannot_see_is_not_called_missing():
    status = replica()
    status.roles[3].configured, status.roles[3].serving = "phi", ""
    (finding,) = troubles(status)
    assert "phi cannot see images" in finding.fact


@pytest.mark.parametrize(
    ("status", "level", "said"),
    [
        (replica(window=4096), "warn", "OLLAMA_CONTEXT_LENGTH"),
        (replica(queued_turns=40), "warn", "Add a GPU"),
        (
            replica(problem="It refuses.", problem_hint="Set a key."),
            "fail",
            "Ollama: It refuses.Set a",
        ),
        (
            replica(tool_servers=[ToolServerStatus(name="a", problem="it ended")]),
            "warn",
            "a: it ended",
        ),
    ],
    ids=["window", "queue", "problem", "tools"],
)
def test_trouble_comes_with_its_cure(status, level, said):
    (finding,) = troubles(status)
    assert finding.level == level
    assert said in finding.fact + finding.cure


@pytest.mark.parametrize(
    ("code", "cure"),
    [("UNAUTHENTICATED", "API_KEY"), ("UNAVAILABLE", "ORCHESTRATOR_TARGETS")],
)
def test_a_replica_that_gives_no_status_has_failed(code, cure):
    (finding,) = troubles(None, grpc.StatusCode[code])
    assert finding.level == "fail"
    assert cure in finding.cure


@pytest.mark.parametrize(("health", "level"), [("SERVING", "ok"), ("NOT_SERVING", "fail")])
def test_the_store_is_as_well_as_its_database(health, level):
    response = health_pb2.HealthCheckResponse(status=health)
    (finding,), _ = answered(check_store, HEALTH.methods_by_name["Check"], response)
    assert finding.level == level


async def test_shared_rate_limits_are_checked_without_showing_the_password(stack):
    port = free_port()
    program = find_or_fetch("valkey-server", CACHE)
    options = ["--bind", "127.0.0.1", "--port", port, "--save", "", "--requirepass", "secret"]
    server = await stack.program([program, *options], port)
    url = f"redis://:secret@{server.address}"
    assert check_valkey(url)[0].level == "ok"
    server.kill()
    (finding,) = check_valkey(url)
    assert finding.level == "warn"
    assert "secret" not in repr(finding)


async def test_status_and_health_of_running_services(client):
    env = {
        "API_KEY": KEY,
        "GATEWAY_URL": client.url,
        "ORCHESTRATOR_LISTEN": client.orchestrator.address,
        "STORE_LISTEN": str(free_port()),
    }

    async def breeze(*arguments, **more):
        return await asyncio.to_thread(CliRunner().invoke, app, arguments, env=env | more)

    result = await breeze("status")
    assert result.exit_code == 0, result.output
    assert "phi4-mini:3.8b (default, summarize)" in result.output
    assert "Chat works without it" in result.output

    result = await breeze("status", API_KEY="wrong")
    assert (result.exit_code, result.output.count("It refuses the key")) == (1, 2)

    targets = f"localhost:{client.orchestrator.port},127.0.0.1:{free_port()}"
    result = await breeze("status", ORCHESTRATOR_TARGETS=targets)
    assert (result.exit_code, result.output.count("Ollama 0.24.0")) == (1, 1)

    for service, code in (("gateway", 0), ("orchestrator", 0), ("store", 1)):
        assert (await breeze("health", service)).exit_code == code
