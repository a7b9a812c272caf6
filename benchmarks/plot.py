"""Draws the last whole runs of `relay` and `wait` into docs/performance.png."""

import json
import textwrap

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from benchmarks.load import REAL_TIME_WAIT_MS
from benchmarks.rig import RESULTS
from tests.fakes.processes import ROOT

LINES = {
    "breeze": {"label": "Breeze", "color": "#0072b2", "marker": "o"},
    "portkey": {"label": "Portkey", "color": "#d55e00", "marker": "s"},
    "litellm": {"label": "LiteLLM", "color": "#009e73", "marker": "^"},
    "smg": {"label": "SMG", "color": "#555555", "marker": "D"},
}
BARS = {
    "breeze": {"label": "Breeze", "color": "#0072b2"},
    "open-webui": {"label": "Open WebUI", "color": "#cc79a7"},
}


def draw(axes: Axes, rows: list[dict], line: str, x: str, y: str) -> None:
    for name, style in LINES.items():
        if points := sorted((row[x], row[y]) for row in rows if row[line] == name):
            axes.plot(*zip(*points, strict=True), markersize=4, **style)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.2)


def draw_waits(axes: Axes, waits: dict[str, dict[str, float]]) -> None:
    cases = list(waits["open-webui"])
    for offset, (name, style) in zip((-0.2, 0.2), BARS.items(), strict=True):
        places = [index + offset for index in range(len(cases))]
        axes.bar_label(axes.bar(places, [waits[name][c] for c in cases], 0.4, **style), fmt="%.1f")
    axes.set_xticks(range(len(cases)), [textwrap.fill(case, 14) for case in cases])
    axes.set(title="First token on real Ollama (s)")
    axes.spines[["top", "right"]].set_visible(False)


def main() -> None:
    relay, waits = (
        json.loads((RESULTS / f"{n}.json").read_text()) for n in ("relay", "wait-ollama")
    )
    streams = [row for row in relay if row["part"] == "streams" and row["relay"] != "direct"]

    figure = Figure(figsize=(12, 3.6), layout="constrained")
    cpu, wait, chats = figure.subplots(1, 3)
    for axes, key, title in (
        (cpu, "cpu_us_per_token", "CPU per token (µs)"),
        (wait, "first_token_p99_ms", "First token, p99 (ms)"),
    ):
        draw(axes, streams, "relay", "streams", key)
        axes.set(title=title, xlabel="Streams of 50 tokens a second", yscale="log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.yaxis.set_minor_formatter(NullFormatter())
    wait.axhline(REAL_TIME_WAIT_MS, color="#555555", linestyle=":", label="Real time")
    draw_waits(chats, waits)
    for axes in (cpu, wait, chats):
        axes.legend(frameon=False)
    figure.savefig(ROOT / "docs/performance.png", dpi=110)


if __name__ == "__main__":
    main()
