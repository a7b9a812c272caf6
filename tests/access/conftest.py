"""People of every kind, one of whom owns one of everything."""

import base64

import pytest

from tests.fakes.pictures import PIXEL
from tests.fakes.replies import DEFAULT_MODELS, Model
from tests.fakes.store import Account

SECRET = "zanzibar"
EMBEDDER = Model("embedder:latest", ("embedding",))


class World:
    def __init__(self, company):
        self.company = company
        self.secret = SECRET

    async def build(self):
        company = self.company
        self.people = {
            "user": await company.sign_up(name=SECRET),
            **{name: await company.sign_up() for name in ("another user", "admin", "disabled")},
        }
        self.keys = {
            name: await company.new_key(each, each["name"]) for name, each in self.people.items()
        }
        await company.change(self.people["user"], role="user")
        await company.change(self.people["admin"], role="admin")
        await company.change(self.people["disabled"], disabled=True)

        owner = Account(company.client, self.people["user"]["id"])
        conversation = await owner.new_conversation(title=SECRET)
        reply = await owner.chat(SECRET, images=[PIXEL])
        upload = {"data": base64.b64decode(PIXEL.rpartition(",")[2]), "user": owner.user}
        self.ids = {
            "user": owner.user,
            "conversation": conversation["id"],
            "question": (await owner.messages())[0]["id"],
            "reply": reply.headers["X-Message-Id"],
            "key": self.keys["user"]["id"],
            "session": (await company.json("POST /users/me/sessions", user=owner.user))["id"],
            "file": (await company.json(f"POST /files?name={SECRET}.png", **upload))["id"],
        }
        return self


@pytest.fixture
async def world(company, stack):
    ollama = await stack.ollama([*DEFAULT_MODELS, EMBEDDER])
    company.client = await company.replica(ollama, model_embed=EMBEDDER.name)
    return await World(company).build()
