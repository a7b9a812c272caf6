"""Scores a model's acquire decisions against model-labelled prompts."""

import argparse
import asyncio
import json
import statistics
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from itertools import cycle
from pathlib import Path
from typing import Any

from breeze.common.errors import BreezeError
from breeze.common.settings import SettingsError
from breeze.orchestrator.chat.message import Message
from breeze.orchestrator.chat.question import Question
from breeze.orchestrator.prompts.instructions import system_prompt
from breeze.orchestrator.servers.completions import Completions
from breeze.orchestrator.servers.protocol import Model, Outcome
from breeze.orchestrator.settings import OrchestratorSettings
from breeze.orchestrator.tools.deciding import by_schema, by_tools
from breeze.orchestrator.tools.deciding.gate import is_plain
from breeze.orchestrator.tools.deciding.offer import Decision, Offer, accepted, fields
from breeze.orchestrator.tools.mcp.shortlist import Shortlist
from breeze.orchestrator.tools.tool import Tool
from breeze.orchestrator.tools.web.urls import user_urls

HERE = Path(__file__).parent
PROMPTS = (HERE / "prompts.jsonl", HERE / "tool_prompts.jsonl")
STYLES = ("tools", "schema")
NEEDS = ("search", "widget", "fetch", "tool")


@dataclass(frozen=True)
class Case:
    language: str
    message: str
    needs: list[str]
    # User and assistant in turn.
    history: list[str] = field(default_factory=list)
    # If set, tools.json is offered too. The one to call, or "", and arguments that it must get.
    tool: str | None = None
    arguments: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Result:
    case: Case
    decision: Decision = field(default_factory=Decision)
    seconds: float = 0
    tokens: int = 0
    gated: bool = False

    @property
    def chosen(self) -> set[str]:
        decision = self.decision
        made = (decision.queries, decision.widget, decision.urls, decision.calls)
        return {need for need, asked in zip(NEEDS, made, strict=True) if asked}

    @property
    def right(self) -> bool:
        wanted = self.case.arguments.items()
        return self.chosen == set(self.case.needs) and all(
            name == self.case.tool and all(given.get(key) == value for key, value in wanted)
            for name, given in self.decision.calls
        )


def load_cases(*paths: Path) -> list[Case]:
    lines = (line for path in paths for line in path.read_text("utf-8").splitlines())
    return [Case(**json.loads(line)) for line in lines]


def offer_for(case: Case) -> Offer:
    tools = []
    if case.tool is not None:
        known = [Tool(**each, run=None) for each in json.loads((HERE / "tools.json").read_text())]
        tools = Shortlist(known).for_message(case.message, "".join(case.history[-2:-1]))
    if is_plain(case.message) and not tools:
        return Offer()
    return Offer(search=True, urls=user_urls(case.message), widget=True, tools=tools)


async def decide(client: Completions, options: dict[str, Any], style: str, case: Case) -> Result:
    if not (offer := offer_for(case)):
        return Result(case, gated=True)
    history = list(map(Message, cycle(("user", "assistant")), case.history))
    if style == "tools":
        request = by_tools.request(offer, case.message, history, Question("").today)
    else:
        prefix = [Message("system", system_prompt(Question(""), Model(""))), *history]
        messages = [{"role": each.role, "content": each.content} for each in prefix]
        request = by_schema.request(offer, messages, case.message)
    started = time.monotonic()
    answer = await client.complete(request | options, outcome := Outcome())
    decided = by_schema.calls_in(offer, fields(answer.get("content")) or {})
    decision = accepted(offer, by_tools.calls_in(answer) if style == "tools" else decided)
    return Result(case, decision, time.monotonic() - started, outcome.usage.completion_tokens)


def _count(hits: Sequence[bool]) -> str:
    return f"{sum(hits)}/{len(hits)}"


def scores(results: Sequence[Result]) -> dict[str, str]:
    rows = {
        "Whole decision right": _count([r.right for r in results]),
        "  in English": _count([r.right for r in results if r.case.language == "en"]),
        "  in other languages": _count([r.right for r in results if r.case.language != "en"]),
        "  on follow-ups": _count([r.right for r in results if r.case.history]),
        "  with a tool and its arguments": _count([r.right for r in results if r.case.tool]),
        "Gate: plain prompts let through": _count([r.gated for r in results if not r.case.needs]),
        "Gate: others let through": _count([r.gated for r in results if r.case.needs]),
    }
    for need in NEEDS:
        for label, needed in (("when needed", True), ("when not needed", False)):
            hits = [need in r.chosen for r in results if (need in r.case.needs) == needed]
            rows[f"{need.title()} {label}"] = _count(hits)
    results = [result for result in results if not result.gated]
    seconds = [result.seconds for result in results]
    slow = statistics.quantiles(seconds, n=20, method="inclusive")[-1]
    return rows | {
        "Seconds, median": f"{statistics.median(seconds):.2f}",
        "Seconds, 95th percentile": f"{slow:.2f}",
        "Tokens written, median": f"{statistics.median(r.tokens for r in results):.0f}",
    }


async def run(
    settings: OrchestratorSettings, model: str, style: str, cases: list[Case]
) -> list[Result]:
    results = []
    options = {
        "model": model,
        "max_tokens": settings.acquire_max_tokens,
        "reasoning_effort": "none",
        "temperature": 0,
    }
    client = Completions(settings.server)
    try:
        # Loading the model is not part of a decision's time.
        await decide(client, options, style, Case("en", "Any news?", []))
        for number, case in enumerate(cases, 1):
            results.append(result := await decide(client, options, style, case))
            verdict = "ok   " if result.right else "WRONG"
            chosen = (
                f"{sorted(result.chosen)} {result.decision.queries or result.decision.calls or ''}"
            )
            print(f"{number}/{len(cases)} {verdict} {case.message} -> {chosen}", file=sys.stderr)
    finally:
        await client.close()
    return results


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="default: MODEL_ACQUIRE")
    parser.add_argument("--style", choices=STYLES, help="default: both")
    parser.add_argument("--prompts", type=Path, nargs="+", default=PROMPTS, help="JSON lines")
    parser.add_argument("--save", type=Path, help="write every decision here, as JSON lines")
    args = parser.parse_args(arguments)
    try:
        # Nothing is served, so the key is never used.
        settings = OrchestratorSettings.load(api_key="unused")
    except SettingsError as error:
        parser.error(str(error))

    runs, failed = {}, False
    for model in args.models or [settings.model_acquire]:
        for style in [args.style] if args.style else STYLES:
            try:
                runs[f"{model}, {style}"] = asyncio.run(
                    run(settings, model, style, load_cases(*args.prompts))
                )
            except BreezeError as error:
                untooled = (error.code, style) == ("model_rejected", "tools")
                reason = "It takes no tools; use --style schema." if untooled else error.message
                print(f"{model}, {style}: {reason}", file=sys.stderr)
                failed = True
    columns = [scores(results) for results in runs.values()]
    if columns:
        print("| | " + " | ".join(runs) + " |\n|---" + "|---" * len(runs) + "|")
        for row in columns[0]:
            print(f"| {row} | " + " | ".join(column[row] for column in columns) + " |")
    if args.save:
        records = ({"run": name, **asdict(r)} for name, results in runs.items() for r in results)
        lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
        args.save.write_text("".join(lines), "utf-8")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
