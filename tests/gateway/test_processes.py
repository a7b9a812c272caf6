"""The gateway and the orchestrator as operators run them."""

import asyncio

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from tests.fakes.client import KEY, eventually
from tests.fakes.ollama import Model
from tests.fakes.ports import free_port


def samples(text):
    return {
        (sample.name, *sorted(sample.labels.values())): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


async def test_logs_and_metrics_follow_a_turn_and_hold_nothing_private(stack, ollama):
    address = f"127.0.0.1:{free_port()}"
    settings = {"process": True, "log_level": "debug"}
    orchestrator = await stack.orchestrator(ollama, metrics_listen=address, **settings)
    client = await stack.gateway(orchestrator, **settings)
    history = [{"role": "user", "content": "private-history"}]

    ollama.script("answer", "private-answer in four tokens", "private-reasoning")
    reply = await client.chat("private-question", history=history, thinking=True)
    ollama.script("answer", "private-answer", finish=None)
    cut = await client.chat("private-question", headers={"X-Request-Id": "chosen-id"})
    ollama.script("answer", status=400, error="cannot read private-question")
    assert (await client.chat("private-question")).error
    ollama.script("title", "private-title")
    await client.post("/summarize", {"history": history})
    await client.post("/completion", {"message": "Hi", "genui": "private-mode"})
    await client.post("/completion?private-query", headers={"X-API-Key": "private-key"})
    await client.get("/private-path")

    at_gateway = (await client.get("/metrics")).text
    async with aiohttp.request("GET", f"http://{address}/metrics") as response:
        at_orchestrator = await response.text()
    assert samples(at_gateway)["breeze_errors_total", "invalid_api_key"] == 1
    counted = samples(at_orchestrator)
    assert counted["breeze_errors_total", cut.error["code"]] == 1
    for phase in ("queue", "acquire", "model"):
        assert counted["breeze_first_token_seconds_count", phase] >= 2
    assert counted["breeze_tokens_total", "completion", "qwen3:8b"] == 5
    assert counted["breeze_model_loads_total", "qwen3:8b"] == 1
    assert counted["breeze_turns", "running"] == 0

    assert await asyncio.gather(client.service.stop(), orchestrator.stop()) == [0, 0]
    assert cut.headers["X-Request-Id"] == "chosen-id"
    for process in (client.service, orchestrator):
        assert len(process.records) == len(process.output.splitlines())
        ids = {record.get("request_id") for record in process.records}
        assert {reply.headers["X-Request-Id"], "chosen-id"} <= ids
    for text in (client.service.output, orchestrator.output, at_gateway, at_orchestrator):
        assert "private" not in text
        assert KEY not in text


async def test_proxy_and_openai_variables_reach_nothing(stack, ollama, monkeypatch):
    connections = []
    trap = await asyncio.start_server(
        lambda _, writer: (connections.append(writer), writer.close()), "127.0.0.1"
    )
    stack.callback(trap.close)
    url = f"http://127.0.0.1:{trap.sockets[0].getsockname()[1]}"
    for name in ("http_proxy", "https_proxy", "all_proxy", "grpc_proxy", "openai_base_url"):
        monkeypatch.setenv(name, url)
        monkeypatch.setenv(name.upper(), url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "WEBHOOK_SECRET"):
        monkeypatch.setenv(f"OPENAI_{name}", "leaked")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Custom: leaked")

    hosted = await stack.ollama([Model("qwen3-vl:8b-instruct")], hosted=True)
    client = await stack.breeze(ollama, ui_model_base_url=hosted.url)
    assert (await client.chat()).done
    assert (await client.chat(genui="on")).done
    await eventually(lambda: hosted.seen("answer"))
    assert not connections
    for call in ollama.calls + hosted.calls:
        assert "leaked" not in str(call.headers)
        assert KEY not in str(call.headers)
