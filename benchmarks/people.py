"""What keys and quotas add to a turn, reports on 10,000 users, and a log-in beside a flood.

The first run fills `.cache/bench/people`, which takes about a minute and 500 MB.
"""

import argparse
import asyncio
import secrets
from statistics import median

from pymongo import MongoClient

from benchmarks import people_data
from benchmarks.client import Connection, Exchange, connect, request
from benchmarks.people_data import FIRST, LAST
from benchmarks.rig import (
    RESULTS,
    breeze_request,
    cpu_seconds,
    run,
    settle,
    start_breeze,
    start_model,
)
from benchmarks.table import heading, row
from benchmarks.tokens import order
from tests.fakes.client import eventually
from tests.fakes.mongod import Mongod
from tests.fakes.processes import Stack

PARTS = ("turns", "reports", "log-ins")
PASSWORD = "correct horse"
FLOOD = 300


def times_row(name: str, *milliseconds: float) -> None:
    row(name, *(f"{each:.2f}" for each in milliseconds))


async def send(connection: Connection, data: bytes) -> Exchange:
    if (exchange := await connection.send(data)).failed:
        raise RuntimeError(f"Status {exchange.status}: {exchange.body[-300:]!r}")
    return exchange


async def whole_ms(connection: Connection, data: bytes) -> float:
    exchange = await send(connection, data)
    return (exchange.ended - exchange.sent) * 1000


async def turns(connection: Connection, user: str, count: int) -> None:
    """The callers take turns. The first is checked against nothing."""
    quota = breeze_request(
        f"/admin/users/{user}", {"tokensPerDay": 10**12}, method="PATCH", user=""
    )
    await send(connection, quota)
    made = await send(connection, breeze_request("/users/me/keys", {"name": "Bench"}, user=user))
    body = {"message": order(1), "web_search": False, "genui": "off"}
    callers = {
        "the service key, with no user": breeze_request("/completion", body, user=""),
        "the service key, for an account with a quota": breeze_request(
            "/completion", body, user=user
        ),
        "a personal key with a quota": request(
            "POST", "/completion", {"X-API-Key": made.json()["key"]}, body
        ),
    }
    waits = {name: [] for name in callers}
    for _ in range(count):
        for name, data in callers.items():
            waits[name].append((await send(connection, data)).wait * 1000)
    heading("Caller", "First token, median ms", "Added ms")
    medians = {name: median(times) for name, times in waits.items()}
    for name, wait in medians.items():
        times_row(name, wait, wait - next(iter(medians.values())))


def by_user(first: str, last: str) -> str:
    return f"/admin/usage?from={first}&to={last}&by=user"


async def reports(connection: Connection, user: str) -> None:
    month, year = f"to={LAST}", f"from={FIRST}&to={LAST}"
    paths = {
        "users, a page of 100": "/admin/users",
        "users, a page of 1,000": "/admin/users?limit=1000",
        "users, a search that reads all": "/admin/users?q=person+9999",
        "usage, 1,000 rows of a month": f"/admin/usage?{month}",
        "usage, 1,000 rows of a year": f"/admin/usage?{year}",
        "usage by day, a year": f"/admin/usage?{year}&by=day&limit=2000",
        "usage by user, a month": f"/admin/usage?{month}&by=user",
        "usage by user, 30 days across two months": by_user("2026-05-16", "2026-06-14"),
        "usage by user, 30 days across two years": by_user("2025-12-16", "2026-01-14"),
        "usage by user, a year": f"/admin/usage?{year}&by=user",
        "usage by user, a year less a day at each end": by_user("2025-07-02", "2026-06-29"),
        "one user's usage, a year": f"/admin/usage?{year}&userId={user}",
    }
    heading("Request", "Median ms", "Slowest of 9")
    for name, path in paths.items():
        data = breeze_request(path, method="GET", user="")
        times = [await whole_ms(connection, data) for _ in range(10)][1:]
        times_row(name, median(times), max(times))


def log_in(email: str, password: str = PASSWORD, **fields: str) -> bytes:
    return breeze_request(
        "/users/verify", {"email": email, "password": password, **fields}, user=""
    )


async def log_ins(connection: Connection, port: int, emails: list[str], processes: list) -> None:
    """Each of the flood's log-ins has a connection of its own, and is given up after 2 s."""

    async def abandon(data: bytes) -> None:
        async with connect(port) as own, asyncio.timeout(2):
            await own.send(data)

    mine = log_in(emails[0], client="192.0.2.1")
    floods = {
        "nothing": [],
        "300 of one account": [log_in(emails[1])] * FLOOD,
        "300 of other accounts, from one client": [
            log_in(email, client="192.0.2.2") for email in emails[1 : FLOOD + 1]
        ],
        "300 of other accounts, with no client": list(map(log_in, emails[1 : FLOOD + 1])),
        "300 of invented emails": [log_in(f"{secrets.token_hex(6)}@x.org") for _ in range(FLOOD)],
    }
    heading(
        "A log-in beside",
        "While they wait, ms",
        "Once they are abandoned, ms",
        "Gateway CPU ms",
        "Store CPU ms",
    )
    for name, flood in floods.items():
        await settle(*processes)
        before = [cpu_seconds(each) for each in processes]
        flooding = asyncio.gather(*map(abandon, flood), return_exceptions=True)
        await asyncio.sleep(0.2)
        during = await whole_ms(connection, mine)
        await flooding
        after = await whole_ms(connection, mine)
        used = [
            (cpu_seconds(each) - was) * 1000 for each, was in zip(processes, before, strict=True)
        ]
        times_row(name, during, after, *used)


async def main(stack: Stack, options: argparse.Namespace) -> None:
    mongod = stack.enter_context(Mongod(RESULTS / "people", cache_gb=1))
    database = stack.enter_context(MongoClient(mongod.uri())).people
    await asyncio.to_thread(people_data.seed, database)
    store = await stack.store(mongod.uri(database.name), process=True)
    breeze = await start_breeze(stack, [await start_model(stack)], store_target=store.address)
    connection = await stack.enter_async_context(connect(breeze.port))

    async def indexed() -> bool:
        return not (await connection.send(breeze_request("/users/setup", method="GET"))).failed

    await eventually(indexed, 300)
    people = list(database.users.find(limit=FLOOD + 1))
    user = str(people[0]["_id"])
    await settle(store, *breeze.processes)
    if "turns" in options.parts:
        database.personalkeys.delete_many({})
        await turns(connection, user, options.turns)
    if "reports" in options.parts:
        await reports(connection, user)
    if "log-ins" in options.parts:
        change = breeze_request(
            f"/admin/users/{user}", {"password": PASSWORD}, method="PATCH", user=""
        )
        await send(connection, change)
        hashed = database.users.find_one(people[0]["_id"])["password"]
        database.users.update_many({}, {"$set": {"password": hashed}})
        emails = [person["email"] for person in people]
        await log_ins(connection, breeze.port, emails, [breeze.gateway, store])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--turns", type=int, default=1000, help="for each caller")
    run(lambda stack: main(stack, parser.parse_args()))
