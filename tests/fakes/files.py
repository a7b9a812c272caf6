"""A user with files, before a gateway, an orchestrator and a store."""

import io

import pymongo

from tests.fakes.store import Account, add_user


class Owner(Account):
    @classmethod
    async def start(cls, stack, ollama, uri, **settings):
        store = await stack.store(uri)
        replica = await stack.orchestrator(ollama, store_target=store.address, **settings)
        client = await stack.gateway(replica, store_target=store.address)
        client.store, client.orchestrator = store, replica
        with pymongo.MongoClient(uri) as mongo:
            return cls(client, add_user(mongo.get_default_database()))

    async def send(self, name, data, **options):
        body = io.BytesIO(data.encode() if isinstance(data, str) else data)
        options = {"params": {"name": name}, "data": body, "user": self.user} | options
        return await self.client.request("POST", "/files", **options)

    async def upload(self, name, data):
        """Gives the file's id."""
        answer = await self.send(name, data)
        assert answer.status == 201, answer.text
        return answer.json["id"]

    async def ask(self, message, *files, **fields):
        return await self.client.chat(message, files=files, user=self.user, **fields)
