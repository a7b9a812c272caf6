"""Search within one user's conversations."""

import asyncio
import heapq
import re
import unicodedata
from collections.abc import AsyncIterator
from operator import itemgetter

from bson import ObjectId

from breeze.common.errors import TooLarge
from breeze.store.conversations import bodies
from breeze.store.conversations.conversations import VISIBLE, of_user
from breeze.store.conversations.order import NEWEST_FIRST, earlier, later
from breeze.store.conversations.records import conversation_proto
from breeze.store.database import MESSAGE_ORDER, Database, Document
from breeze.store.documents import user_id
from breeze.v1 import store_pb2

MAX_QUERY_CHARACTERS = 500
TITLES = 5
MESSAGES = 10
MARGIN = 70
# MongoDB merges at most this many index ranges in order, and can then stop at the tenth match.
MERGED_CONVERSATIONS = 200

# The pairs of cases that neither MongoDB's engine nor Python's gets right alone.
_SPECIAL = {
    "\0": r"\x00",
    "ß": "(?:ß|ss)",
    "ss": "(?:ß|ss)",
    "i": "(?-i:[iIİ])",
    "I": "(?-i:[iIı])",
    "İ": "(?-i:[İi])",
    "ı": "(?-i:[ıI])",
}
# Longer than any match with both its margins: a character decomposes into at most four.
_OVERLAP = 4 * MAX_QUERY_CHARACTERS + 2 * MARGIN + 2


def pattern(word: str) -> str:
    """Matches `word` literally, composed or not, and means the same to MongoDB and to Python."""
    forms = {word, unicodedata.normalize("NFC", word), unicodedata.normalize("NFD", word)}
    return "|".join(
        "".join(
            _SPECIAL.get(part) or _SPECIAL.get(part.lower()) or re.escape(part)
            for part in re.findall("[sS]{2}|.", form, re.DOTALL)
        )
        for form in sorted(forms)
    )


async def snippet(words: list[re.Pattern[str]], pieces: AsyncIterator[str]) -> str | None:
    """None unless every word occurs. Reading in pieces keeps a huge text off the event loop."""
    missing, found = words[1:], None
    text, settled = "", False
    async for piece in pieces:
        text = text[-_OVERLAP:] + piece
        missing = [word for word in missing if not word.search(text)]
        if not settled and (match := words[0].search(text)):
            start, end = max(match.start() - MARGIN, 0), match.end() + MARGIN
            settled = end < len(text)
            found = ("…" if start else "") + text[start:end] + ("…" if settled else "")
        if settled and not missing:
            break
        await asyncio.sleep(0)
    return None if missing else found


class Search:
    def __init__(self, database: Database) -> None:
        self._database = database
        # The driver's threads are few, and replies need some of them.
        self._scanning = asyncio.Semaphore(4)

    async def find(self, user: str, query: str) -> store_pb2.SearchResponse:
        if len(query) > MAX_QUERY_CHARACTERS:
            raise TooLarge(
                "too_large",
                f"A search has at most {MAX_QUERY_CHARACTERS} characters, not {len(query):,}.",
            )
        words = [re.compile(pattern(word), re.IGNORECASE) for word in dict.fromkeys(query.split())]
        conversations = {
            each["_id"]: each for each in await of_user(self._database, user_id(user), VISIBLE)
        }
        response = store_pb2.SearchResponse()
        if not words or not conversations:
            return response
        for conversation in conversations.values():
            if all(word.search(conversation.get("title") or "") for word in words):
                response.conversations.append(conversation_proto(conversation))
                if len(response.conversations) == TITLES:
                    break
        async with self._scanning:
            matches = await self._newest(list(conversations), words)
        for message in matches:
            holder = conversation_proto(conversations[message["conversationId"]])
            response.messages.add(
                message_id=str(message["_id"]),
                conversation_id=holder.id,
                conversation_title=holder.title,
                snippet=message["content"],
                role=message.get("role", ""),
            )
        return response

    async def _newest(self, ids: list[ObjectId], words: list[re.Pattern[str]]) -> list[Document]:
        """Each has its snippet as its content. Matches in the first `ids` spare the rest work."""
        newest: list[Document] = []
        for start in range(0, len(ids), MERGED_CONVERSATIONS):
            scope: Document = {"conversationId": {"$in": ids[start : start + MERGED_CONVERSATIONS]}}
            if len(newest) == MESSAGES:
                scope |= later(newest[-1])
            enough = len(newest) + MESSAGES
            async for message in self._candidates(scope, words):
                if found := await snippet(words, self._pieces(message)):
                    newest.append({**message, "content": found})
                    if len(newest) == enough:
                        break
            newest = heapq.nlargest(MESSAGES, newest, key=itemgetter("createdAt", "_id"))
        return newest

    async def _candidates(
        self, scope: Document, words: list[re.Pattern[str]]
    ) -> AsyncIterator[Document]:
        """Newest first: the messages that match, and those whose text is in chunks."""
        matching = [{"content": {"$regex": word.pattern, "$options": "i"}} for word in words]
        possible = {"$or": [{"$and": matching}, {"overflow.content": {"$exists": True}}]}
        rest: Document = {}
        while True:
            found = await self._database.messages.find(
                {"$and": [scope, possible, rest]},
                {"conversationId": 1, "role": 1, "content": 1, "createdAt": 1, "overflow": 1},
                sort=NEWEST_FIRST,
                hint=MESSAGE_ORDER,
                limit=MESSAGES,
                max_time_ms=20_000,
            ).to_list(None)
            for message in found:
                yield message
            if len(found) < MESSAGES:
                return
            rest = earlier(found[-1])

    async def _pieces(self, message: Document) -> AsyncIterator[str]:
        for piece in bodies.slices(await bodies.text(self._database, message)):
            yield piece
