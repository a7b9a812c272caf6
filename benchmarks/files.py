"""How long a file takes to be ready, and what it adds to a turn.

python -m benchmarks.files [sizes] [peer] [prepare]
"""

import asyncio
import io
import random
import statistics
import sys
import time
from collections.abc import Awaitable

import aiohttp

from benchmarks.open_webui import start_open_webui
from benchmarks.rig import run, settle
from tests.fakes.documents import pdf
from tests.fakes.files import Owner
from tests.fakes.mongod import Mongod
from tests.fakes.processes import Stack
from tests.fakes.real import EMBEDDER, MODEL, MODELS, RealOllama, install_models

SYLLABLES = [consonant + vowel for consonant in "bdklmnprst" for vowel in "aeiou"]


def prose(seed: int, lines: int) -> list[str]:
    """Lines of made-up words, of which a few are common and most are rare."""
    chance = random.Random(seed)

    def word() -> str:
        number = int(20_000 ** chance.random())
        return "".join(
            SYLLABLES[number // 50**place % 50] for place in range(1 + len(str(number)) // 2)
        )

    return [" ".join(word() for _ in range(13)) + "." for _ in range(lines)]


def book(pages: int, seed: int = 0) -> bytes:
    lines = prose(seed, 40 * pages)
    return pdf(*("\n".join(lines[at : at + 40]) for at in range(0, len(lines), 40)))


def table(rows: int) -> str:
    chance = random.Random(rows)
    return "order,date,region,units,revenue\n" + "".join(
        f"A{row},2024-{chance.randint(1, 12):02}-{chance.randint(1, 28):02},"
        f"{chance.choice(SYLLABLES)},{chance.randint(1, 99)},{chance.randint(1, 10**6) / 100}\n"
        for row in range(rows)
    )


async def seconds(work: Awaitable[object]) -> float:
    start = time.perf_counter()
    await work
    return time.perf_counter() - start


async def first_token(owner: Owner, message: str, **fields: object) -> float:
    start = time.perf_counter()
    async with owner.turn(message, genui="off", **fields) as stream:
        await stream.until(lambda stream: stream.text)
        waited = time.perf_counter() - start
        await stream.finish()
    return waited


async def start(stack: Stack, mongod: Mongod, ollama: object, **settings: object) -> Owner:
    store = await stack.service("store", process=True, mongo_uri=mongod.uri())
    settings |= {"store_target": store.address, "process": True}
    replica = await stack.orchestrator(ollama, **settings)
    client = await stack.gateway(replica, store_target=store.address, process=True)
    account = {"name": "Ada", "email": "ada@example.com", "password": "correct horse"}
    return Owner(client, (await client.post("/users", account)).json["id"])


def row(what: str, figure: str) -> None:
    print(f"| {what} | {figure} |", flush=True)


async def sizes(stack: Stack, mongod: Mongod) -> None:
    owner = await start(stack, mongod, await stack.ollama())
    row(
        "A PDF of 100 pages, no worker running",
        f"{await seconds(owner.upload('a.pdf', book(100))):.2f} s",
    )
    for unit, name, make, size in (("pages", "a.pdf", book, 100), ("rows", "a.csv", table, 50_000)):
        await owner.upload(name, make(2))
        small, large = make(size), make(10 * size)
        tenth = statistics.median([await seconds(owner.upload(name, small)) for _ in range(3)])
        whole = await seconds(owner.upload(name, large))
        row(f"{size:,} {unit}", f"{tenth:.2f} s")
        row(f"{10 * size:,} {unit}", f"{whole:.2f} s, {whole / tenth:.1f} times as long")

    file_id, waits = await owner.upload("a.pdf", book(1000)), []
    for files in ([], [file_id]):
        await owner.new_conversation()
        await first_token(owner, "Hello", files=files)
        questions = prose(0, 15)
        waits.append(statistics.median([await first_token(owner, line) for line in questions]))
    row("A turn on 1,000 pages, over one with no file", f"{(waits[1] - waits[0]) * 1000:+.0f} ms")


async def real(stack: Stack) -> RealOllama:
    await asyncio.to_thread(install_models, stack.folder / "import.log")
    ollama = RealOllama(MODELS, stack.folder / "ollama.log")
    await ollama.start()
    stack.push_async_callback(ollama.stop)
    return ollama


async def peer(stack: Stack, mongod: Mongod) -> None:
    """Open WebUI embeds a file before it can be asked about, unless retrieval is turned off."""
    ollama, data = await real(stack), book(100, seed=1)
    owner = await start(stack, mongod, ollama, model_default=MODEL)
    webui = await start_open_webui(stack, ollama, RAG_EMBEDDING_MODEL=EMBEDDER)

    async def upload(content: bytes) -> None:
        form = aiohttp.FormData()
        form.add_field(
            "file", io.BytesIO(content), filename="a.pdf", content_type="application/pdf"
        )
        file = await webui.call("POST", "/api/v1/files/?process_in_background=false", data=form)
        status = await webui.call("GET", f"/api/v1/files/{file['id']}/process/status")
        assert status["status"] == "completed", status

    await asyncio.gather(owner.upload("a.pdf", book(1)), upload(book(1)))
    row("100 pages in Breeze", f"{await seconds(owner.upload('a.pdf', data)):.2f} s")
    row("100 pages in Open WebUI, with MiniLM", f"{await seconds(upload(data)):.2f} s")
    bypass = {"BYPASS_EMBEDDING_AND_RETRIEVAL": True}
    await webui.call("POST", "/api/v1/retrieval/config/update", json=bypass)
    row("100 pages in Open WebUI, with no retrieval", f"{await seconds(upload(data)):.2f} s")


async def prepare(stack: Stack, mongod: Mongod) -> None:
    ollama = await real(stack)
    owner = await start(stack, mongod, ollama, model_default=MODEL, max_reply_tokens=8)
    await owner.new_conversation()
    await first_token(owner, "Hello")
    for seed, prepared in enumerate((False, True)):
        files = [await owner.upload(f"{seed}.txt", "\n".join(prose(seed, 25)))]
        await owner.new_conversation()
        if prepared:
            await owner.json("POST", "/prepare", {"files": files}, 202)
            await asyncio.sleep(1)
        await settle(ollama)
        waited = await first_token(owner, "What is the first word?", files=files)
        row(
            f"First question on a file that fits, {'with' if prepared else 'no'} `prepare`",
            f"{waited:.2f} s",
        )
    waits = []
    for place in ("second", "third", "last"):
        await settle(ollama)
        waits.append(await first_token(owner, f"What is the {place} word?"))
    row("A warm turn", f"{statistics.median(waits):.2f} s")


async def main(stack: Stack) -> None:
    mongod = stack.enter_context(Mongod(stack.folder / "mongod"))
    print("| Case | Time |\n|---|---|")
    for case in (sizes, peer, prepare):
        if case.__name__ in sys.argv or not sys.argv[1:]:
            (folder := stack.folder / case.__name__).mkdir()
            async with Stack(folder) as own:
                await case(own, mongod)


if __name__ == "__main__":
    run(main)
