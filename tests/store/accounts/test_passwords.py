import asyncio
import threading

import bcrypt
import pytest
from prometheus_client import REGISTRY

from breeze.common.fairness import Shares
from breeze.store.accounts import passwords
from tests.fakes.client import eventually
from tests.fakes.people import PASSWORD, outcome


async def test_a_new_password_past_72_bytes_is_refused_and_an_old_one_works(company):
    user, long = await company.sign_up(password="x" * 72), "пароль" * 7
    for route, body in {
        "POST /users": {"name": "Bo", "email": "bo@example.com"},
        "PATCH /users/me": {},
        "POST /admin/users": {"email": "bo@example.com"},
        f"PATCH /admin/users/{user['id']}": {},
    }.items():
        answer = await company.ask(route, body | {"password": long}, user=user["id"])
        assert "72 bytes" in answer.refusal(422)["error"]

    cut = bcrypt.hashpw(long.encode()[:72], bcrypt.gensalt(4)).decode()
    company.database.users.update_one({}, {"$set": {"password": cut}})
    assert (await company.log_in(user["email"], long)).status == 200


async def test_sixteen_correct_log_ins_at_once_all_succeed(company):
    email = (await company.sign_up())["email"]
    answers = await asyncio.gather(*(company.log_in(email) for _ in range(16)))
    assert [answer.status for answer in answers] == [200] * 16


@pytest.fixture
def checks(monkeypatch):
    """The passwords that reach a thread. One that begins with `slow` waits there for `go`."""

    class Checks(list):
        go = threading.Event()

    seen, matches = Checks(), passwords._matches

    def check(password, hashed):
        seen.append(password)
        if password.startswith("slow"):
            assert seen.go.wait(60)
        return matches(password, hashed)

    monkeypatch.setattr(passwords, "_matches", check)
    yield seen
    seen.go.set()


@pytest.mark.parametrize("flood", ["one email", "one client", "invented emails"])
async def test_a_flood_holds_up_nobody_else_and_ends_with_its_callers(company, checks, flood):
    bystander = await company.sign_up()
    hashed = company.database.users.find_one()["password"]
    known = [f"{n}@example.com" for n in range(60)]
    company.database.users.insert_many({"email": email, "password": hashed} for email in known)
    emails, fields = {
        "one email": (known[:1] * 60, {}),
        "one client": (known, {"client": "192.0.2.1"}),
        "invented emails": ([known[0], *(f"no{email}" for email in known)], {}),
    }[flood]
    asking = [asyncio.create_task(company.log_in(email, "slow", **fields)) for email in emails]
    await eventually(lambda: checks)

    assert (await company.log_in(bystander["email"], client="192.0.2.2")).status == 200
    before = calls_ended()
    waiting = [task for task in asking if task.cancel()]
    await asyncio.wait(waiting)
    if flood != "invented emails":
        # All but the one whose thread runs.
        await eventually(lambda: calls_ended() >= before + len(waiting) - 1)
    checks.go.set()
    assert (await company.log_in(known[0], **fields)).status == 200
    assert checks == ["slow", PASSWORD, PASSWORD]


async def test_a_log_in_does_not_wait_out_a_burst_of_many_emails(company, checks, monkeypatch):
    bystander = await company.sign_up()
    hashed = company.database.users.find_one()["password"]
    emails = [f"{n}@example.com" for n in range(20)]
    company.database.users.insert_many({"email": email, "password": hashed} for email in emails)
    claim, arrived = Shares.claim, set()
    monkeypatch.setattr(Shares, "claim", lambda *given: arrived.add(given[1]) or claim(*given))
    asking = [asyncio.create_task(company.log_in(email, "slow")) for email in emails]
    await eventually(lambda: arrived >= {*emails} and len(checks) == 2)
    asking.append(asyncio.create_task(company.log_in(bystander["email"])))
    await eventually(lambda: bystander["email"] in arrived)
    checks.go.set()
    assert (await asyncio.gather(*asking))[-1].status == 200
    assert checks.index(PASSWORD) < 10


def calls_ended():
    return REGISTRY.get_sample_value("breeze_request_seconds_count", {"method": "VerifyUser"})


async def test_a_log_in_does_not_outlive_a_change_of_the_password(company, checks):
    user = await company.sign_up(password="slow and old")
    logging_in = asyncio.create_task(company.log_in(user["email"], "slow and old"))
    await eventually(lambda: checks)
    await company.change(user, password="quick and new")
    checks.go.set()
    assert outcome(await logging_in) == (401, "invalid_credentials")
