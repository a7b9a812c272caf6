"""The wait for the first token on real Ollama, through Breeze and directly.

Each side has its own Ollama and its own chat, and the sides take turns, so noise hits both.
"""

import argparse
import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from statistics import mean

from benchmarks import replies, scripts
from benchmarks.rig import RESULTS, Report, cpu_seconds, run, start_breeze
from breeze.cli.launcher.importing import import_model
from breeze.cli.launcher.ollama import Ollama
from breeze.cli.launcher.programs import find_or_fetch
from tests.fakes.processes import CACHE, Process, Stack, free_port

SOURCE, MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct", "smollm2-135m-instruct:latest"
WINDOW = 4096
REPLY_TOKENS = 100
# Of `scripts.history`, which comes to about 100 tokens a message.
MESSAGE_BYTES = 480
SYSTEM = {"role": "system", "content": "You are a helpful assistant."}
PARTS = ("inside", "past", "pause")

Messages = list[dict[str, str]]


@dataclass
class Side:
    name: str
    ollama: Process
    ask: Callable[[Messages, str], replies.Pieces]
    history: Messages
    # Stands in the history for the model's own reply, so that both sides read the same tokens.
    fixed_reply: str | None

    async def turn(self, number: int) -> dict[str, float]:
        message = f"{scripts.english(150, number)} Tell me a long story about that."
        cpu = [cpu_seconds(self.ollama)]
        pieces = self.ask(self.history, message)
        reply = await replies.read(pieces, lambda: cpu.append(cpu_seconds(self.ollama)))
        self.history.append({"role": "user", "content": message})
        self.history.append({"role": "assistant", "content": self.fixed_reply or reply.text})
        return {
            "wait_s": reply.wait,
            "ollama_cpu_s": cpu[1] - cpu[0],
            "prompt_tokens": reply.prompt_tokens,
        }


async def start_ollama(stack: Stack) -> Process:
    port = free_port()
    env = {
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_MODELS": RESULTS / "models",
        "OLLAMA_CONTEXT_LENGTH": WINDOW,
        "OLLAMA_NO_CLOUD": 1,
        "OLLAMA_NOPRUNE": 1,
    }
    process = await stack.program([find_or_fetch("ollama", CACHE), "serve"], port, env)
    # Killing it would leave its runner behind.
    stack.push_async_callback(process.stop)
    ollama = Ollama(f"http://{process.address}")
    if MODEL not in ollama.installed():
        import_model(ollama, SOURCE, RESULTS, name=MODEL)
    return process


async def start_sides(
    stack: Stack, names: list[str], messages: int, fixed_reply: str | None = None
) -> list[Side]:
    """Chats of so many messages, each of which has had one turn to fill the cache."""
    session = await stack.enter_async_context(replies.open_session())

    def directly(port: int, history: Messages, message: str) -> replies.Pieces:
        prompt = [SYSTEM, *history, {"role": "user", "content": message}]
        body = {"model": MODEL, "messages": prompt, "max_tokens": REPLY_TOKENS}
        return replies.from_ollama(session, port, body)

    def through_breeze(port: int, history: Messages, message: str) -> replies.Pieces:
        return replies.over_http(session, port, {"message": message, "history": history})

    sides = []
    for name in names:
        ollama = await start_ollama(stack)
        ask = partial(directly, ollama.port)
        if name == "breeze":
            settings = {"model_default": MODEL, "max_reply_tokens": REPLY_TOKENS}
            ask = partial(through_breeze, (await start_breeze(stack, [ollama], **settings)).port)
        history = scripts.history(messages, MESSAGE_BYTES)
        sides.append(Side(name, ollama, ask, history, fixed_reply))
        await sides[-1].turn(0)
    return sides


async def converse(part: str, sides: list[Side], turns: range, report: Report) -> None:
    rows: dict[str, list[dict[str, float]]] = {side.name: [] for side in sides}
    for number in turns:
        for side in sides:
            rows[side.name].append(row := await side.turn(number))
            report.add(part=part, side=side.name, turn=number, **row)
    for name, measured in rows.items():
        means = {key: float(mean(row[key] for row in measured)) for key in measured[0]}
        report.add(part=part, side=name, turn="mean", **means)


async def main(options: argparse.Namespace, stack: Stack) -> None:
    whole = len(options.only) == 2 and len(options.parts) == len(PARTS)
    report = Report("cache" if whole else "cache-partial")
    if {"inside", "pause"} & set(options.parts):
        inside = await start_sides(stack, options.only, 18, "That is a long story.")
        await converse("inside", inside, range(1, 7), report)
    paused = time.monotonic()
    if "past" in options.parts:
        async with Stack(stack.folder) as other:
            past = await start_sides(other, options.only, 54)
            await converse("past", past, range(1, options.turns + 1), report)
    if "pause" in options.parts:
        await asyncio.sleep(paused + options.pause - time.monotonic())
        report.add(part="pause", minutes=(time.monotonic() - paused) / 60)
        await converse("pause", inside, range(7, 8), report)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    sides = ["breeze", "direct"]
    parser.add_argument("--only", nargs="+", choices=sides, default=sides)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--turns", type=int, default=12, help="past the window")
    parser.add_argument("--pause", type=float, default=360, help="seconds, at least")
    run(partial(main, parser.parse_args()))
