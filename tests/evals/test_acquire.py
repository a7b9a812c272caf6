import asyncio
import json

from evals.acquire import HERE, NEEDS, PROMPTS, load_cases, main
from evals.fit_gate import DOUBTFUL, FOLLOW_UPS, PLAIN
from tests.fakes.ollama import Model, Reply


def test_the_prompts_are_many_and_varied():
    cases = load_cases(*PROMPTS)
    assert len({case.message for case in cases}) == len(cases) >= 60
    assert len({case.language for case in cases}) >= 5
    assert sum(bool(case.history) for case in cases) >= 10
    assert {need for case in cases for need in case.needs} == set(NEEDS)


def test_nothing_that_is_tuned_on_is_among_the_held_out_prompts():
    held_out = {case.message for case in load_cases(HERE / "held_out.jsonl")}
    check = {case.message for case in load_cases(HERE / "gate_check.jsonl")}
    tuned = {*PLAIN, *FOLLOW_UPS, *DOUBTFUL, *(case.message for case in load_cases(*PROMPTS))}
    assert len(held_out) >= 200
    assert held_out.isdisjoint(tuned)
    # Everybody writes "thanks".
    assert all(len(message.split()) <= 2 for message in check & tuned)


async def test_a_model_that_always_searches_is_scored_as_such(
    ollama, monkeypatch, capsys, tmp_path
):
    monkeypatch.setenv("OLLAMA_BASE_URL", ollama.url)
    ollama.default = lambda call: (
        Reply(tool_calls=[("web_search", {"query": "news"})])
        if "tools" in call.body
        else Reply('{"kind": "chat"}')
    )
    saved = tmp_path / "decisions.jsonl"

    assert await asyncio.to_thread(main, ["--save", str(saved)]) == 0

    table = capsys.readouterr().out
    assert "| | qwen2.5:7b, tools | qwen2.5:7b, schema |" in table
    records = list(map(json.loads, saved.read_text().splitlines()))
    gated = sum(record["gated"] for record in records) // 2
    assert 10 < gated < 28
    assert f"| Whole decision right | {21 + gated}/80 | 28/80 |" in table
    assert "| Search when needed | 26/26 | 0/26 |" in table
    assert f"| Search when not needed | {54 - gated}/54 | 0/54 |" in table
    assert "| Tool when needed | 0/11 | 0/11 |" in table
    assert records[24]["decision"]["queries"] == ["news"]


async def test_a_model_without_tools_is_still_scored_on_the_schema(stack, monkeypatch, capsys):
    ollama = await stack.ollama([Model("plain:1b")])
    monkeypatch.setenv("OLLAMA_BASE_URL", ollama.url)

    assert await asyncio.to_thread(main, ["plain:1b"]) == 1

    output = capsys.readouterr()
    assert "plain:1b, tools: It takes no tools" in output.err
    assert output.out.startswith("| | plain:1b, schema |\n")
