import asyncio
import unicodedata
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from breeze.common.errors import InvalidInput, TooLarge, Unavailable
from breeze.store.conversations.folding import Folding
from breeze.store.conversations.search import Words
from breeze.store.database import Database
from breeze.store.documents import now
from tests.fakes.client import eventually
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
    "São Tomé",
    "Αθήνα",
    "Łódź, København, Œuvre",
    "Tiếng Việt",
    "שָׁלוֹם",
    "مُحَمَّد",
    unicodedata.normalize("NFD", "한국어 がっこう"),
    "ＡＰＩ ﬁle isn’t",
    "कुल",
    "ёлка",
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
    "cafe": 8,
    "sao tome": 12,
    "SÃO TOME\u0301": 12,
    "ΑΘΗΝΑ": 13,
    "lodz kobenhavn oeuvre": 14,
    "tieng viet": 15,
    "שלום": 16,
    "محمد": 17,
    "한국 がっこう": 18,
    "api file isn't": 19,
    "कुल": 20,
    "कल": None,
    "ЕЛКА": 21,
    "\u0301": None,
    "alpha gamma": None,
    "": None,
}


async def snippets(rpc, query):
    return [match.snippet for match in (await rpc.call("Search", query=query)).messages]


async def test_every_word_is_literal_in_any_case_accents_and_script(rpc):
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
    query = {"command.find": "chatmessages", "ts": {"$gte": since}, "command.limit": 11}
    assert [each["docsExamined"] for each in database.system.profile.find(query)] == [1]


async def test_text_in_chunks_is_searched_to_its_end(rpc):
    await rpc.append("a small needle")
    await rpc.append("x" * 17_000_000 + " Needle.")
    assert await snippets(rpc, "needle") == ["…" + "x" * 69 + " Needle.", "a small needle"]
    assert await snippets(rpc, "small") == ["a small needle"]


async def test_the_longest_query_works_and_a_longer_one_is_refused(rpc):
    for word in (
        "i" * 500,
        "iéi\u0301e\u0301" * 83,
        "ée\u0301" + "i" * 497,
        "ss" * 250,
        "한" * 500,
    ):
        await rpc.append(word)
        assert await snippets(rpc, word) == [word]
    with pytest.raises(TooLarge):
        await snippets(rpc, "i" * 501)


@pytest.fixture(scope="module")
def folding():
    return Folding()


@given(
    before=st.integers(0, 9000),
    word=st.text("aÉßﬁ한がİ日🥧ς", min_size=1, max_size=9),
    after=st.integers(0, 150),
    form=st.sampled_from(["NFC", "NFD"]),
)
def test_a_snippet_has_the_word_as_it_was_written(folding, before, word, after, form):
    written = unicodedata.normalize(form, word)
    text = "ﬀ" * before + "_" + written + "_" * after
    start = "…" * (before > 69) + "ﬀ" * min(before, 69) + "_"
    end = "_" * min(after, 70) + "…" * (after > 70)
    found = Words(folding, [folding.fold(word.upper())]).snippet(text)
    assert found == {"snippet": start + written + end, "match": written}


@pytest.mark.parametrize("size", [0, 1, 4])
async def test_pages_reach_the_oldest_hit_and_repeat_none(rpc, monkeypatch, size):
    monkeypatch.setattr("breeze.store.conversations.search.MERGED_CONVERSATIONS", 3)
    ids = [await rpc.new_conversation(f"Hay {number}") for number in range(7)]
    for number in range(23):
        await rpc.append(f"hay {number}", conversation_id=ids[number % 7])
    titles, texts, token = [], [], None
    while token != "":
        page = await rpc.call("Search", query="hay", page_size=size, page_token=token)
        titles += [each.id for each in page.conversations]
        texts += [each.snippet for each in page.messages]
        token = page.next_page_token
    assert texts == [f"hay {number}" for number in reversed(range(23))]
    assert sorted(titles) == ids
    with pytest.raises(InvalidInput):
        await rpc.call("Search", query="hay", page_token="nonsense")


async def test_a_flood_of_searches_leaves_room_for_others_and_ends_with_its_callers(
    rpc, database, monkeypatch
):
    running, scan = set(), Database.scan

    async def slow(self, *arguments, **options):
        running.add(asyncio.current_task())
        await asyncio.Event().wait()

    await rpc.append("needle")
    monkeypatch.setattr(Database, "scan", slow)
    flood = [asyncio.create_task(rpc.call("Search", query="needle")) for _ in range(40)]
    await eventually(lambda: sum(call.done() for call in flood) == 40 - 2 - 16)
    await eventually(lambda: len(running) == 2)
    assert all(isinstance(call.exception(), Unavailable) for call in flood if call.done())
    assert not (await rpc.call("Search", query="needle", user_id=add_user(database))).messages

    monkeypatch.setattr(Database, "scan", scan)
    for call in flood:
        call.cancel()
    await eventually(lambda: all(task.done() for task in running))
    assert await snippets(rpc, "needle") == ["needle"]


async def test_mongodb_stops_a_scan_that_nobody_waits_for(rpc, uri, database):
    def scans():
        mine = {"command.comment": {"$exists": True}, "ns": f"{database.name}.chatmessages"}
        return list(database.client.admin.aggregate([{"$currentOp": {}}, {"$match": mine}]))

    for _ in range(50):
        await rpc.append("hay")
    count = {"$range": [0, {"$add": [1_000_000, {"$strLenBytes": "$role"}]}]}
    slow = {"$expr": {"$lt": [{"$reduce": {"input": count, "initialValue": 0, "in": 1}}, 0]}}
    since = now()
    database.command("profile", 2)
    with closing(Database(uri)) as scanned:
        scan = asyncio.create_task(scanned.scan(slow, {"_id": 1}))
        await eventually(scans)
        scan.cancel()
        await asyncio.wait([scan])
    database.command("profile", 0)
    assert database.system.profile.find_one({"ts": {"$gte": since}, "errName": "Interrupted"})
