"""The orchestrator's Prometheus metrics."""

from prometheus_client import Counter, Gauge, Histogram

from breeze.common.running.metrics import SECONDS

FIRST_TOKEN_SECONDS = Histogram(
    "breeze_first_token_seconds",
    "The wait for the first token, by phase: queue, acquire, model",
    ["phase"],
    buckets=SECONDS,
)
TOKENS = Counter("breeze_tokens", "Tokens of model calls, prompt or completion", ["model", "kind"])
MODEL_LOADS = Counter("breeze_model_loads", "Times that a model came into memory", ["model"])
TURNS = Gauge("breeze_turns", "Turns that are running or queued", ["state"])
TOOL_SECONDS = Histogram(
    "breeze_tool_seconds",
    "Calls of tools, by outcome: ok, failed, stopped",
    ["tool", "outcome"],
    buckets=SECONDS,
)
