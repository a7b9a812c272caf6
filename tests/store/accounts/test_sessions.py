from datetime import timedelta

import pytest

from breeze.store.documents import now

ENDED = (401, "session_ended")


async def test_logging_out_ends_that_session_only(company):
    user = await company.sign_up()
    first, second = [await company.new_session(user) for _ in range(2)]
    assert await company.json(first, user=user["id"]) == user
    assert first.rpartition("/")[2] not in company.stored()
    for _ in range(2):
        await company.json(first.replace("GET", "DELETE"), user=user["id"])
    assert await company.refused(first, user=user["id"]) == ENDED
    assert await company.json(second, user=user["id"].upper()) == user


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("PATCH /users/me", {"password": "another horse"}),
        ("PATCH /admin/users/{id}", {"password": "correct horse"}),
        ("DELETE /users/me", None),
        ("DELETE /admin/users/{id}", None),
    ],
)
async def test_a_new_password_or_erasure_ends_all_of_a_users_sessions(company, route, body):
    admin, user = await company.sign_up(), await company.sign_up()
    theirs, session = await company.new_session(admin), await company.new_session(user)
    await company.json("PATCH /users/me", {"name": "Bo", "email": "b@o.org"}, user=user["id"])
    await company.json(session, user=user["id"])

    await company.json(route.format(**user), body, user=(admin if "admin" in route else user)["id"])
    assert await company.refused(session, user=user["id"]) == ENDED
    await company.json(theirs, user=admin["id"])


async def test_a_session_lasts_while_it_is_used(company):
    user, sessions = await company.sign_up(), company.database.usersessions
    session = await company.new_session(user)
    sessions.update_one({}, {"$set": {"expiresAt": now() + timedelta(hours=1)}})
    await company.json(session, user=user["id"])
    assert sessions.find_one()["expiresAt"] > now() + timedelta(days=89)
    sessions.update_one({}, {"$set": {"expiresAt": now()}})
    assert await company.refused(session, user=user["id"]) == ENDED
