"""What relaying a model's tokens costs: Breeze, SMG, Portkey's gateway and the LiteLLM proxy."""

import argparse
from functools import partial
from typing import Any

from benchmarks import load, peers, table
from benchmarks.rig import Report, run, settle, start_model
from tests.fakes.processes import Stack

HEADLINE = 400
# Each ladder is climbed until the relay falls behind real time.
RELAYS = {
    "direct": (peers.direct, [HEADLINE]),
    "breeze": (peers.breeze, [HEADLINE, 800, 1200, 1600]),
    "breeze-auto": (peers.breeze_auto, [HEADLINE]),
    "breeze-v1": (peers.breeze_v1, [HEADLINE]),
    "breeze-v1-counted": (peers.breeze_v1_counted, [HEADLINE]),
    "smg": (peers.smg, [HEADLINE, 800, 1200, 1600]),
    "portkey": (peers.portkey, [200, 300, HEADLINE, 600]),
    "litellm": (peers.litellm, [25, 100]),
}
PARTS = ("idle", "streams", "churn")


async def measure(name: str, stack: Stack, options: argparse.Namespace, report: Report) -> None:
    start, ladder = RELAYS[name]
    relay = await start(stack, await start_model(stack))
    print(f"# {name}: process ids {[process.pid for process in relay.processes]}", flush=True)
    await settle(*relay.processes)
    if "idle" in options.parts:
        report.add(relay=name, part="idle", **await load.idle(relay))

    async def rung(count: int) -> bool:
        row = await load.streams(relay, count, options.tokens, options.seconds)
        report.add(relay=name, part="streams", streams=count, **row)
        return bool(row["real_time"])

    if "streams" in options.parts:
        for count in options.streams or ladder:
            await settle(*relay.processes)
            if not await rung(count) and not options.streams:
                break
        if count < HEADLINE and not options.streams:
            await settle(*relay.processes)
            await rung(HEADLINE)
    if "churn" in options.parts and name == "breeze":
        # Fresh processes: memory that the streams left free would hide a leak.
        async with Stack(stack.folder) as fresh:
            relay = await start(fresh, await start_model(fresh))
            async for row in load.churn(relay, options.turns):
                report.add(relay=name, part="churn", **row)


async def main(options: argparse.Namespace, outer: Stack) -> None:
    report = Report("relay" if options.only == list(RELAYS) else "relay-partial")
    for name in options.only:
        async with Stack(outer.folder) as stack:
            await measure(name, stack, options, report)
    summarize(report.rows)


def summarize(rows: list[dict[str, Any]]) -> None:
    table.heading("Idle", "First token, ms", "p99", "CPU per turn, ms", "Memory, MB")
    for row in (row for row in rows if row["part"] == "idle"):
        times = (f"{row[name]:.1f}" for name in ("first_token_ms", "p99_ms", "cpu_ms_per_turn"))
        table.row(row["relay"], *times, f"{row['memory_mb']:.0f}")

    loaded = {(row["relay"], row["streams"]): row for row in rows if row["part"] == "streams"}
    table.heading(
        *("Relay", "Streams", "CPU per token, µs", "Of Portkey's", "Of SMG's"),
        *("First token, p99 ms", "Longest wait of a token, ms", "Memory, MB", "Keeps up"),
    )
    for (name, streams), row in loaded.items():
        cost = row["cpu_us_per_token"]
        others = (loaded.get((peer, streams)) for peer in ("portkey", "smg"))
        ratios = (f"{cost / other['cpu_us_per_token']:.2f}" if other else "" for other in others)
        rest = (
            f"{row[n]:.0f}" for n in ("first_token_p99_ms", "longest_token_wait_ms", "memory_mb")
        )
        table.row(name, streams, f"{cost:.1f}", *ratios, *rest, "yes" if row["real_time"] else "no")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=RELAYS, default=list(RELAYS))
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--streams", nargs="+", type=int, help="these counts, not the ladder")
    parser.add_argument("--tokens", type=int, default=300, help="in a reply")
    parser.add_argument("--seconds", type=float, default=6, help="measured at each count")
    parser.add_argument("--turns", type=int, default=10_000, help="of churn")
    run(partial(main, parser.parse_args()))
