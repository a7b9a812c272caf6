"""A gRPC client of the store, bound to one user and one conversation."""

import grpc
from bson import ObjectId

from breeze.common.channels import MESSAGE_SIZES
from breeze.common.errors import calling, from_rpc
from breeze.v1 import (
    files_pb2,
    files_pb2_grpc,
    store_pb2,
    store_pb2_grpc,
    turns_pb2,
    turns_pb2_grpc,
)
from tests.fakes.client import eventually
from tests.fakes.rpc import METADATA


def add_user(database):
    """Spares a test that is not about passwords the time of a hash."""
    user = database.users.insert_one({"name": "Ada", "email": f"{ObjectId()}@example.com"})
    return str(user.inserted_id)


class StoreRpc:
    """Raises the `BreezeError` that the store sent."""

    def __init__(self, service, user="", conversation=""):
        options = [*MESSAGE_SIZES, ("grpc.enable_http_proxy", 0)]
        self.channel = grpc.aio.insecure_channel(service.address, options)
        self.ids = {"user_id": user, "conversation_id": conversation}
        self._methods = (
            vars(store_pb2_grpc.UserServiceStub(self.channel))
            | vars(store_pb2_grpc.ConversationServiceStub(self.channel))
            | vars(files_pb2_grpc.FileServiceStub(self.channel))
            | vars(turns_pb2_grpc.TurnServiceStub(self.channel))
        )

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self.channel.close()

    def _start(self, method, **fields):
        kind = (vars(store_pb2) | vars(turns_pb2) | vars(files_pb2))[f"{method}Request"]
        ids = {k: v for k, v in self.ids.items() if k in kind.DESCRIPTOR.fields_by_name}
        sent = kind(**ids | fields)
        if method == "AppendMessage":
            sent = [sent]
        return self._methods[method](sent, metadata=METADATA, timeout=60)

    async def call(self, method, **fields):
        try:
            return await self._start(method, **fields)
        except grpc.RpcError as error:
            raise from_rpc(error, "store") from None

    async def stream(self, method, **fields):
        try:
            async for response in self._start(method, **fields):
                yield response
        except grpc.RpcError as error:
            raise from_rpc(error, "store") from None

    async def put(self, name="notes.txt", file_id="", last=True, **parts):
        """Stores a file, whose `parts` are bytes."""
        kind, step = files_pb2.PutFileRequest, 2**20
        file = {"id": file_id, "name": name, "media_type": "text/plain"}
        requests = [kind(user_id=self.ids["user_id"], file=file)]
        for part, data in parts.items():
            starts = range(0, len(data) or 1, step)
            requests += [kind(part=part, chunk=data[at : at + step]) for at in starts]
        with calling("store"):
            put = self._methods["PutFile"]([*requests, kind(last=last)], metadata=METADATA)
            return (await put).file

    async def read(self, file, **fields):
        responses = self.stream("ReadFile", file_id=file.id, **fields)
        return b"".join([response.chunk async for response in responses])

    async def files(self):
        return [file async for batch in self.stream("ListFiles") for file in batch.files]

    async def new_conversation(self, title=""):
        created = await self.call("CreateConversation", title=title)
        self.ids["conversation_id"] = created.conversation.id
        return created.conversation.id

    async def append(self, content, role="user", **fields):
        return (await self.call("AppendMessage", role=role, content=content, **fields)).message

    async def page(self, **fields):
        """The messages, and the next page's token."""
        messages = []
        async for response in self.stream("ListMessages", **fields):
            messages += response.messages
        return messages, response.next_page_token

    async def messages(self):
        return (await self.page())[0]

    async def contents(self):
        return [message.content for message in await self.messages()]

    async def begin(self, message="", history_bytes=10_000, **fields):
        return await self.call("BeginTurn", message=message, history_bytes=history_bytes, **fields)

    async def save(self, turn, content="", offset=0, **fields):
        """Returns whether the writer is told to stop."""
        ids = {"reply_id": turn.reply_id, "writer": turn.writer}
        saved = await self.call("SaveReply", content=content, content_offset=offset, **ids | fields)
        return saved.stop

    async def finish(self, turn, content="", offset=0):
        return await self.save(turn, content, offset, done={"model": "m", "finish_reason": "stop"})

    async def follow(self, turn):
        async for response in self.stream("FollowReply", reply_id=turn.reply_id):
            yield response.event


class Account:
    """An HTTP client of the gateway, bound to one user and one conversation."""

    def __init__(self, client, user, path=None):
        self.client = client
        self.user = user
        self.path = path

    async def request(self, method, path, body=None, **options):
        """A path that is not one of the API's own is taken as below the conversation's."""
        if not path.startswith(("/users", "/conversations")):
            path = self.path + path
        return await self.client.request(method, path, json=body, user=self.user, **options)

    async def json(self, method, path, body=None, status=200, **options):
        answer = await self.request(method, path, body, **options)
        assert answer.status == status, answer.text
        return answer.json if answer.text else None

    async def new_conversation(self, **body):
        created = await self.json("POST", "/conversations", body, 201)
        self.path = f"/conversations/{created['id']}"
        return created

    async def append(self, content, role="user", **fields):
        body = {"role": role, "content": content, **fields}
        return await self.json("POST", "/messages", body, 201)

    async def messages(self):
        return await self.json("GET", "/messages")

    async def contents(self):
        return [message["content"] for message in await self.messages()]

    async def reply_when(self, condition):
        """The last message, once it meets the condition. The store may be down meanwhile."""

        async def met():
            answer = await self.request("GET", "/messages")
            return answer.status == 200 and condition(answer.json[-1]) and answer.json[-1]

        return await eventually(met, 40)

    def turn(self, message="Hi", **fields):
        return self.client.stream(message, path=f"{self.path}/turns", user=self.user, **fields)

    async def chat(self, message="Hi", **fields):
        async with self.turn(message, **fields) as stream:
            return await stream.finish()

    def resume(self, reply_id):
        path = f"{self.path}/messages/{reply_id}/stream"
        return self.client.open_stream("GET", path, user=self.user)
