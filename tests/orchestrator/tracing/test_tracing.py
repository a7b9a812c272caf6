import asyncio
import sys
from datetime import datetime

from breeze.orchestrator.settings import OrchestratorSettings
from breeze.orchestrator.tracing.tracer import Tracer
from breeze.orchestrator.tracing.traces import MAX_ITEMS, MAX_TEXT, exportable
from breeze.v1.chat_pb2 import Usage
from tests.fakes.client import eventually
from tests.fakes.langfuse import PATH
from tests.fakes.ollama import FakeOllama
from tests.fakes.pictures import PIXEL
from tests.fakes.replies import DEFAULT_TEXT
from tests.fakes.site import hang, status


async def test_the_sdk_exports_the_times_at_which_things_happened(langfuse):
    tracer = Tracer(OrchestratorSettings.load(api_key="key", **langfuse.settings))
    trace = tracer.start("turn", user_id="é" * 300, session_id="", input="Hi")
    span = trace.span("answer", input=[{"role": "user", "content": "Hi"}], model="phi")
    span.first_token()
    span.end(output="Hello", usage=Usage(prompt_tokens=7, completion_tokens=2))
    trace.span("left open")
    with trace:
        trace.output = "Hello"
    (root,) = await eventually(lambda: langfuse.roots, 60)
    await tracer.close()

    answer, left_open = langfuse.children(root)
    assert (root["input"], root["output"], root["level"]) == ("Hi", "Hello", None)
    assert (answer["type"], answer["model.name"]) == ("generation", "phi")
    assert answer["usage_details"] == {"input": 7, "output": 2}
    assert (answer.started, answer.ended) == (span.started, span.ended)
    first_token = datetime.fromisoformat(answer["completion_start_time"]).timestamp()
    assert abs(first_token - span.first_token_at / 1e9) < 0.001
    assert (left_open["level"], left_open["status_message"]) == ("ERROR", "cancelled")
    for each in langfuse.observations:
        assert each.attributes["user.id"] == "é" * 200
        assert each.attributes["langfuse.trace.name"] == "turn"
        assert "session.id" not in each.attributes


def test_what_is_exported_is_bounded_and_holds_no_image():
    image = "data:image/png;base64," + "A" * 10**6
    assert exportable(
        {"url": image, "text": "See DATA:image/gif;base64,AA== here", "raw": b"x"}
    ) == {
        "url": "[image]",
        "text": "See [image] here",
        "raw": "[bytes]",
    }
    assert exportable("x" * 10**6) == "x" * MAX_TEXT + "…"
    numbers = exportable(list(range(10_000)))
    assert (len(numbers), numbers[0], numbers[-1]) == (MAX_ITEMS, 0, 9999)


async def test_an_orchestrator_without_keys_imports_no_heavy_library():
    script = """
import asyncio, sys
from breeze.orchestrator.server import serving
from breeze.orchestrator.settings import OrchestratorSettings

async def main():
    settings = OrchestratorSettings.load(
        api_key="key", orchestrator_listen=":0", ollama_base_url=sys.argv[1]
    )
    async with serving(settings):
        print({"langfuse", "opentelemetry", "PIL", "trafilatura", "ddgs"} & set(sys.modules))

asyncio.run(main())
"""
    async with FakeOllama() as ollama:
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-c", script, ollama.url, stdout=asyncio.subprocess.PIPE
        )
        assert (await process.communicate())[0].strip() == b"set()"


async def test_a_turn_and_a_title_are_one_trace_each(stack, ollama, searxng, langfuse, site):
    client = await stack.breeze(ollama, **searxng.settings, **langfuse.settings)
    calls = [("web_search", {"query": "rain"}), ("fetch_url", {"url": site.url})]
    ollama.script("acquire", tool_calls=calls)
    named = {"user": "ann", "session": "chat-1"}
    reply = await client.chat(f"Rain? {site.url}", images=[PIXEL], **named)
    await client.post("/summarize", {"history": [{"role": "user", "content": "Rain?"}]}, **named)
    await client.orchestrator.stop()
    await eventually(lambda: len(langfuse.roots) == 2, 60)

    turn, title = langfuse.roots
    acquire, fetch, search, answer = steps = langfuse.children(turn)
    assert [step.name for step in steps] == ["acquire", "fetch_url", "web_search", "answer"]
    assert (turn.name, turn["output"], title.name) == ("turn", reply.text, "title")
    assert [step.name for step in langfuse.children(title)] == ["summarize"]
    assert (acquire["model.name"], answer["model.name"]) == ("qwen2.5:7b", reply.done["model"])
    assert (fetch["level"], search["input"], len(search["output"])) == (
        "ERROR",
        {"query": "rain"},
        2,
    )
    assert answer["usage_details"]["output"] == reply.done["usage"]["completion_tokens"]
    assert answer["completion_start_time"]
    assert len({each.trace_id for each in langfuse.observations}) == 2
    for each in langfuse.observations:
        assert (each.attributes["user.id"], each.attributes["session.id"]) == ("ann", "chat-1")
    assert {visit.path for visit in langfuse.visits} == {PATH}
    assert not any(mark in visit.body for visit in langfuse.visits for mark in (b"/9j/", b"iVBOR"))


async def test_a_turn_that_fails_or_is_abandoned_is_traced(stack, ollama, langfuse):
    client = await stack.breeze(ollama, **langfuse.settings)
    ollama.script("answer", "Half", finish=None)
    await client.chat(genui="off")
    gate = ollama.hold(1)
    async with client.stream(genui="off"):
        await gate.reached()
    await eventually(lambda: len(langfuse.roots) == 2, 60)
    assert [root["status_message"] for root in langfuse.roots] == ["reply_cut", "cancelled"]


async def test_a_broken_langfuse_changes_neither_replies_nor_the_exit(stack, ollama, langfuse):
    # A hanging export would wait far longer than the test does.
    client = await stack.breeze(ollama, process=True, langfuse_timeout=600, **langfuse.settings)
    for exports, fault in enumerate((status(401), hang)):
        langfuse.routes[PATH] = fault
        await client.chat()
        await eventually(lambda before=exports: len(langfuse.visits) > before, 60)
    reply = await client.chat()
    assert (reply.text, reply.warnings) == (DEFAULT_TEXT, [])
    assert await client.orchestrator.stop() == 0
    assert "error" in [record["level"] for record in client.orchestrator.records]
    assert not any(secret in client.orchestrator.output for secret in ("France", "sk-lf"))
