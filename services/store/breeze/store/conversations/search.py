"""Search within one user's conversations."""

import asyncio
import heapq
from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import cache

from bson import ObjectId

from breeze.common.errors import TooLarge
from breeze.common.fairness import Shares
from breeze.store.conversations import bodies, order
from breeze.store.conversations.conversations import VISIBLE, of_user
from breeze.store.conversations.folding import Folding
from breeze.store.conversations.records import conversation_proto
from breeze.store.database import MESSAGE_ORDER, Database, Document
from breeze.store.documents import times, user_id
from breeze.v1.store_pb2 import SearchRequest, SearchResponse

MAX_QUERY_CHARACTERS = 500
TITLES = 5
MESSAGES = 10
LARGEST_PAGE = 100
MARGIN = 70
# MongoDB merges at most this many index ranges in order, and can then stop at a page's last match.
MERGED_CONVERSATIONS = 200
# MongoDB picks candidates by so much of a query. A longer pattern would pass its limit.
SIFTED_WORDS, SIFTED_LETTERS = 6, 24
# In a page token: this list has been read to its end.
_ENDED = "-"
_FIELDS = dict.fromkeys(("conversationId", "role", "content", "createdAt", "overflow"), 1)
_folding = cache(Folding)


@dataclass
class Words:
    folding: Folding
    folded: list[str]

    def are_in(self, folded: str) -> bool:
        return all(map(folded.__contains__, self.folded))

    def snippet(self, text: str) -> Document | None:
        """None unless every word occurs."""
        folded, first = self.folding.fold(text), self.folded[0]
        if not self.are_in(folded):
            return None
        at = folded.index(first)
        start, end = (self.folding.place(text, count) for count in (at, at + len(first) - 1))
        end += 1 + self.folding.place(text[end + 1 : end + 9], 0)
        before, after = max(start - MARGIN, 0), end + MARGIN
        shown = "…" * (before > 0) + text[before:after] + "…" * (after < len(text))
        return {"snippet": shown, "match": text[start:end]}

    def sieve(self) -> Document:
        """For the messages that may match, and those whose text is in a blob."""
        longest = heapq.nlargest(SIFTED_WORDS, self.folded, key=len)
        each = [{"content": {"$regex": self.folding.pattern(w, SIFTED_LETTERS)}} for w in longest]
        return {"$or": [{"$and": each}, {"overflow.content": {"$exists": True}}]}


def _titles(found: list[Document], words: Words, token: str) -> list[Document]:
    """As places in a list, latest first."""
    places = [
        {**each, "createdAt": times(each)["updated_at"].replace(tzinfo=None), "found": each}
        for each in found
        if words.are_in(words.folding.fold(each.get("title") or ""))
    ]
    if token:
        last = order.rank(order.read_place(token))
        places = [place for place in places if order.rank(place) < last]
    return sorted(places, key=order.rank, reverse=True)


def _token(found: list[Document], size: int) -> str:
    return order.page_token(*order.rank(found[size - 1])) if len(found) > size else _ENDED


class Search:
    def __init__(self, database: Database) -> None:
        self._database = database
        # The driver's threads are few, and replies need some of them.
        self._scanning = Shares("searches", 4, 2, waiting=64)

    async def find(self, request: SearchRequest) -> SearchResponse:
        user, query = user_id(request.user_id), request.query
        if len(query) > MAX_QUERY_CHARACTERS:
            raise TooLarge(
                "too_large",
                f"A search has at most {MAX_QUERY_CHARACTERS} characters, not {len(query):,}.",
            )
        order.check_page_size(request.page_size)
        async with self._scanning.hold(str(user)):
            folding = (
                _folding() if _folding.cache_info().currsize else await asyncio.to_thread(_folding)
            )
            words = Words(folding, list(dict.fromkeys(folding.fold(query).split())))
            return await self._page(user, words, request) if words.folded else SearchResponse()

    async def _page(self, user: ObjectId, words: Words, request: SearchRequest) -> SearchResponse:
        size = min(request.page_size, LARGEST_PAGE)
        most_titles, most_messages = size or TITLES, size or MESSAGES
        title_token, _, message_token = request.page_token.partition(".")
        visible = await of_user(
            self._database,
            user,
            VISIBLE,
            {"title": 1, "createdAt": 1, "updatedAt": 1, "isPinned": 1, "isArchived": 1},
        )
        holders = {each["_id"]: each for each in visible}
        titles = [] if title_token == _ENDED else _titles(visible, words, title_token)
        matches = []
        if message_token != _ENDED:
            bound = order.earlier(order.read_place(message_token)) if message_token else {}
            matches = await self._newest(list(holders), words, bound, most_messages + 1)
        tokens = _token(titles, most_titles), _token(matches, most_messages)
        response = SearchResponse(
            conversations=[conversation_proto(each["found"]) for each in titles[:most_titles]],
            next_page_token="" if tokens == (_ENDED, _ENDED) else ".".join(tokens),
        )
        for message in matches[:most_messages]:
            holder = conversation_proto(holders[message["conversationId"]])
            response.messages.add(
                message_id=str(message["_id"]),
                conversation_id=holder.id,
                conversation_title=holder.title,
                role=message.get("role", ""),
                created_at=message["createdAt"],
                **message["content"],
            )
        return response

    async def _newest(
        self, ids: list[ObjectId], words: Words, bound: Document, count: int
    ) -> list[Document]:
        """Each has its snippet as its content. Matches in the first `ids` spare the rest work."""
        newest: list[Document] = []
        sieve = words.sieve()
        for start in range(0, len(ids), MERGED_CONVERSATIONS):
            scope: Document = {"conversationId": {"$in": ids[start : start + MERGED_CONVERSATIONS]}}
            if len(newest) == count:
                scope |= order.later(newest[-1])
            enough = len(newest) + count
            async for message in self._candidates([scope, sieve, bound], count):
                text = await bodies.text(self._database, message)
                small = len(text) < bodies.SLICE_CHARACTERS // 16
                if (
                    found := words.snippet(text)
                    if small
                    else await asyncio.to_thread(words.snippet, text)
                ):
                    newest.append({**message, "content": found})
                    if len(newest) == enough:
                        break
            newest = heapq.nlargest(count, newest, key=order.rank)
        return newest

    async def _candidates(self, query: list[Document], count: int) -> AsyncIterator[Document]:
        rest: Document = {}
        while True:
            found = await self._database.scan(
                {"$and": [*query, rest]},
                _FIELDS,
                sort=order.NEWEST_FIRST,
                hint=MESSAGE_ORDER,
                limit=count,
            )
            for message in found:
                yield message
            if len(found) < count:
                return
            rest = order.earlier(found[-1])
