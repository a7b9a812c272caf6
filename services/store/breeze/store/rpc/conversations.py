"""`breeze.v1.ConversationService`."""

from collections.abc import AsyncIterator

from breeze.common.server import Context
from breeze.store.conversations import bodies, conversations, erasure, listing, messages, versions
from breeze.store.conversations.records import conversation_proto, message_proto
from breeze.store.conversations.search import Search
from breeze.store.database import Database
from breeze.store.documents import invalid, not_found, object_id
from breeze.store.quota import Quota
from breeze.v1 import store_pb2 as pb
from breeze.v1.store_pb2_grpc import ConversationServiceServicer

BATCH_CONVERSATIONS = 500


class ConversationService(ConversationServiceServicer):
    def __init__(self, database: Database, quota: Quota) -> None:
        self._db = database
        self._quota = quota
        self._search = Search(database)

    async def CreateConversation(
        self, request: pb.CreateConversationRequest, context: Context
    ) -> pb.CreateConversationResponse:
        with self._db.available():
            created = await conversations.create(self._db, request)
        return pb.CreateConversationResponse(conversation=conversation_proto(created))

    async def ListConversations(  # type: ignore[override]
        self, request: pb.ListConversationsRequest, context: Context
    ) -> None:
        with self._db.available():
            found, token = await conversations.page(
                self._db, request.user_id, request.page_size, request.page_token
            )
        for start in range(0, len(found) or 1, BATCH_CONVERSATIONS):
            batch = map(conversation_proto, found[start : start + BATCH_CONVERSATIONS])
            await context.write(
                pb.ListConversationsResponse(conversations=batch, next_page_token=token)
            )

    async def GetConversation(
        self, request: pb.GetConversationRequest, context: Context
    ) -> pb.GetConversationResponse:
        with self._db.available():
            found = await conversations.get(self._db, request.user_id, request.conversation_id)
        return pb.GetConversationResponse(conversation=conversation_proto(found))

    async def UpdateConversation(
        self, request: pb.UpdateConversationRequest, context: Context
    ) -> pb.UpdateConversationResponse:
        with self._db.available():
            updated = await conversations.update(self._db, request)
        return pb.UpdateConversationResponse(conversation=conversation_proto(updated))

    async def DeleteConversation(
        self, request: pb.DeleteConversationRequest, context: Context
    ) -> pb.DeleteConversationResponse:
        with self._db.available():
            found = await conversations.get(
                self._db, request.user_id, request.conversation_id, deleted_too=True
            )
            await erasure.erase(self._db, found["user"], {"_id": found["_id"]})
        return pb.DeleteConversationResponse()

    async def ListMessages(  # type: ignore[override]
        self, request: pb.ListMessagesRequest, context: Context
    ) -> None:
        with self._db.available():
            async for response in listing.page(self._db, request):
                await context.write(response)

    async def GetImage(self, request: pb.GetImageRequest, context: Context) -> pb.GetImageResponse:
        with self._db.available():
            found = await conversations.get(self._db, request.user_id, request.conversation_id)
            message = await messages.get(self._db, found["_id"], request.message_id, {"content": 0})
            images = await bodies.load(self._db, message, "images")
        if not 0 <= request.index < len(images):
            raise not_found("image")
        return pb.GetImageResponse(image=images[request.index])

    async def ShowMessage(
        self, request: pb.ShowMessageRequest, context: Context
    ) -> pb.ShowMessageResponse:
        with self._db.available():
            found = await conversations.get(self._db, request.user_id, request.conversation_id)
            await versions.show(self._db, found["_id"], object_id(request.message_id, "message"))
        return pb.ShowMessageResponse()

    async def AppendMessage(
        self, requests: AsyncIterator[pb.AppendMessageRequest], context: Context
    ) -> pb.AppendMessageResponse:
        if (request := await anext(requests, None)) is None or request.more:
            raise invalid("Send the whole message in one request.")
        with self._db.available():
            found = await versions.settled(self._db, request.user_id, request.conversation_id)
            message = await messages.append(self._db, self._quota, found, request)
        return pb.AppendMessageResponse(message=message_proto(message))

    async def DeleteMessages(
        self, request: pb.DeleteMessagesRequest, context: Context
    ) -> pb.DeleteMessagesResponse:
        with self._db.available():
            found = await conversations.get(self._db, request.user_id, request.conversation_id)
            if not request.from_id:
                raise invalid("fromId must name the first message to go.")
            count = await versions.remove(
                self._db, found["_id"], object_id(request.from_id, "message")
            )
        return pb.DeleteMessagesResponse(deleted_count=count)

    async def Search(self, request: pb.SearchRequest, context: Context) -> pb.SearchResponse:
        with self._db.available():
            return await self._search.find(request)
