"""Fills a database with 10,000 accounts and a year of their use, as the store counts it."""

import random
from collections import Counter, defaultdict
from datetime import date, timedelta
from pathlib import Path

from pymongo.database import Database

from breeze.store.usage import calendars
from breeze.store.usage.counts import COLLECTION, KEY, NUMBERS

USERS = 10_000
# The year of use lies in two calendar years, as it does on all days but one.
FIRST, LAST = date(2025, 7, 1), date(2026, 6, 30)
# Each day, these many of them use one of the models.
ACTIVE = 4_000
MODELS = ("phi4-mini:3.8b", "qwen3:8b", "qwen2.5:7b", "qwen3-vl:8b-instruct")


def seed(database: Database) -> None:
    """Does nothing if this same code has done it."""
    code = {"code": [Path(file).read_text() for file in (__file__, calendars.__file__)]}
    if database.seeded.find_one(code):
        return
    database.client.drop_database(database.name)
    accounts = ({"name": f"Person {n}", "email": f"person-{n}@example.com"} for n in range(USERS))
    users = list(map(str, database.users.insert_many(accounts).inserted_ids))
    rng, totals, uses = random.Random(0), defaultdict(Counter), defaultdict(list)

    def insert(counts: dict[tuple[str, ...], dict], writers: int) -> None:
        seen = {"writers": [{"id": rng.randbytes(8).hex(), "batch": 1} for _ in range(writers)]}
        database[COLLECTION].insert_many(
            dict(zip(KEY, key, strict=True)) | numbers | seen for key, numbers in counts.items()
        )

    for number in range((LAST - FIRST).days + 1):
        day, counts = FIRST + timedelta(number), {}
        for user in rng.sample(users, ACTIVE):
            model, calls = rng.choice(MODELS), rng.randint(1, 40)
            numbers = dict(zip(NUMBERS, (calls * 1500, calls * 300, calls), strict=True))
            counts["day", str(day), user, model] = numbers
            totals["all", str(day), "", model].update(numbers)
            uses["user", "", user, ""].append((day, numbers))
        insert(counts, 2)
    insert(totals, 4)
    insert({key: calendars.lists(its) for key, its in uses.items()}, 50)
    database.seeded.insert_one(code)
