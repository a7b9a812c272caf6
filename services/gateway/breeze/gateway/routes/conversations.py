"""The routes of conversations."""

from typing import Annotated, Any

from msgspec.structs import asdict

from breeze.gateway.http.callers import Access
from breeze.gateway.http.listings import LINK, Paging, Pieces, listing, next_page
from breeze.gateway.http.operations import Answer, Call, Routes, Time, doc
from breeze.gateway.http.responses import Json
from breeze.gateway.routes.records import Conversation, Record, conversation, time
from breeze.v1 import store_pb2 as pb
from breeze.v1.store_pb2_grpc import ConversationServiceStub

routes = Routes()


class NewConversation(Record):
    title: Annotated[str, doc("Blank means New Chat.")] | None = None
    instructions: Annotated[str, doc("For the model, in every turn.")] | None = None


class ConversationChange(NewConversation):
    is_pinned: bool | None = None
    is_archived: bool | None = None
    is_deleted: bool | None = None


class Words(Paging):
    q: Annotated[str, doc("Words that must all occur, in any case.")] = ""


class TitleMatch(Record):
    id: str
    title: str
    updated_at: Time


class MessageMatch(Record):
    message_id: str
    conversation_id: str
    conversation_title: str
    snippet: Annotated[str, doc("The text within 70 characters of the first word's match.")]
    role: str
    match: Annotated[str, doc("The first word, as the snippet spells it.")]
    created_at: Time


class SearchResults(Record):
    conversations: list[TitleMatch]
    messages: list[MessageMatch]


def address(call: Call) -> dict[str, Any]:
    return {"user_id": call.user_id, "conversation_id": call.path["id"]}


def store(call: Call) -> Any:
    return ConversationServiceStub(call.to.store)


@routes.add("GET /conversations", Access.USER)
async def list_conversations(
    call: Call, query: Paging
) -> Annotated[Pieces, Answer(list[Conversation], headers=[LINK])]:
    """List conversations: pinned first, then the latest"""
    asked = pb.ListConversationsRequest(user_id=call.user_id, **query.fields())
    batches = call.to.read_store(store(call).ListConversations, asked)
    return listing(call.request, batches, lambda batch: map(conversation, batch.conversations))


@routes.add("POST /conversations", Access.USER, status=201, optional_body=True)
async def create_conversation(call: Call, body: NewConversation) -> Conversation:
    """Start a conversation"""
    asked = pb.CreateConversationRequest(user_id=call.user_id, **asdict(body))
    answer = await call.to.ask_store(store(call).CreateConversation, asked)
    return conversation(answer.conversation)


@routes.add("GET /conversations/search", Access.USER, refusals=[413])
async def search(
    call: Call, query: Words
) -> Annotated[Json, Answer(SearchResults, headers=[LINK])]:
    """Search titles and messages"""
    asked = pb.SearchRequest(user_id=call.user_id, query=query.q, **query.fields())
    found = await call.to.ask_store(store(call).Search, asked)
    titles = [
        TitleMatch(each.id, each.title, time(each.updated_at)) for each in found.conversations
    ]
    results = SearchResults(titles, [_match(each) for each in found.messages])
    return Json(results, headers=next_page(call.request, found.next_page_token))


def _match(found: pb.MessageMatch) -> MessageMatch:
    where = found.message_id, found.conversation_id, found.conversation_title
    return MessageMatch(*where, found.snippet, found.role, found.match, time(found.created_at))


@routes.add("GET /conversations/{id}", Access.USER)
async def get_conversation(call: Call) -> Conversation:
    """Get a conversation"""
    asked = pb.GetConversationRequest(**address(call))
    answer = await call.to.ask_store(store(call).GetConversation, asked)
    return conversation(answer.conversation)


@routes.add("PATCH /conversations/{id}", Access.USER)
async def update_conversation(call: Call, body: ConversationChange) -> Conversation:
    """Rename, pin, archive or hide a conversation"""
    asked = pb.UpdateConversationRequest(**address(call), **asdict(body))
    answer = await call.to.ask_store(store(call).UpdateConversation, asked)
    return conversation(answer.conversation)


@routes.add("DELETE /conversations/{id}", Access.USER)
async def delete_conversation(call: Call) -> None:
    """Erase a conversation"""
    asked = pb.DeleteConversationRequest(**address(call))
    await call.to.ask_store(store(call).DeleteConversation, asked)
