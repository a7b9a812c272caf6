"""`breeze.v1.ConversationService`."""

from collections.abc import AsyncIterator

from breeze.common.errors import InvalidInput
from breeze.common.parts import gather
from breeze.common.server import Context
from breeze.store.conversations import Conversations
from breeze.store.database import Database
from breeze.store.documents import conversation_proto, message_proto
from breeze.store.messages import Messages
from breeze.store.search import Search
from breeze.v1 import store_pb2 as pb
from breeze.v1.store_pb2_grpc import ConversationServiceServicer

BATCH_CONVERSATIONS = 500


class ConversationService(ConversationServiceServicer):
    def __init__(
        self, database: Database, conversations: Conversations, messages: Messages, search: Search
    ) -> None:
        self._available = database.available
        self._conversations = conversations
        self._messages = messages
        self._search = search

    async def CreateConversation(
        self, request: pb.CreateConversationRequest, context: Context
    ) -> pb.CreateConversationResponse:
        with self._available():
            created = await self._conversations.create(request.user_id, request.title)
        return pb.CreateConversationResponse(conversation=conversation_proto(created))

    async def ListConversations(  # type: ignore[override]
        self, request: pb.ListConversationsRequest, context: Context
    ) -> None:
        with self._available():
            found, token = await self._conversations.page(
                request.user_id, request.page_size, request.page_token
            )
        for start in range(0, len(found) or 1, BATCH_CONVERSATIONS):
            batch = map(conversation_proto, found[start : start + BATCH_CONVERSATIONS])
            await context.write(
                pb.ListConversationsResponse(conversations=batch, next_page_token=token)
            )

    async def GetConversation(
        self, request: pb.GetConversationRequest, context: Context
    ) -> pb.GetConversationResponse:
        with self._available():
            found = await self._conversations.get(request.user_id, request.conversation_id)
        return pb.GetConversationResponse(conversation=conversation_proto(found))

    async def UpdateConversation(
        self, request: pb.UpdateConversationRequest, context: Context
    ) -> pb.UpdateConversationResponse:
        with self._available():
            updated = await self._conversations.update(request)
        return pb.UpdateConversationResponse(conversation=conversation_proto(updated))

    async def DeleteConversation(
        self, request: pb.DeleteConversationRequest, context: Context
    ) -> pb.DeleteConversationResponse:
        with self._available():
            found = await self._conversations.get(
                request.user_id, request.conversation_id, deleted_too=True
            )
            await self._conversations.erase({"_id": found["_id"]})
        return pb.DeleteConversationResponse()

    async def ListMessages(  # type: ignore[override]
        self, request: pb.ListMessagesRequest, context: Context
    ) -> None:
        with self._available():
            found = await self._conversations.get(request.user_id, request.conversation_id)
            query, token = await self._messages.page(
                found["_id"], request.page_size, request.page_token
            )
            async for batch in self._messages.batches(query, request.page_size):
                await context.write(pb.ListMessagesResponse(**batch, next_page_token=token))

    async def AppendMessage(
        self, requests: AsyncIterator[pb.AppendMessageRequest], context: Context
    ) -> pb.AppendMessageResponse:
        request, tails = await gather(requests)
        with self._available():
            found = await self._conversations.get(request.user_id, request.conversation_id)
            message = await self._messages.append(found["_id"], request, tails)
        return pb.AppendMessageResponse(message=message_proto(message))

    async def DeleteMessages(
        self, request: pb.DeleteMessagesRequest, context: Context
    ) -> pb.DeleteMessagesResponse:
        with self._available():
            found = await self._conversations.get(request.user_id, request.conversation_id)
            if not request.from_id:
                raise InvalidInput("invalid_request", "fromId must name the first message to go.")
            count = await self._messages.remove_from(found["_id"], request.from_id)
        return pb.DeleteMessagesResponse(deleted_count=count)

    async def Search(self, request: pb.SearchRequest, context: Context) -> pb.SearchResponse:
        with self._available():
            return await self._search.find(request.user_id, request.query)
