import asyncio
import csv
import io
import random
from collections import Counter, defaultdict
from datetime import date, timedelta

import grpc
import pytest

from breeze.common.people import today
from breeze.v1.people_pb2 import RecordUsageRequest, UsageRow
from breeze.v1.people_pb2_grpc import AccessServiceStub
from tests.fakes.rpc import METADATA

NUMBERS = ("promptTokens", "completionTokens", "requests")


def row(day, user, model="m", prompt=10, completion=5):
    numbers = {"prompt_tokens": prompt, "completion_tokens": completion, "requests": 1}
    return UsageRow(date=str(day), user_id=user, model=model, **numbers)


@pytest.fixture
async def record(company):
    async with grpc.aio.insecure_channel(company.store.address) as channel:

        async def record(rows, writer="w", sequence=1):
            batch = RecordUsageRequest(writer=writer, sequence=sequence, rows=rows)
            await AccessServiceStub(channel).RecordUsage(batch, metadata=METADATA, timeout=60)

        yield record


async def test_a_batch_counts_once_however_often_and_late_it_comes(company, record):
    rows = [row(today(), "$ada", "a"), row(today(), "$ada", "b")]
    for sequence in (1, 2, 1):
        await asyncio.gather(*(record(rows, writer, sequence) for writer in ["$w", "x", "y"] * 3))
    for by in ("", "day", "user"):
        report = await company.json(f"GET /admin/usage?by={by}")
        assert [sum(each[name] for each in report) for name in NUMBERS] == [120, 60, 12]


async def test_every_report_of_any_range_sums_exactly_its_days(company, record):
    chance = random.Random(16)
    users = ["", "service", (await company.sign_up())["id"]]
    days = [today() - timedelta(chance.randrange(800)) for _ in range(40)] + [today()]
    edges = [date(today().year - 1, 1, 1), date(today().year - 1, 12, 31), today().replace(day=1)]
    rows = [
        row(day, chance.choice(users), chance.choice("ab"), *chance.sample(range(2**33), 2))
        for day in (days + edges) * 3
    ]
    await record(rows)

    for first, last in [edges[:2], (date.min, date.max), (edges[2], today())] + [
        sorted(chance.sample(days + edges, 2)) for _ in range(5)
    ]:
        for by, keys in {"": "date userId model", "day": "date model", "user": "userId"}.items():
            only, expected = chance.choice([None, None, "service"]), Counter()
            for each in rows:
                if str(first) <= each.date <= str(last) and only in (None, each.user_id):
                    named = {"date": each.date, "userId": each.user_id, "model": each.model}
                    tokens = each.prompt_tokens + each.completion_tokens
                    expected[tuple(named[key] for key in keys.split())] += tokens
            query = f"from={first}&to={last}&by={by}&userId={only or ''}"
            pages = await company.pages(f"/admin/usage?{query}&limit={2 if by == 'user' else 25}")
            got = [
                (tuple(each[key] for key in keys.split()), sum(each[name] for name in NUMBERS[:2]))
                for page in pages
                for each in page
            ]
            assert got == (expected.most_common() if by == "user" else sorted(expected.items()))


async def test_totals_by_user_are_exact_with_batches_repeated_and_out_of_order(company, record):
    chance = random.Random(17)
    days = [date(2023, 11, 1) + timedelta(number) for number in range(830)]
    edges = [day for day in days if day.day == 1 or (day + timedelta(1)).day == 1]
    rows = [row(day, "daily", "m", *chance.sample(range(2**31), 2)) for day in days]
    rows += [row(chance.choice(days + edges * 9), f"rare-{number % 9}") for number in range(90)]
    rows += [row(day, "failed", prompt=0, completion=0) for day in edges[::5]]
    chance.shuffle(rows)
    for batch in (0, 0, 1, 2, 1, 3, 3):
        await record(rows[batch::4], sequence=batch + 1)

    for _ in range(200):
        one = chance.choice(chance.choice([days, edges]))
        near = one + timedelta(chance.randint(-40, 40))
        first, last = sorted([one, chance.choice([one, near, *map(chance.choice, (days, edges))])])
        expected = defaultdict(Counter)
        for each in rows:
            if str(first) <= each.date <= str(last):
                numbers = each.prompt_tokens, each.completion_tokens, each.requests
                expected[each.user_id].update(dict(zip(NUMBERS, numbers, strict=True)))
        report = await company.json(f"GET /admin/usage?from={first}&to={last}&by=user")
        got = {each["userId"]: {name: each[name] for name in NUMBERS} for each in report}
        assert got == expected, (first, last)


async def test_a_user_sees_their_own_rows_of_this_month(company, record):
    other, user = await company.sign_up(), await company.sign_up()
    earlier = today().replace(day=1) - timedelta(1)
    await record(
        [row(today(), user["id"].upper()), row(earlier, user["id"]), row(today(), other["id"])]
    )
    assert await company.json(f"GET /users/me/usage?userId={other['id']}", user=user["id"]) == [
        {
            "date": str(today()),
            "model": "m",
            "promptTokens": 10,
            "completionTokens": 5,
            "requests": 1,
        }
    ]
    pages = await company.pages(f"/users/me/usage?from={earlier}&limit=1", user=user["id"])
    assert [page[0]["date"] for page in pages] == [str(earlier), str(today())]


async def test_erasure_keeps_the_totals_and_nothing_that_names_the_user(company, record):
    user = await company.sign_up()
    await company.new_key(user)
    await company.new_session(user)
    await record([row(today(), user["id"])])
    assert (await company.json("GET /admin/usage"))[0]["email"] == user["email"]
    await company.json(f"DELETE /admin/users/{user['id']}")

    (left,) = await company.json("GET /admin/usage?by=user")
    assert (left["userId"][:7], left["email"], left["promptTokens"]) == ("erased-", "", 10)
    assert user["id"] not in company.stored()
    assert user["email"] not in company.stored()


async def test_csv_holds_the_whole_range_and_its_cells_stay_text(company, record):
    names = ["=1+1", "+1", "-1", "@SUM(1)", 'a,"b"\nc', "名前"]
    await record([row(today(), name, f"\t{name}") for name in names])
    answer = await company.ask("GET /admin/usage?format=CSV&limit=2")
    assert answer.headers["Content-Type"].startswith("text/csv")
    found = list(csv.DictReader(io.StringIO(answer.text, newline="")))
    assert {each["userId"] for each in found} == {*(f"'{name}" for name in names[:4]), *names[4:]}
    assert found[0] == {
        "date": str(today()),
        "userId": "'+1",
        "email": "",
        "model": "'\t+1",
        **dict(zip(NUMBERS, ("10", "5", "1"), strict=True)),
    }
    empty = await company.ask(
        "GET /admin/usage?by=day&to=2001-01-01", headers={"Accept": "text/csv"}
    )
    assert empty.text == "date,model,promptTokens,completionTokens,requests\r\n"


async def test_a_refusal_names_the_parameter(company):
    for query in (
        "from=yesterday",
        "to=2027-02-30",
        "from=9999-01-01",
        "by=x",
        "cursor=é",
        "format=x",
    ):
        for more in ("", "format=csv&", "by=user&"):
            answer = await company.ask(f"GET /admin/usage?{more}{query}")
            assert query.partition("=")[0] in answer.refusal(422)["error"]
