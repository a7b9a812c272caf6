"""A user with files, before a gateway, an orchestrator and a store."""

import io

from bson import ObjectId

from tests.fakes.store import Account


class Owner(Account):
    @classmethod
    async def start(cls, stack, ollama, uri, **settings):
        store = await stack.store(uri)
        replica = await stack.orchestrator(ollama, store_target=store.address, **settings)
        client = await stack.gateway(replica, store_target=store.address)
        client.store, client.orchestrator = store, replica
        return cls(client, str(ObjectId()))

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
