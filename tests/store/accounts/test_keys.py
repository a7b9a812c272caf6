from functools import partial

from tests.fakes.client import eventually
from tests.fakes.people import comes_to, outcome, with_key

UNKNOWN = (401, "invalid_api_key")


async def test_a_key_is_shown_once_and_acts_as_its_owner(company):
    other, user = await company.sign_up(), await company.sign_up()
    key = await company.new_key(user, " Editor ")
    assert key["key"].startswith(key["prefix"])
    assert (key["name"], key["lastUsedAt"]) == ("Editor", None)
    assert await company.json("GET /users/me/keys", user=user["id"]) == [
        {name: value for name, value in key.items() if name != "key"}
    ]
    assert key["key"] not in company.stored()

    bearer = {"X-API-Key": None, "Authorization": f"bearer  {key['key']} "}
    for headers in (with_key(key)["headers"], bearer):
        assert await company.json("GET /users/me", user=other["id"], headers=headers) == user
    assert (await company.json("GET /users/me/keys", **with_key(key)))[0]["lastUsedAt"]
    company.database.personalkeys.update_one({}, {"$unset": {"lastUsedAt": ""}})
    await company.json("GET /users/me", **with_key(key))
    await eventually(lambda: "lastUsedAt" in company.database.personalkeys.find_one())


async def test_revoking_disabling_and_erasing_reach_every_gateway(company):
    user, elsewhere = await company.sign_up(), await company.gateway()
    keys = [await company.new_key(user) for _ in range(2)]
    revoked, kept = (partial(elsewhere.get, "/conversations", **with_key(key)) for key in keys)
    assert [(await ask()).status for ask in (revoked, kept)] == [200, 200]

    await company.json(f"DELETE /users/me/keys/{keys[0]['id']}", user=user["id"])
    await comes_to(UNKNOWN, revoked)
    await company.change(user, disabled=True)
    await comes_to((403, "account_disabled"), kept)
    await company.change(user, disabled=False)
    await comes_to(200, kept)
    await company.json("DELETE /users/me", user=user["id"])
    await comes_to(UNKNOWN, kept)


async def test_without_the_store_only_keys_that_were_in_use_and_the_service_key_work(
    company, ollama
):
    user, client = await company.sign_up(), await company.replica(ollama)
    known, unknown = [await company.new_key(user) for _ in range(2)]
    assert (await client.chat(**with_key(known))).done
    await company.store.stop()

    refused = await client.post("/completion", {"message": "Hi"}, **with_key(unknown))
    assert outcome(refused) == (503, "store_unavailable")
    for caller in ({}, {"user": user["id"]}, {"user": "0" * 24}, with_key(known)):
        assert (await client.chat(**caller)).done
    await company.store.start()
    await comes_to(200, partial(client.get, "/users/me", **with_key(unknown)))


async def test_a_key_that_is_nobodys_is_refused(company):
    key = (await company.new_key(await company.sign_up()))["key"]
    for wrong in (
        "bz_",
        key[:-1],
        key + "0",
        "bz_ключ",
        company.database.personalkeys.find_one()["_id"],
    ):
        assert await company.refused("GET /users/me", **with_key({"key": wrong})) == UNKNOWN


async def test_keys_have_a_name_and_a_limit(company, monkeypatch):
    monkeypatch.setattr("breeze.store.accounts.keys.MOST_KEYS", 1)
    user = await company.sign_up()
    ask = partial(company.refused, "POST /users/me/keys", user=user["id"])
    assert await ask({"name": " "}) == (422, "invalid_request")
    assert [await ask({"name": "One"}) for _ in range(2)] == [201, (409, "too_many_keys")]
