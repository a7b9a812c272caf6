"""Every route against every kind of caller. A new route needs a row in TABLE."""

import re
import secrets

from breeze.gateway import app
from tests.fakes.people import PASSWORD

OK = "ok"
NO_KEY = (401, "invalid_api_key")
ENDED = (401, "session_ended")
FORBIDDEN = (403, "forbidden")
DISABLED = (403, "account_disabled")
NOT_FOUND = (404, "not_found")
NO_USER = (422, "missing_user")

CALLERS = ("service key", "user", "another user", "admin", "user's key", "admin's key")
# What each of those gets. The admin's key comes with the user's id in X-User-Id.
RULES = {
    "open": (OK, OK, OK, OK, OK, OK),
    "any key": (OK, OK, OK, OK, OK, OK),
    "own": (NO_USER, OK, OK, OK, OK, OK),
    "owned": (NO_USER, OK, NOT_FOUND, NOT_FOUND, OK, NOT_FOUND),
    "service": (OK, OK, OK, OK, FORBIDDEN, FORBIDDEN),
    "account": (NO_USER, OK, OK, OK, FORBIDDEN, FORBIDDEN),
    "key": (NO_USER, OK, NOT_FOUND, NOT_FOUND, FORBIDDEN, FORBIDDEN),
    "session": (NO_USER, OK, ENDED, ENDED, FORBIDDEN, FORBIDDEN),
    "admin": (OK, FORBIDDEN, FORBIDDEN, OK, FORBIDDEN, FORBIDDEN),
}
# On every route but the open ones.
OUTSIDERS = {"none": NO_KEY, "wrong key": NO_KEY, "disabled": DISABLED, "disabled's key": DISABLED}

TABLE = {
    "GET /": "open",
    "GET /health": "open",
    "GET /ready": "open",
    "GET /openapi.json": "open",
    "GET /widgets/schema.json": "open",
    "GET /metrics": "service",
    "GET /models": "any key",
    "POST /completion": "any key",
    "POST /summarize": "any key",
    "GET /v1/models": "any key",
    "GET /v1/models/{model}": "any key",
    "POST /v1/chat/completions": "any key",
    "POST /v1/embeddings": "any key",
    "GET /conversations": "own",
    "POST /conversations": "own",
    "GET /conversations/search?q={secret}": "own",
    "GET /conversations/{conversation}": "owned",
    "PATCH /conversations/{conversation}": "owned",
    "DELETE /conversations/{conversation}": "owned",
    "POST /conversations/{conversation}/turns": "owned",
    "POST /conversations/{conversation}/prepare": "owned",
    "POST /conversations/{conversation}/summarize": "owned",
    "GET /conversations/{conversation}/messages": "owned",
    "POST /conversations/{conversation}/messages": "owned",
    "DELETE /conversations/{conversation}/messages?fromId={reply}": "owned",
    "GET /conversations/{conversation}/messages/{reply}/stream": "owned",
    "POST /conversations/{conversation}/messages/{reply}/stop": "owned",
    "POST /conversations/{conversation}/messages/{reply}/show": "owned",
    "GET /conversations/{conversation}/messages/{question}/images/{index}": "owned",
    "GET /files": "own",
    "POST /files?name=notes.txt": "own",
    "GET /files/{file}": "owned",
    "GET /files/{file}/content": "owned",
    "GET /files/{file}/preview": "owned",
    "DELETE /files/{file}": "owned",
    "GET /users/setup": "service",
    "POST /users": "service",
    "POST /users/verify": "service",
    "POST /users/external": "service",
    "GET /users/me": "own",
    "GET /users/me/export": "own",
    "GET /users/me/usage": "own",
    "GET /users/me/quota": "own",
    "GET /users/me/keys": "own",
    "PATCH /users/me": "account",
    "DELETE /users/me": "account",
    "POST /users/me/keys": "account",
    "DELETE /users/me/keys/{key}": "key",
    "POST /users/me/sessions": "account",
    "GET /users/me/sessions/{session}": "session",
    "DELETE /users/me/sessions/{session}": "account",
    "GET /admin/usage": "admin",
    "GET /admin/users": "admin",
    "POST /admin/users": "admin",
    "PATCH /admin/users/{user}": "admin",
    "DELETE /admin/users/{user}": "admin",
    "GET /admin/users/{user}/keys": "admin",
    "POST /admin/users/{user}/keys": "admin",
    "DELETE /admin/users/{user}/keys/{key}": "admin",
}


def test_the_table_has_exactly_the_live_routes():
    live = [f"{each.method} {each.path}" for each in app.operations()]
    listed = [route.partition("?")[0] for route in TABLE]
    assert sorted(map(_shape, listed)) == sorted(map(_shape, live))


def _shape(route):
    return re.sub("{.*?}", "{}", route)


def _body(world, path):
    """One that every route takes, since keys that a route does not know are ignored."""
    history, new = [{"role": "user", "content": "Hi"}], secrets.token_hex(4)
    if path.startswith("/v1/"):
        return (
            {"model": "embedder", "input": "Hi"}
            if "embed" in path
            else {"model": "breeze", "messages": history}
        )
    if path.startswith(("/users", "/admin")):
        email = world.people["admin"]["email"] if "verify" in path else f"{new}@example.com"
        person = {"email": email, "password": PASSWORD, "issuer": "id", "subject": new}
        return {"name": "Bo"} | (person if path.count("/") < 3 and "me" not in path else {})
    return {"message": "Hi", **history[0]} | ({} if "turns" in path else {"history": history})


def _headers(world, caller):
    if caller in world.people:
        return {"X-User-Id": world.people[caller]["id"]}
    if caller == "service key":
        return {}
    key = {"none": None, "wrong key": "wrong"}
    key |= {f"{name}'s key": each["key"] for name, each in world.keys.items()}
    return {"X-API-Key": key[caller], "X-User-Id": world.ids["user"]}


def _outcome(answer):
    if answer.status < 300:
        return OK
    # /v1 has OpenAI's shape.
    return answer.status, answer.json.get("code") or answer.json["error"]["code"]


async def test_each_caller_gets_what_the_table_says(world):
    wrong = {}
    for route, rule in TABLE.items():
        expected = dict.fromkeys(OUTSIDERS, OK) if rule == "open" else OUTSIDERS
        expected = expected | dict(zip(CALLERS, RULES[rule], strict=True))
        # Refusals first: what follows then shows that they changed nothing.
        for caller in sorted(expected, key=lambda caller: expected[caller] == OK):
            names = world.ids | {"secret": world.secret, "index": 0, "model": "breeze"}
            method, path = route.format(**names).split()
            body = _body(world, path) if method in ("POST", "PATCH") else None
            answer = await world.company.client.request(
                method, path, json=body, headers=_headers(world, caller)
            )
            if _outcome(answer) != expected[caller]:
                wrong[route, caller] = _outcome(answer), answer.text[:200]
            may_see = expected[caller] == OK and (rule == "admin" or caller.startswith("user"))
            assert may_see or world.secret not in answer.text, (route, caller)
            if method == "DELETE" and answer.status < 300:
                await world.build()
    assert not wrong
