"""Fills a database with 10,000 accounts and a year of their use, as the store counts it."""

import random
from collections import Counter, defaultdict
from datetime import date, timedelta

from pymongo.database import Database

from breeze.store.usage.counts import COLLECTION, KEY, NUMBERS

USERS = 10_000
YEAR = 2026
# Each day, these many of them use one of the models.
ACTIVE = 4_000
MODELS = ("phi4-mini:3.8b", "qwen3:8b", "qwen2.5:7b", "qwen3-vl:8b-instruct")


def seed(database: Database) -> None:
    """Does nothing if it has been done."""
    if database.seeded.find_one():
        return
    database.client.drop_database(database.name)
    accounts = ({"name": f"Person {n}", "email": f"person-{n}@example.com"} for n in range(USERS))
    users = list(map(str, database.users.insert_many(accounts).inserted_ids))
    rng, totals = random.Random(0), defaultdict(Counter)

    def insert(counts: dict[tuple[str, ...], dict[str, int]], writers: int) -> None:
        seen = {"writers": [{"id": rng.randbytes(8).hex(), "batch": 1} for _ in range(writers)]}
        database[COLLECTION].insert_many(
            dict(zip(KEY, key, strict=True)) | numbers | seen for key, numbers in counts.items()
        )

    for number in range(365):
        day, counts = str(date(YEAR, 1, 1) + timedelta(number)), {}
        for user in rng.sample(users, ACTIVE):
            model, calls = rng.choice(MODELS), rng.randint(1, 40)
            numbers = dict(zip(NUMBERS, (calls * 1500, calls * 300, calls), strict=True))
            counts["day", day, user, model] = numbers
            totals["month", day[:7], user, ""].update(numbers)
            totals["year", day[:4], user, ""].update(numbers)
            totals["all", day, "", model].update(numbers)
        insert(counts, 2)
    for kind, writers in (("month", 8), ("year", 50), ("all", 4)):
        insert({key: numbers for key, numbers in totals.items() if key[0] == kind}, writers)
    database.seeded.insert_one({})
