"""A deployment whose database starts with no account."""

import secrets

import pymongo
import pytest

from tests.fakes.client import eventually

PASSWORD = "correct horse"


class Company:
    def __init__(self, stack, uri, database):
        self.stack, self.uri, self.database = stack, uri, database

    async def open(self, **settings):
        """Starts a store, with these settings, and a gateway that has no orchestrator."""
        self.store = await self.stack.store(self.uri, **settings)
        self.client = await self.gateway()
        return self

    async def gateway(self, *orchestrators, **settings):
        return await self.stack.gateway(*orchestrators, store_target=self.store.address, **settings)

    async def replica(self, ollama, **settings):
        """A client of a further gateway, before an orchestrator of its own."""
        settings.setdefault("store_target", self.store.address)
        orchestrator = await self.stack.orchestrator(ollama, **settings)
        client = await self.gateway(orchestrator)
        client.orchestrator = orchestrator
        return client

    async def ask(self, route, body=None, **options):
        return await self.client.request(*route.split(), json=body, **options)

    async def json(self, route, body=None, **options):
        answer = await self.ask(route, body, **options)
        assert answer.status < 300, answer.text
        return answer.json if answer.text else None

    async def refused(self, route, body=None, **options):
        return outcome(await self.ask(route, body, **options))

    async def pages(self, path, **options):
        pages = []
        while path:
            answer = await self.client.get(path, **options)
            assert answer.status == 200, answer.text
            pages.append(answer.json)
            path = answer.headers.get("Link", "").partition(">")[0].removeprefix("<")
        return pages

    async def sign_up(self, email=None, name="Ada", password=PASSWORD):
        email = email or f"{secrets.token_hex(4)}@example.com"
        return await self.json("POST /users", {"name": name, "email": email, "password": password})

    async def log_in(self, email, password=PASSWORD, **fields):
        return await self.ask("POST /users/verify", {"email": email, "password": password} | fields)

    async def change(self, user, **changes):
        return await self.json(f"PATCH /admin/users/{user['id']}", changes)

    async def new_key(self, user, name="Laptop"):
        return await self.json("POST /users/me/keys", {"name": name}, user=user["id"])

    async def new_session(self, user):
        """The route that checks it."""
        session = await self.json("POST /users/me/sessions", user=user["id"])
        return f"GET /users/me/sessions/{session['id']}"

    def stored(self):
        """All that the database holds, as text."""
        return str(
            [list(self.database[name].find()) for name in self.database.list_collection_names()]
        )


def with_key(key):
    return {"headers": {"X-API-Key": key["key"]}}


def outcome(answer):
    return (answer.status, answer.json["code"]) if answer.status >= 400 else answer.status


async def comes_to(expected, ask):
    """Repeats a request until it has this outcome."""

    async def met():
        return outcome(await ask()) == expected

    await eventually(met)


@pytest.fixture
async def company(stack, mongod, monkeypatch):
    """Indexes are slow to make, so tests share a database, which is emptied for each."""
    monkeypatch.setattr("breeze.store.accounts.passwords.COST", 4)
    monkeypatch.setattr("breeze.common.watch.REFRESH_SECONDS", 0.05)
    # A busy machine must not pass for an outage.
    monkeypatch.setattr("breeze.common.watch.PATIENCE_SECONDS", 20)
    with pymongo.MongoClient(uri := mongod.uri("company")) as client:
        database = client.get_default_database()
        for name in database.list_collection_names():
            database[name].delete_many({})
        yield await Company(stack, uri, database).open()
