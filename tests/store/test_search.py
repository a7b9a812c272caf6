import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from breeze.common.errors import TooLarge
from breeze.store.conversations.search import pattern, snippet
from breeze.store.documents import now
from tests.fakes.store import add_user

TEXTS = [
    "I like C++ a lot",
    "plain C here",
    "the regex .* is greedy",
    "我喜欢猫",
    "ПРИВЕТ, Мир",
    "ΟΔΟΣ",
    "Straße",
    "İSTANBUL",
    "cafe\u0301",
    "nul\0byte",
    r"path\E (a|b) [x] $5 #tag",
    "alpha\nbeta",
]
FOUND = {
    "c++": 0,
    ".*": 2,
    "猫": 3,
    "привет мИР": 4,
    "οδος": 5,
    "STRASSE": 6,
    "istanbul": 7,
    "CAFÉ": 8,
    "l\0b": 9,
    r"\E (a|b) [x] $5 #": 10,
    "  BETA \t alpha ": 11,
    "alpha gamma": None,
    "": None,
}


async def snippets(rpc, query):
    return [match.snippet for match in (await rpc.call("Search", query=query)).messages]


async def test_every_word_is_literal_in_any_case_and_script(rpc):
    for text in TEXTS:
        await rpc.append(text)
    for query, index in FOUND.items():
        assert await snippets(rpc, query) == ([] if index is None else [TEXTS[index]]), query


async def test_it_gives_the_newest_5_titles_and_10_messages(rpc):
    for number in range(7):
        await rpc.new_conversation(f"Lisbon {number}")
        await rpc.append(f"lisbon {number}a")
        await rpc.append(f"lisbon {number}b", "assistant")
    await rpc.call("UpdateConversation", is_deleted=True)

    found = await rpc.call("Search", query="LISBON")
    assert [each.title for each in found.conversations] == [f"Lisbon {n}" for n in range(5, 0, -1)]
    assert [(m.snippet, m.conversation_title, m.role) for m in found.messages] == [
        (f"lisbon {n}{letter}", f"Lisbon {n}", role)
        for n in range(5, 0, -1)
        for letter, role in (("b", "assistant"), ("a", "user"))
    ]


async def test_the_newest_are_found_in_any_group_of_conversations(rpc, monkeypatch):
    monkeypatch.setattr("breeze.store.conversations.search.MERGED_CONVERSATIONS", 1)
    ids = [await rpc.new_conversation() for _ in range(3)]
    for number in range(33):
        await rpc.append(f"hay {number}", conversation_id=ids[number % 3])
    assert await snippets(rpc, "hay") == [f"hay {number}" for number in range(32, 22, -1)]


async def test_only_the_users_own_messages_are_examined(rpc, database):
    await rpc.append("my needle")
    mine = rpc.ids["user_id"]
    rpc.ids["user_id"] = add_user(database)
    await rpc.new_conversation()
    for _ in range(5):
        await rpc.append("their needle")

    since = now()
    database.command("profile", 2)
    found = await rpc.call("Search", query="needle", user_id=mine)
    database.command("profile", 0)

    assert [match.snippet for match in found.messages] == ["my needle"]
    query = {"command.find": "chatmessages", "ts": {"$gte": since}, "command.limit": 10}
    assert [each["docsExamined"] for each in database.system.profile.find(query)] == [1]


async def test_text_in_chunks_is_searched_to_its_end(rpc):
    await rpc.append("a small needle")
    await rpc.append("x" * 17_000_000 + " Needle.")
    assert await snippets(rpc, "needle") == ["…" + "x" * 69 + " Needle.", "a small needle"]
    assert await snippets(rpc, "small") == ["a small needle"]


async def test_the_longest_query_works_and_a_longer_one_is_refused(rpc):
    for word in ("i" * 500, "iéi\u0301e\u0301" * 83):
        await rpc.append(word)
        assert await snippets(rpc, word) == [word]
    with pytest.raises(TooLarge):
        await snippets(rpc, "i" * 501)


@given(
    before=st.integers(0, 3000),
    word=st.text(st.characters(codec="utf-8", exclude_characters="_"), min_size=1, max_size=9),
    after=st.integers(0, 150),
    size=st.integers(20, 3000),
)
async def test_a_snippet_is_the_same_wherever_the_pieces_end(before, word, after, size):
    text = "_" * before + word + "_" * after

    async def pieces():
        for start in range(0, len(text), size):
            yield text[start : start + size]

    expected = "…" * (before > 70) + "_" * min(before, 70) + word
    expected += "_" * min(after, 70) + "…" * (after > 70)
    assert await snippet([re.compile(pattern(word), re.IGNORECASE)], pieces()) == expected
