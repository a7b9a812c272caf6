"""The routes of people answer as /openapi.json says."""

from breeze.common.people import today
from breeze.gateway import app
from tests.fakes.openapi import Checked
from tests.fakes.people import PASSWORD


async def test_each_answers_as_described(company):
    api = Checked(company.client, await company.json("GET /openapi.json"))
    ada = {"email": "ada@example.com", "password": PASSWORD, "client": "192.0.2.1"}
    await api("GET /users/setup")
    api.user = (await api("POST /users", ada | {"name": "Ada", "onlyIfFirst": True})).json["id"]
    await api("POST /users/verify", ada)
    for _ in range(2):
        await api("POST /users/external", {"issuer": "id", "subject": "1", "email": "b@o.org"})
    await api("PATCH /users/me", {"instructions": "Be brief."})
    await api("GET /users/me")

    api.ids["id"] = (await api("POST /users/me/sessions")).json["id"]
    await api("GET /users/me/sessions/{id}")
    await api("DELETE /users/me/sessions/{id}")
    api.ids["id"] = (await api("POST /users/me/keys", {"name": "CI"})).json["id"]
    await api("GET /users/me/keys")
    await api("DELETE /users/me/keys/{id}")

    numbers = {"promptTokens": 1, "completionTokens": 2, "requests": 3}
    count = {"kind": "day", "period": str(today()), "user": api.user, "model": "m"}
    company.database.usagecounts.insert_one(count | numbers)
    assert (await api("GET /users/me/usage", params={"from": str(today())})).json
    await api("GET /users/me/quota")
    for params in ({"userId": api.user}, {"format": "csv", "by": "user"}):
        await api("GET /admin/usage", params=params)

    api.ids["id"] = (await api("POST /admin/users", {"email": "cy@example.com"})).json["id"]
    assert "Link" in (await api("GET /admin/users", params={"limit": 1, "q": "@"})).headers
    for limit in (5, None):
        await api("PATCH /admin/users/{id}", {"tokensPerDay": limit})
    api.ids["keyId"] = (await api("POST /admin/users/{id}/keys", {"name": "CI"})).json["id"]
    await api("GET /admin/users/{id}/keys")
    await api("DELETE /admin/users/{id}/keys/{keyId}")
    await api("DELETE /admin/users/{id}")
    await api("DELETE /users/me")
    ours = [each for each in app.operations() if ".people." in each.handler.__module__]
    assert api.succeeded == {f"{each.method} {each.path}" for each in ours}
