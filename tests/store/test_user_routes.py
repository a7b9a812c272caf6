import asyncio
import secrets

import pytest
from bson import ObjectId

from tests.fakes.store import Account, add_user

PASSWORD = "correct horse"
pytestmark = pytest.mark.usefixtures("cheap_hashes")


async def sign_up(account, password=PASSWORD):
    body = {"name": "Ada", "email": f"{secrets.token_hex(4)}@example.com", "password": password}
    user = await account.json("POST", "/users", body, 201)
    account.user = user["id"]
    return user


def sign_in(account, email, password=PASSWORD):
    return account.client.post("/users/verify", {"email": email, "password": password})


async def test_an_email_is_one_account_however_it_is_typed(account):
    body = {"name": " Ada ", "email": " Ada.L@Example.COM\n", "password": PASSWORD}
    answers = await asyncio.gather(*(account.client.post("/users", body) for _ in range(3)))
    created, *refused = sorted(answers, key=lambda answer: answer.status)

    assert created.status == 201
    assert [answer.refusal(409)["code"] for answer in refused] == ["email_taken"] * 2
    assert created.json.keys() >= {"id", "name", "email", "isDemo", "createdAt", "updatedAt"}
    assert (created.json["name"], created.json["email"]) == ("Ada", "ada.l@example.com")
    assert (await sign_in(account, "ADA.L@example.com ")).json == created.json


async def test_a_refusal_names_the_field(account):
    good = {"name": "Ada", "email": "refused@example.com", "password": PASSWORD}
    for field, value in [
        ("name", " "),
        ("name", None),
        ("email", "no at sign"),
        ("email", "a\0@example.com"),
        ("email", {"$ne": ""}),
        ("password", "seven77"),
    ]:
        answer = await account.client.post("/users", good | {field: value})
        assert field in answer.refusal(422)["error"]


@pytest.mark.parametrize("password", ["пароль" * 6, "nul\0 inside", " spaces  "])
async def test_any_password_works(account, password):
    email = (await sign_up(account, password))["email"]
    assert (await sign_in(account, email, password)).status == 200
    assert (await sign_in(account, email, password[:3] + "different")).status == 401


async def test_guessing_is_throttled_per_account_and_reveals_no_email(account, database):
    victim, bystander = [(await sign_up(account))["email"] for _ in range(2)]
    refusals = []
    for email in (victim, "nobody@example.com"):
        answers = await asyncio.gather(*(sign_in(account, email, "guess") for _ in range(13)))
        assert sorted(answer.status for answer in answers) == [401] * 10 + [429] * 3
        refusals += [answer.text for answer in answers if answer.status == 401]
    assert len(set(refusals)) == 1

    (await sign_in(account, victim.upper())).refusal(429)
    for _ in range(11):
        assert (await sign_in(account, bystander)).status == 200
    database.loginguesses.update_many({}, [{"$set": {"expiresAt": {"$toDate": 0.0}}}])
    assert (await sign_in(account, victim)).status == 200


async def test_the_profile_and_the_password_change(account):
    taken = (await sign_up(account))["email"]
    email = (await sign_up(account))["email"]
    (await account.request("PATCH", "/users/me", {"email": taken})).refusal(409)
    change = {"name": "Grace", "password": "another horse", "currentPassword": "wrong"}
    (await account.request("PATCH", "/users/me", change)).refusal(401)
    assert (await account.json("GET", "/users/me"))["name"] == "Ada"

    changed = await account.json("PATCH", "/users/me", change | {"currentPassword": PASSWORD})
    assert changed["name"] == "Grace"
    assert (await sign_in(account, email)).status == 401
    assert (await sign_in(account, email, "another horse")).json == changed


async def test_the_export_holds_everything_and_erasing_leaves_nothing(account, database):
    other = Account(account.client, add_user(database))
    await other.new_conversation()
    await other.append("theirs")
    user = await sign_up(account)
    assert await account.json("GET", "/users/me/export") == {
        "user": user,
        "files": [],
        "conversations": [],
    }
    await account.new_conversation(title="Empty")
    await account.new_conversation(title="Hidden")
    messages = [await account.append(letter * 600_000) for letter in "ab"]
    hidden = await account.json("PATCH", "", {"isDeleted": True})

    exported = (await account.json("GET", "/users/me/export"))["conversations"]
    assert exported[0] == hidden | {"messages": messages}
    assert (exported[1]["title"], exported[1]["messages"]) == ("Empty", [])

    await account.json("DELETE", "/users/me", status=204)
    for method, path in [
        ("GET", "/users/me"),
        ("GET", "/users/me/export"),
        ("POST", "/conversations"),
    ]:
        (await account.request(method, path)).refusal(404)
    assert not database.conversations.find_one({"user": ObjectId(user["id"])})
    assert not database.chatmessages.find_one({"conversationId": ObjectId(hidden["id"])})
    assert await other.contents() == ["theirs"]
