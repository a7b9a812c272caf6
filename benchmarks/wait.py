"""The wait for the first token on real model servers, with SmolLM2-135M, beside Open WebUI.

Each case is a multiple of a lone user's warm turn in the same run. Before a turn the user types
for as long as the model server works, and the table says how long that was.
"""

import argparse
import itertools
import json
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from benchmarks import replies, table
from benchmarks.chats import Chat, history, until_idle
from benchmarks.deployment import start_deployment
from benchmarks.open_webui import start_open_webui
from benchmarks.rig import RESULTS, run
from benchmarks.wait_cases import COLUMNS, LONG_NEXT, LONG_REOPENED, QUESTIONS, REOPENED, Cases
from benchmarks.webui_chat import WebUiChat
from tests.fakes.processes import Process, Stack
from tests.fakes.real import MODELS, RealLlamaServer, RealOllama, install_models

REPLY_TOKENS = 8
SUGGESTION_TOKENS = 16
# The window, and the tokens in a usual chat and in a long one. Ollama's is about to be cut.
# The llama-server of conda-forge is built without vector instructions, and reads slowly.
SIZES = {"ollama": (3072, 800, 2400), "llama-server": (2048, 400, 1200)}
CASES = ("plain", "reopened", "three", "searched", "interrupted", "long_chat", "cut")
DEFAULT_CASES = {"ollama": CASES, "llama-server": ("reopened", "three", "long_chat")}
# A model that was chosen for a role gets none of the starter model's exemptions.
ROLES = ("default", "acquire", "evidence", "genui", "summarize")


async def start_server(stack: Stack, name: str, window: int) -> Process:
    log = stack.folder / f"{name}.log"
    if name == "ollama":
        server = RealOllama(MODELS, log, ollama_context_length=window)
    else:
        server = RealLlamaServer(log, "--ctx-size", window)
    # Killing Ollama would leave its runner behind.
    stack.push_async_callback(server.stop)
    await server.start()
    return server


async def breeze(
    stack: Stack, server: Process, sizes: list[int], cases: Sequence[str]
) -> dict[str, float]:
    models = {f"model_{role}": server.model for role in ROLES}
    # Whole pages would only lengthen the turn that searches, which is not timed.
    site = await start_deployment(
        stack, server, max_reply_tokens=REPLY_TOKENS, search_read_pages=0, **models
    )
    session, seeds = await stack.enter_async_context(replies.open_session()), itertools.count()

    async def new_chat(tokens: int) -> Chat:
        return await Chat.saved(
            site, server, session, history(tokens, next(seeds)) if tokens else []
        )

    measured = Cases(server, new_chat, *sizes)
    await (await new_chat(0)).turn("Hello!")
    table.heading(*COLUMNS)
    for case in ["lone", *(case for case in CASES if case in cases)]:
        await getattr(measured, case)()
    return measured.waits


async def open_webui(
    stack: Stack, server: Process, sizes: list[int], cases: Sequence[str]
) -> dict[str, float]:
    # A small model may never end its suggestions, which are not timed.
    brief = json.dumps({"max_tokens": SUGGESTION_TOKENS})
    ollama = isinstance(server, RealOllama)
    peer = await start_open_webui(stack, server, ollama=ollama, task_model_params=brief)
    seeds, waits = itertools.count(100), {}

    async def saved(tokens: int) -> WebUiChat:
        return await WebUiChat.saved(peer, server.model, history(tokens, next(seeds)))

    async def turn(chat: WebUiChat, text: str, *, suggest: bool = False) -> float:
        await until_idle(server)
        return await chat.ask(text, REPLY_TOKENS, suggest=suggest)

    await turn(await saved(1), "Hello!")
    if "reopened" in cases:
        waits[REOPENED] = await turn(await saved(sizes[0]), QUESTIONS[0])
    if "long_chat" in cases:
        chat = await saved(sizes[1])
        waits[LONG_REOPENED] = await turn(chat, QUESTIONS[0], suggest=True)
        waits[LONG_NEXT] = await turn(chat, QUESTIONS[1])
    return waits


async def compare(
    outer: Stack, name: str, options: argparse.Namespace
) -> dict[str, dict[str, float]]:
    window, *sizes = SIZES[name]
    cases = options.cases or DEFAULT_CASES[name]
    print(f"\n### {name}, with a window of {window} tokens")
    server, theirs = await start_server(outer, name, window), {}
    async with Stack(outer.folder) as stack:
        ours = await breeze(stack, server, sizes, cases)
    if options.peer and {"reopened", "long_chat"} & set(cases):
        async with Stack(outer.folder) as stack:
            theirs = await open_webui(stack, server, sizes, cases)
        table.heading("Case", "Breeze (s)", "Open WebUI (s)", "Shorter by", "Goal")
        for case, wait in theirs.items():
            table.row(case, f"{ours[case]:.2f}", f"{wait:.2f}", f"{wait / ours[case]:.1f}x", "10x")
    return {"breeze": ours, "open-webui": theirs}


async def main(options: argparse.Namespace, outer: Stack) -> None:
    for name in options.servers:
        async with Stack(outer.folder) as stack:
            waits = await compare(stack, name, options)
        if options.peer and not options.cases:
            RESULTS.mkdir(parents=True, exist_ok=True)
            (RESULTS / f"wait-{name}.json").write_text(json.dumps(waits, indent=1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--servers", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--cases", nargs="+", choices=CASES)
    parser.add_argument("--no-peer", dest="peer", action="store_false", help="leave out Open WebUI")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        install_models(Path(folder) / "import.log")
    run(partial(main, options))
