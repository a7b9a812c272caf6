"""The store at 200,000 and 2,000,000 messages, and what storing a turn adds to its first token.

The first run fills `.cache/bench/mongodb`, which takes a few minutes and 1 GB. For a quick run,
give `--sizes 130000 200000`.
"""

import argparse
import asyncio
import random
import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from functools import partial
from statistics import median

from bson import ObjectId
from pymongo import MongoClient
from pymongo.database import Database

from benchmarks import store_data
from benchmarks.client import Connection, Exchange, connect
from benchmarks.rig import (
    RESULTS,
    Report,
    breeze_request,
    percentile,
    run,
    start_breeze,
    start_model,
)
from benchmarks.store_data import COMMON_WORD, RARE_WORD
from benchmarks.tokens import order
from tests.fakes.client import eventually
from tests.fakes.mongod import Mongod
from tests.fakes.processes import Stack

SIZES = (200_000, 2_000_000)
USERS = 40
PARTS = ("reads", "turns")


async def send(connection: Connection, data: bytes) -> Exchange:
    exchange = await connection.send(data)
    if exchange.status >= 300 or b'"type":"error"' in b"".join(exchange.pieces[-1:]):
        raise RuntimeError(f"Status {exchange.status}: {exchange.body[-300:]!r}")
    return exchange


def read_requests(database: Database, user: ObjectId) -> dict[str, bytes]:
    conversation = database.conversations.find_one({"user": user})["_id"]
    paths = {
        "search_rare": f"/conversations/search?q={RARE_WORD.lower()}",
        "search_common": f"/conversations/search?q={COMMON_WORD}",
        "list": "/conversations",
        "read": f"/conversations/{conversation}/messages",
    }
    return {name: breeze_request(p, method="GET", user=str(user)) for name, p in paths.items()}


def scan_ms(database: Database, word: str) -> float:
    """MongoDB alone, matching every user's messages and returning only a count."""
    times = []
    for _ in range(3):
        started = time.monotonic()
        database.chatmessages.count_documents({"content": {"$regex": word, "$options": "i"}})
        times.append((time.monotonic() - started) * 1000)
    return median(times)


async def reads(
    stack: Stack, mongod: Mongod, client: MongoClient, report: Report, sizes: list[int]
) -> None:
    """Through the gateway. The sizes take turns, after a round that warms MongoDB's cache."""
    sides = []
    for size in sizes:
        database = client[f"messages_{size}"]
        store = await stack.store(mongod.uri(database.name), process=True)
        gateway = await stack.gateway(process=True, store_target=store.address)
        heavy, *ordinary = (user["_id"] for user in database.users.find(sort=[("_id", 1)]))

        async def answers(gateway=gateway, user=heavy) -> bool:
            return (await gateway.get("/users/me", user=str(user))).status == 200

        await eventually(answers, 600)
        chosen = [("ordinary", user) for user in random.Random(0).sample(ordinary, USERS)]
        requests = [
            (kind, name, data)
            for kind, user in chosen + [("heavy", heavy)] * 3
            for name, data in read_requests(database, user).items()
        ]
        connection = await stack.enter_async_context(connect(gateway.service.port))
        sides.append([(size, connection, *request) for request in requests])
    times = defaultdict(list)
    for round_ in range(4):
        for pair in zip(*sides, strict=True):
            for size, connection, kind, name, data in pair:
                exchange = await send(connection, data)
                times[kind, name, size, round_ == 0].append((exchange.ended - exchange.sent) * 1000)
    for kind, name in dict.fromkeys(key[:2] for key in times):
        small, large = (median(times[kind, name, size, False]) for size in sizes)
        cold = median(times[kind, name, sizes[1], True])
        row = {
            "ms_small": small,
            "ms_large": large,
            "ratio": large / small,
            "first_round_ms_large": cold,
        }
        report.add(part="reads", user=kind, call=name, **row)
    for name, word in (("search_rare", RARE_WORD), ("search_common", COMMON_WORD)):
        scan = await asyncio.to_thread(scan_ms, client[f"messages_{sizes[0]}"], word)
        ours = median(times["ordinary", name, sizes[0], False])
        report.add(part="scan", call=name, scan_ms_small=scan, times_faster=scan / ours)


def fill(database: Database, conversation: str, texts: list[str]) -> None:
    start = datetime.now(UTC) - timedelta(days=1)
    for number, text in enumerate(texts):
        moment = start + timedelta(seconds=number)
        database.chatmessages.insert_one(
            store_data.message(ObjectId(conversation), number, text, moment)
        )


async def turns(
    stack: Stack, mongod: Mongod, database: Database, report: Report, window: int, count: int
) -> None:
    """Stored turns alternate with `/completion`, which is sent the end of the same conversation.

    That is once its last 20 messages, and once enough to fill the window, as a stored turn does.
    """
    store = await stack.store(mongod.uri(database.name), process=True)
    model = await start_model(stack, "--window", window)
    breeze = await start_breeze(stack, [model], store_target=store.address)
    connection = await stack.enter_async_context(connect(breeze.port))
    body = {"name": "Ada", "email": f"{ObjectId()}@example.com", "password": "correct horse"}
    user = (await send(connection, breeze_request("/users", body))).json()["id"]
    ask = {"message": order(1), "web_search": False, "genui": "off"}
    for length in (20, 5_000):
        texts = store_data.texts(random.Random(length), length)
        created = await send(
            connection, breeze_request("/conversations", {"title": "Notes"}, user=user)
        )
        conversation = created.json()["id"]
        await asyncio.to_thread(fill, database, conversation, texts)
        history = [
            {"role": ("user", "assistant")[n % 2], "content": text}
            for n, text in enumerate(texts[-(window // 200) * 2 :])
        ]
        requests = {
            "short": breeze_request("/completion", {**ask, "history": history[-20:]}, user=user),
            "completion": breeze_request("/completion", {**ask, "history": history}, user=user),
            "stored": breeze_request(f"/conversations/{conversation}/turns", ask, user=user),
        }
        waits = defaultdict(list)
        for _ in range(count):
            for name, data in requests.items():
                waits[name].append((await send(connection, data)).wait * 1000)
                await asyncio.sleep(0.02)
        plain, stored = median(waits["completion"]), median(waits["stored"])
        report.add(
            part="turns",
            window=window,
            messages=length,
            completion_ms=plain,
            stored_ms=stored,
            added_ms=stored - plain,
            added_to_short_ms=stored - median(waits["short"]),
            stored_p95_ms=percentile(waits["stored"], 0.95),
            first_stored_ms=waits["stored"][0],
        )
    await send(connection, breeze_request("/users/me", method="DELETE", user=user))


async def main(options: argparse.Namespace, outer: Stack) -> None:
    report = Report("store" if options.parts == list(PARTS) else "store-partial")
    mongod = outer.enter_context(Mongod(RESULTS / "mongodb", cache_gb=2))
    client = outer.enter_context(MongoClient(mongod.uri(), journal=True))
    for size in options.sizes:
        await asyncio.to_thread(store_data.seed, client[f"messages_{size}"], size)
    if "reads" in options.parts:
        async with Stack(outer.folder) as stack:
            await reads(stack, mongod, client, report, options.sizes)
    if "turns" in options.parts:
        for window in options.windows:
            async with Stack(outer.folder) as stack:
                database = client[f"messages_{options.sizes[1]}"]
                await turns(stack, mongod, database, report, window, options.turns)
    # Spares the next run a replay of the journal.
    client.admin.command("fsync")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=list(PARTS))
    parser.add_argument("--sizes", nargs=2, type=int, default=SIZES)
    parser.add_argument("--windows", nargs="+", type=int, default=[4096, 32768])
    parser.add_argument("--turns", type=int, default=100)
    run(partial(main, parser.parse_args()))
