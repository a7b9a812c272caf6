"""Runs the tool calls of one step, while the turn holds no slot."""

import asyncio
import json
import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from breeze.orchestrator.calls.turn import Turn
from breeze.orchestrator.chat.page import Page, clean_page
from breeze.orchestrator.metrics import TOOL_SECONDS
from breeze.orchestrator.servers.protocol import Json
from breeze.orchestrator.tools.deciding.offer import FETCH, SEARCH
from breeze.orchestrator.tools.tool import Result, Tool
from breeze.orchestrator.tools.web.urls import page_key
from breeze.v1.chat_pb2 import Warning

log = logging.getLogger(__name__)


async def run_tools(calls: Sequence[tuple[Tool, Json]], turn: Turn) -> list[Result]:
    """Together, unless one writes: then the order that the model gave may matter."""
    turn.place.free_slot()
    if all(tool.read_only for tool, _ in calls):
        return await asyncio.gather(*(_run(tool, arguments, turn) for tool, arguments in calls))
    return [await _run(tool, arguments, turn) for tool, arguments in calls]


def merged(results: Sequence[Result]) -> Result:
    """The best page of each call comes first, then the second best."""
    pages: dict[object, Page] = {}
    for page in filter(None, chain.from_iterable(zip_longest(*(r.pages for r in results)))):
        pages.setdefault(page_key(page.url) if page.url else page, page)
    warnings = {each.message: each for result in results for each in result.warnings}
    return Result(list(pages.values()), list(warnings.values()))


def result_page(name: str, arguments: Json, text: str) -> Page:
    return clean_page(f"{name} {_json(arguments)}", "", text)


def failure(
    name: str, arguments: Json, cause: str, *, code: str = "tool_failed", hint: str = ""
) -> Result:
    """Tells both the user and the model, which would otherwise invent a result."""
    message = f"The tool {name} {cause}."
    warning = Warning(code=code, message=message, hint=hint)
    return Result([result_page(name, arguments, message)], [warning], ok=False)


async def _run(tool: Tool, arguments: Json, turn: Turn) -> Result:
    span, started, outcome = (
        turn.trace.span(tool.name, input=arguments),
        time.monotonic(),
        "stopped",
    )
    try:
        if tool.name in (SEARCH, FETCH):
            result = await _use_web(tool, arguments, turn)
        else:
            result = await _use(tool, arguments, turn)
        outcome = "ok" if result.ok else "failed"
    finally:
        TOOL_SECONDS.labels(tool.name, outcome).observe(time.monotonic() - started)
    error = None if result.ok else next((each.message for each in result.warnings), "tool_failed")
    span.end(output=[vars(page) for page in result.pages], error=error)
    return result


async def _use_web(tool: Tool, arguments: Json, turn: Turn) -> Result:
    try:
        result = await tool.run(arguments, turn)
    except Exception:
        # Whatever goes wrong in a tool, the turn goes on.
        log.exception("A tool failed", extra={"tool": tool.name})
        result = Result(
            warnings=[Warning(code="tool_failed", message="The web could not be used.")]
        )
    return Result(result.pages, result.warnings, ok=bool(result.pages))


async def _use(tool: Tool, arguments: Json, turn: Turn) -> Result:
    # It is listed first, so that a reply that is stopped in mid-call has it too.
    use = turn.reply.done.tools.add(name=tool.name, arguments_json=_json(arguments))
    if turn.question.repeated and not tool.read_only:
        cause = (
            "was not run, because an interrupted attempt at this message may have run it already. "
            "Check whether it did, and ask again if not"
        )
        return failure(tool.name, arguments, cause, code="tool_not_repeated")
    try:
        if fault := _fault(tool.parameters, arguments):
            cause = f"was not run, as its arguments were wrong: {fault}"
            return replace(failure(tool.name, arguments, cause), refused=True)
        turn.reply.status("tool", tool=tool.name)
        result = await tool.run(arguments, turn)
    except Exception:
        log.exception("A tool failed", extra={"tool": tool.name})
        return failure(tool.name, arguments, "could not be used")
    use.ok = result.ok
    return result


def _fault(schema: Json, arguments: Json) -> str:
    # Most servers never run such a tool, and need not pay for the import.
    from jsonschema import Draft202012Validator, exceptions, validators
    from referencing import Registry

    validator = validators.validator_for(schema, default=Draft202012Validator)
    # With a registry of its own, it fetches no `$ref` from the network.
    error = exceptions.best_match(validator(schema, registry=Registry()).iter_errors(arguments))
    return f"{error.json_path}: {error.message}".removeprefix("$: ")[:300] if error else ""


def _json(arguments: Json) -> str:
    return json.dumps(arguments, ensure_ascii=False)
