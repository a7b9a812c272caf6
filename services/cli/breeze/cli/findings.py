"""Reads a replica's status, and says what is wrong and how to fix it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from breeze.common.roles import Role
from breeze.orchestrator.servers.protocol import NEEDS
from breeze.orchestrator.settings import full_name
from breeze.v1.orchestrator_pb2 import GetStatusResponse, ModelStatus, ToolServerStatus

# Evictions in an hour, over all models. A few are the ordinary cost of switching modes.
MANY_EVICTIONS = 6
# Half of a window this size holds little reasoning, and the other half few search results.
SMALL_WINDOW = 4096
LARGER_WINDOW = {
    "Ollama": "start Ollama with OLLAMA_CONTEXT_LENGTH=8192",
    "llama-server": "give each of its slots a --ctx-size of 8192",
    "vLLM": "start vLLM with --max-model-len 8192",
}
OTHER_WINDOW = "raise the server's window and MODEL_CONTEXT_LENGTH to 8192"


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "warn", "fail"]
    fact: str
    cure: str = ""


def diagnose(status: GetStatusResponse) -> Iterator[Finding]:
    if status.problem:
        yield Finding("fail", _server(status, ": ") + status.problem, status.problem_hint)
        return
    load = (
        f"{_server(status, '; ')}{status.running_turns} of {status.max_concurrent_turns} "
        f"turns running, {status.queued_turns} of {status.max_queued_turns} queued"
    )
    if status.queued_turns * 2 > status.max_queued_turns:
        yield Finding("warn", load, "Add a GPU with a model server and an orchestrator of its own.")
    else:
        yield Finding("ok", load)
    if (status.server_kind, status.max_concurrent_turns) == ("llama-server", 4):
        cure = "To lift that, give --parallel another number, and --ctx-size a window for each."
        fact = "Four slots may share one window, so replies that could overfill it take turns"
        yield Finding("ok", fact, cure)
    if status.server_kind == "OpenAI-compatible":
        cure = "Set MODEL_CONTEXT_LENGTH to the server's own: past that, it may cut a chat unseen."
        yield Finding("ok", "Where this server lists no window, the one below is assumed", cure)
    yield from _models(status)
    yield from _missing(status)
    yield from _evictions(status)
    yield from _embeddings(status)
    yield from map(_tool_server, status.tool_servers)
    if status.search_providers:
        yield Finding("ok", f"Web search: {', '.join(status.search_providers)}")
    else:
        yield Finding("ok", "Web search is off", "Set TAVILY_API_KEY or SEARXNG_URL to turn it on.")
    yield Finding("ok", f"Langfuse tracing is {'on' if status.tracing else 'off'}")


def _server(status: GetStatusResponse, then: str) -> str:
    """Empty if none has answered yet."""
    name = f"{status.server_kind} {status.ollama_version}".strip()
    return name and name + then


def _models(status: GetStatusResponse) -> Iterator[Finding]:
    roles = defaultdict(list)
    for role in status.roles:
        if role.serving:
            roles[role.serving].append(role.role)
    local = {model.name: model for model in status.models}
    for name, jobs in roles.items():
        state = _state(local[name]) if name in local else "at UI_MODEL_BASE_URL"
        yield Finding("ok", f"{name} ({', '.join(jobs)}): {state}")
    if small := [
        m.name for m in status.models if m.name in roles and 0 < m.context_length <= SMALL_WINDOW
    ]:
        cure = f"If memory allows, {LARGER_WINDOW.get(status.server_kind, OTHER_WINDOW)} or more."
        fact = f"Long chats are trimmed early in the small window of {', '.join(small)}"
        yield Finding("warn", fact, cure)


def _state(model: ModelStatus) -> str:
    window = f"{model.context_length:,} tokens" if model.context_length else "known once it loads"
    return f"{'loaded' if model.loaded else 'not loaded'}, window {window}"


def _missing(status: GetStatusResponse) -> Iterator[Finding]:
    installed = {model.name: model for model in status.models}
    unfilled = defaultdict(list)
    for role in status.roles:
        if role.serving != role.configured:
            unfilled[role.configured, role.serving].append(Role(role.role))
    for (configured, serving), roles in unfilled.items():
        subject = f"{', '.join(role.setting for role in roles)}: {configured}"
        effect = f"{serving} stands in" if serving else "such turns are refused"
        if configured not in installed:
            cure = _to_get(configured, status)
            yield Finding("warn", f"{subject} is not installed, so {effect}", cure)
        elif Role.VISION in roles:
            cure = f"Set {Role.VISION.setting} to a model with vision."
            yield Finding("warn", f"{subject} cannot see images, so {effect}", cure)
        elif "completion" not in installed[configured].capabilities:
            yield Finding("warn", f"{subject} cannot chat, so {effect}", "Name a chat model.")
        else:
            yield Finding("ok", f"{subject} does not fit in memory beside {serving}, which decides")
    if any(role.role == Role.VISION and not role.configured for role in status.roles):
        cure = f"If one can, name it in {Role.VISION.setting}."
        yield Finding("ok", "No model is known to see images, so they are refused", cure)


def _to_get(model: str, status: GetStatusResponse) -> str:
    if status.server_kind == "Ollama":
        return f"Run `breeze models pull {model}`."
    return f"The server has {', '.join(each.name for each in status.models[:10])}."


def _embeddings(status: GetStatusResponse) -> Iterator[Finding]:
    if not (name := status.embedding_model):
        return
    model = next((m for m in status.models if full_name(m.name) == full_name(name)), None)
    if model is None:
        yield Finding("warn", f"MODEL_EMBED: {name} is not installed", _to_get(name, status))
    elif "embedding" not in model.capabilities:
        yield Finding("warn", f"MODEL_EMBED: {name} is not a model for embeddings")
    else:
        yield Finding("ok", f"{name} (embeddings)")


def _tool_server(server: ToolServerStatus) -> Finding:
    if server.problem:
        cure = "Mend its entry in MCP_CONFIG, or the server itself."
        return Finding("warn", f"MCP server {server.name}: {server.problem}", cure)
    tools = "tool" if server.offered_tools == 1 else "tools"
    fact = f"MCP server {server.name}: {server.offered_tools} {tools} offered"
    if not server.withheld_tools:
        return Finding("ok", fact)
    cure = "To offer one that is not marked read-only, name it in the entry's `tools`."
    return Finding("ok", f"{fact}, {server.withheld_tools} withheld", cure)


def _evictions(status: GetStatusResponse) -> Iterator[Finding]:
    evicted = [model for model in status.models if model.evictions]
    if len(evicted) < 2 or (total := sum(model.evictions for model in evicted)) < MANY_EVICTIONS:
        return
    # The model that can do most can take over the others' roles.
    keep = max(evicted, key=lambda model: (len(model.capabilities), model.evictions))
    names = [model.name for model in evicted]
    moves = [
        f"{Role(role.role).setting}={keep.name}"
        for role in status.roles
        if role.serving in names
        and role.serving != keep.name
        and NEEDS.get(Role(role.role)) in (None, *keep.capabilities)
    ]
    fewer = f"Set {' '.join(moves)}" if moves else "Give these models a GPU each"
    yield Finding(
        "warn",
        f"{', '.join(names)} pushed each other out of memory {total} times in the last hour",
        f"{fewer}; or, if memory allows, start Ollama with "
        f"OLLAMA_MAX_LOADED_MODELS={len({role.serving for role in status.roles} - {''})}.",
    )
