"""Scores a model's acquire decisions against the model-labelled prompts of prompts.jsonl."""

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
from breeze.orchestrator.prompts.building import system_prompt, today
from breeze.orchestrator.servers.completions import Completions
from breeze.orchestrator.servers.protocol import Outcome
from breeze.orchestrator.settings import OrchestratorSettings
from breeze.orchestrator.tools.deciding import (
    Decision,
    Offer,
    read_decision,
    schema_request,
    tool_request,
)
from breeze.orchestrator.tools.web.urls import user_urls

PROMPTS = Path(__file__).with_name("prompts.jsonl")
STYLES = ("tools", "schema")
NEEDS = ("search", "widget", "fetch")


@dataclass(frozen=True)
class Case:
    language: str
    message: str
    needs: list[str]
    # User and assistant in turn.
    history: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Result:
    case: Case
    decision: Decision
    seconds: float
    tokens: int

    @property
    def chosen(self) -> set[str]:
        made = (self.decision.queries, self.decision.widget, self.decision.urls)
        return {need for need, asked in zip(NEEDS, made, strict=True) if asked}

    @property
    def right(self) -> bool:
        return self.chosen == set(self.case.needs)


def load_cases() -> list[Case]:
    return [Case(**json.loads(line)) for line in PROMPTS.read_text("utf-8").splitlines()]


async def decide(client: Completions, options: dict[str, Any], style: str, case: Case) -> Result:
    offer = Offer(search=True, urls=user_urls(case.message), widget=True)
    history = list(zip(cycle(("user", "assistant")), case.history))
    if style == "tools":
        request = tool_request(offer, case.message, history, today())
    else:
        prefix = [("system", system_prompt()), *history]
        messages = [{"role": role, "content": content} for role, content in prefix]
        request = schema_request(offer, messages, case.message)
    started = time.monotonic()
    answer = await client.complete(request | options, outcome := Outcome())
    decision = read_decision(offer, answer)
    return Result(case, decision, time.monotonic() - started, outcome.usage.completion_tokens)


def _count(hits: Sequence[bool]) -> str:
    return f"{sum(hits)}/{len(hits)}"


def scores(results: Sequence[Result]) -> dict[str, str]:
    rows = {
        "Whole decision right": _count([r.right for r in results]),
        "  in English": _count([r.right for r in results if r.case.language == "en"]),
        "  in other languages": _count([r.right for r in results if r.case.language != "en"]),
        "  on follow-ups": _count([r.right for r in results if r.case.history]),
    }
    for need in NEEDS:
        for label, needed in (("when needed", True), ("when not needed", False)):
            hits = [need in r.chosen for r in results if (need in r.case.needs) == needed]
            rows[f"{need.title()} {label}"] = _count(hits)
    seconds = [result.seconds for result in results]
    slow = statistics.quantiles(seconds, n=20, method="inclusive")[-1]
    return rows | {
        "Seconds, median": f"{statistics.median(seconds):.2f}",
        "Seconds, 95th percentile": f"{slow:.2f}",
        "Tokens written, median": f"{statistics.median(r.tokens for r in results):.0f}",
    }


async def run(settings: OrchestratorSettings, model: str, style: str) -> list[Result]:
    cases, results = load_cases(), []
    options = {
        "model": model,
        "max_tokens": settings.acquire_max_tokens,
        "reasoning_effort": "none",
    }
    client = Completions(settings.ollama_base_url)
    try:
        # Loading the model is not part of a decision's time.
        await decide(client, options, style, Case("en", "Hello", []))
        for number, case in enumerate(cases, 1):
            results.append(result := await decide(client, options, style, case))
            verdict = "ok   " if result.right else "WRONG"
            chosen = f"{sorted(result.chosen)} {result.decision.queries or ''}"
            print(f"{number}/{len(cases)} {verdict} {case.message} -> {chosen}", file=sys.stderr)
    finally:
        await client.close()
    return results


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="default: MODEL_ACQUIRE")
    parser.add_argument("--style", choices=STYLES, help="default: both")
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
                runs[f"{model}, {style}"] = asyncio.run(run(settings, model, style))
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
