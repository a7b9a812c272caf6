"""How long a file takes to be ready, and what it adds to a turn.

python -m benchmarks.files [sizes] [picking] [peer] [prepare]
"""

import asyncio
import io
import random
import statistics
import sys
import time
from collections.abc import Awaitable, Iterable
from typing import NamedTuple

import aiohttp

from benchmarks.open_webui import start_open_webui
from benchmarks.rig import cpu_seconds, run, settle
from benchmarks.table import heading, row
from tests.fakes.documents import pdf
from tests.fakes.files import Owner
from tests.fakes.mongod import Mongod
from tests.fakes.processes import Process, Stack
from tests.fakes.real import EMBEDDER, MODEL, MODELS, RealOllama, install_models

RUNS = 3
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


class Cost(NamedTuple):
    seconds: float
    cpu: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s | {self.cpu:.2f} s"

    def times(self, other: "Cost") -> str:
        return f"{self.seconds / other.seconds:.1f}x | {self.cpu / other.cpu:.1f}x"


def median(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


async def cost(work: Awaitable[object], processes: list[Process]) -> Cost:
    cpu, start = cpu_seconds(*processes), time.perf_counter()
    await work
    return Cost(time.perf_counter() - start, cpu_seconds(*processes) - cpu)


async def first_token(
    owner: Owner, processes: list[Process], message: str, **fields: object
) -> Cost:
    cpu, start = cpu_seconds(*processes), time.perf_counter()
    async with owner.turn(message, genui="off", **fields) as stream:
        await stream.until(lambda stream: stream.text)
        waited = Cost(time.perf_counter() - start, cpu_seconds(*processes) - cpu)
        await stream.finish()
    return waited


async def start(
    stack: Stack, mongod: Mongod, ollama: object, **settings: object
) -> tuple[Owner, list[Process]]:
    store = await stack.service("store", process=True, mongo_uri=mongod.uri())
    settings |= {"store_target": store.address, "process": True}
    replica = await stack.orchestrator(ollama, **settings)
    client = await stack.gateway(replica, store_target=store.address, process=True)
    account = {"name": "Ada", "email": "ada@example.com", "password": "correct horse"}
    owner = Owner(client, (await client.post("/users", account)).json["id"])
    return owner, [store, replica, client.service]


async def real_ollama(stack: Stack) -> RealOllama:
    await asyncio.to_thread(install_models, stack.folder / "import.log")
    ollama = RealOllama(MODELS, stack.folder / "ollama.log")
    stack.push_async_callback(ollama.stop)
    await ollama.start()
    return ollama


async def sizes(stack: Stack, mongod: Mongod) -> None:
    owner, breeze = await start(stack, mongod, await stack.ollama())
    row("100 pages, with no worker running", await cost(owner.upload("a.pdf", book(100)), breeze))
    for unit, name, make, size in (("pages", "a.pdf", book, 100), ("rows", "a.csv", table, 50_000)):
        await owner.upload(name, make(2))
        small, large = make(size), make(10 * size)
        pairs = [
            [await cost(owner.upload(name, data), breeze) for data in (small, large)]
            for _ in range(RUNS)
        ]
        tenth, whole = map(median, zip(*pairs, strict=True))
        row(f"{size:,} {unit}", tenth)
        row(f"{10 * size:,} {unit}", whole)
        row(f"Ten times the {unit}", whole.times(tenth))


async def picking(stack: Stack, mongod: Mongod) -> None:
    owner, breeze = await start(stack, mongod, await stack.ollama())
    questions, turns = prose(0, 31), []
    for pages in (0, 100, 1000):
        files = [await owner.upload("a.pdf", book(pages))] if pages else []
        await owner.new_conversation()
        await first_token(owner, [], "Hello", files=files)
        await settle(*breeze)
        # One turn is too short for the clock that counts CPU time.
        cpu = cpu_seconds(*breeze)
        wait = median([await first_token(owner, [], line) for line in questions]).seconds
        turns.append(Cost(wait, (cpu_seconds(*breeze) - cpu) / len(questions)))
        if pages:
            added = (ours - plain for ours, plain in zip(turns[-1], turns[0], strict=True))
            row(f"Added to a turn by {pages:,} pages", *(f"{s * 1000:.0f} ms" for s in added))


async def peer(stack: Stack, mongod: Mongod) -> None:
    """Open WebUI embeds a file before it can be asked about, unless retrieval is turned off."""
    ollama, books = await real_ollama(stack), [book(100, seed) for seed in range(RUNS)]
    owner, breeze = await start(stack, mongod, ollama, model_default=MODEL)
    webui = await start_open_webui(stack, ollama, RAG_EMBEDDING_MODEL=EMBEDDER)
    theirs = [webui.process, ollama]

    async def upload(content: bytes) -> None:
        form = aiohttp.FormData()
        form.add_field(
            "file", io.BytesIO(content), filename="a.pdf", content_type="application/pdf"
        )
        file = await webui.call("POST", "/api/v1/files/?process_in_background=false", data=form)
        status = await webui.call("GET", f"/api/v1/files/{file['id']}/process/status")
        assert status["status"] == "completed", status

    await upload(book(1))
    await owner.upload("a.pdf", book(1))
    await settle(*breeze, *theirs)
    ours = median([await cost(owner.upload("a.pdf", data), breeze) for data in books])
    row("100 pages in Breeze", ours)

    bypass = {"BYPASS_EMBEDDING_AND_RETRIEVAL": True}
    await webui.call("POST", "/api/v1/retrieval/config/update", json=bypass)
    bare = median([await cost(upload(data), theirs) for data in books])
    row("100 pages in Open WebUI, with retrieval turned off", bare)
    row("That over Breeze", bare.times(ours))

    await webui.call("POST", "/api/v1/retrieval/config/update", json=dict.fromkeys(bypass, False))
    usual = await cost(upload(books[0]), theirs)
    row("100 pages in Open WebUI, which embeds them with MiniLM", usual)
    row("That over Breeze", usual.times(ours))


async def prepare(stack: Stack, mongod: Mongod) -> None:
    ollama = await real_ollama(stack)
    owner, breeze = await start(stack, mongod, ollama, model_default=MODEL, max_reply_tokens=8)
    everything = [*breeze, ollama]

    async def ask(place: str, **fields: object) -> Cost:
        await settle(*everything)
        return await first_token(owner, everything, f"What is the {place} word?", **fields)

    await owner.new_conversation()
    await ask("longest")
    cold, prepared, warm = list[Cost](), list[Cost](), list[Cost]()
    for seed, first in enumerate([cold, *[prepared] * RUNS]):
        files = [await owner.upload(f"{seed}.txt", "\n".join(prose(seed, 25)))]
        await owner.new_conversation()
        if first is prepared:
            await settle(*everything)
            await owner.json("POST", "/prepare", {"files": files}, 202)
            await asyncio.sleep(1)
        first.append(await ask("first", files=files))
        warm.append(await ask("last"))
        assert "file_excerpted" not in str(await owner.messages()), "The file does not fit."
    row("First token on a file that fits, without `prepare`", median(cold))
    row("The same with `prepare`", median(prepared))
    row("First token of the next turn, which is warm", median(warm))
    row("Prepared over warm", median(prepared).times(median(warm)))


async def main(stack: Stack) -> None:
    mongod = stack.enter_context(Mongod(stack.folder / "mongod"))
    heading("Case", "Time", "CPU time")
    for case in (sizes, picking, peer, prepare):
        if case.__name__ in sys.argv or not sys.argv[1:]:
            (folder := stack.folder / case.__name__).mkdir()
            async with Stack(folder) as own:
                await case(own, mongod)


if __name__ == "__main__":
    run(main)
