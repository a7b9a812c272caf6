import asyncio
import logging
from urllib.parse import quote

from tests.fakes.people import PASSWORD, outcome

LAST_ADMIN = (409, "last_admin")


def sign_ups(company, **fields):
    bodies = [{"name": "A", "email": f"{n}@example.com", "password": PASSWORD} for n in range(8)]
    return asyncio.gather(*(company.ask("POST /users", body | fields) for body in bodies))


async def test_of_first_sign_ups_at_once_exactly_one_is_an_admin(company):
    assert await company.json("GET /users/setup") == {"empty": True}
    roles = sorted(answer.json["role"] for answer in await sign_ups(company, role="admin"))
    assert roles == ["admin"] + ["user"] * 7
    assert await company.json("GET /users/setup") == {"empty": False}


async def test_of_those_who_want_to_be_first_only_one_gets_an_account(company):
    outcomes = list(map(outcome, await sign_ups(company, onlyIfFirst=True)))
    assert (outcomes.count(201), outcomes.count((403, "sign_up_closed"))) == (1, 7)
    assert [user["role"] for user in await company.json("GET /admin/users")] == ["admin"]


async def test_an_older_database_has_no_admin_until_the_service_key_names_one(company):
    company.database.users.insert_one({"name": "Old", "email": "old@example.com"})
    user = await company.sign_up()
    assert [each["role"] for each in await company.json("GET /admin/users")] == ["user"] * 2
    await company.json("PATCH /users/me", {"role": "admin", "tokensPerDay": 9}, user=user["id"])
    assert await company.json("GET /users/me", user=user["id"]) == user
    for nobody in (user["id"], "0" * 24, "admin"):
        assert await company.refused("GET /admin/users", user=nobody) == (403, "forbidden")
    await company.change(user, role=" Admin ")
    assert len(await company.json("GET /admin/users", user=user["id"])) == 2


async def test_admins_cannot_leave_the_company_without_one(company):
    first, second = await company.sign_up(), await company.sign_up()
    await company.change(second, role="admin", disabled=True)
    path = f"/admin/users/{first['id']}"
    for change in ({"role": "user", "name": "Gone"}, {"disabled": True}):
        assert await company.refused(f"PATCH {path}", change, user=first["id"]) == LAST_ADMIN
    assert await company.refused(f"DELETE {path}", user=first["id"]) == LAST_ADMIN
    assert await company.json("GET /users/me", user=first["id"]) == first

    for _ in range(5):
        for each in (first, second):
            await company.change(each, role="admin", disabled=False)
        await asyncio.gather(
            company.ask(f"PATCH {path}", {"role": "user"}, user=second["id"]),
            company.ask(f"PATCH /admin/users/{second['id']}", {"role": "user"}, user=first["id"]),
        )
        assert "admin" in [user["role"] for user in await company.json("GET /admin/users")]


async def test_the_list_pages_and_searches_by_plain_text(company):
    names = ["Ada Lovelace", "Émile Zola", "a.b (c)", "Zoë", "Ada King"]
    users = [await company.sign_up(f"{n}+é@example.com", name) for n, name in enumerate(names)]
    assert await company.pages("/admin/users?limit=2") == [users[:2], users[2:4], users[4:]]
    for query, found in {
        "ada": [0, 4],
        " king  ADA ": [4],
        "émile": [1],
        "(C": [2],
        "3+É@": [3],
        ".*": [],
        "zola\0": [1],
    }.items():
        pages = await company.pages(f"/admin/users?limit=1&q={quote(query)}")
        assert [user for page in pages for user in page] == [users[n] for n in found]
    assert await company.json(f"GET /admin/users?email={quote(' 1+É@Example.com')}") == [users[1]]


async def test_what_clings_to_an_email_from_a_list_makes_no_account(company):
    for form in ("\ufeff{}", "{}\u200b", "<{}>", '"{}"', "{};", "{},", "mailto:{}", "Ada {}"):
        added = {"email": form.format("ada@example.com")}
        assert await company.refused("POST /admin/users", added) == (422, "invalid_request"), form
    for email in ("o'neil+ai@example.com", "zoë@bücher.example"):
        added = await company.json("POST /admin/users", {"email": f"\xa0{email.upper()}\r"})
        assert added["email"] == email


async def test_a_change_touches_only_what_it_names(company):
    user = await company.sign_up()
    assert (await company.change(user, tokensPerDay=0))["tokensPerDay"] == 0
    assert (await company.change(user, name="Bo"))["tokensPerDay"] == 0
    assert (await company.change(user, tokensPerDay=None))["tokensPerDay"] is None
    for field, value in [("role", "root"), ("tokensPerDay", -1), ("disabled", "yes"), ("sso", "")]:
        answer = await company.ask(f"PATCH /admin/users/{user['id']}", {field: value})
        assert field in answer.refusal(422)["error"]
    assert await company.refused("PATCH /admin/users/nobody", {}) == (404, "not_found")


async def test_a_reset_lets_in_a_user_who_has_guessed_too_often(company):
    user = await company.sign_up()
    for _ in range(10):
        await company.log_in(user["email"], "forgotten")
    assert (await company.log_in(user["email"])).status == 429
    await company.change(user, password="another horse")
    assert (await company.log_in(user["email"], "another horse")).status == 200


async def test_each_act_is_logged_with_its_actor_and_no_secret(company, caplog):
    caplog.set_level(logging.ERROR, "breeze")
    caplog.handler.setLevel(logging.INFO)
    admin = await company.sign_up()
    body = {"email": "bo@example.com", "password": PASSWORD}
    user = await company.json("POST /admin/users", body, headers={"X-Operator": "ops@gpu-a"})
    path, by = f"/admin/users/{user['id']}", {"user": admin["id"]}
    await company.json(f"PATCH {path}", {"disabled": False, "password": PASSWORD}, **by)
    key = await company.json(f"POST {path}/keys", {"name": "CI"}, **by)
    await company.json(f"DELETE {path}/keys/{key['id']}", **by)
    await company.json(f"DELETE {path}", **by)

    lines = [record for record in caplog.records if record.message == "administration"]
    assert [(line.act, line.actor) for line in lines] == [
        ("add user", "service key"),
        *((act, admin["id"]) for act in ("change user", "add key", "revoke key", "erase user")),
    ]
    assert {(line.user, line.email) for line in lines} == {(user["id"], user["email"])}
    assert lines[0].operator == "ops@gpu-a"
    assert lines[1].changes == {"disabled": False, "password": "(new)"}
    assert not any(secret in str(list(map(vars, lines))) for secret in (PASSWORD, key["key"]))
