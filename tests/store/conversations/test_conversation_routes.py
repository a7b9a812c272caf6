import re

import aiohttp
import pytest
from bson import ObjectId

from breeze.common.errors import Unavailable
from tests.fakes.store import Account, add_user

TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z")


async def pages(account, path):
    found = []
    while True:
        answer = await account.request("GET", path)
        found.append(answer.json)
        if "Link" not in answer.headers:
            return found
        path = re.fullmatch(r'<(.+)>; rel="next"', answer.headers["Link"])[1]


async def test_a_new_conversation_has_the_default_title(account):
    for body in (None, {"title": None}, {"title": "  "}):
        created = await account.json("POST", "/conversations", body, 201)
        assert created == await account.json("GET", f"/conversations/{created['id']}")
        del created["id"]
        assert TIME.fullmatch(created.pop("createdAt"))
        assert TIME.fullmatch(created.pop("updatedAt"))
        assert created == {"title": "New Chat", "isPinned": False, "isArchived": False}


async def test_the_list_is_pinned_then_latest_whole_or_paged(account, database):
    written = account.path
    changes = [
        {"isPinned": True},
        {"isArchived": True},
        {"isDeleted": True},
        {},
        {"isPinned": True},
    ]
    for number, change in enumerate(changes):
        await account.new_conversation(title=str(number))
        await account.json("PATCH", "", change)
    database.conversations.update_one(
        {"user": ObjectId(account.user), "title": "3"}, {"$unset": {"isPinned": ""}}
    )
    account.path = written
    await account.append("A message makes it the latest.")

    (whole,) = await pages(account, "/conversations")
    assert [each["title"] for each in whole] == ["4", "0", "New Chat", "3", "1"]
    assert await pages(account, "/conversations?limit=1") == [[each] for each in whole]
    assert await pages(account, "/conversations?limit=3") == [whole[:3], whole[3:]]
    assert await pages(account, "/conversations?limit=5") == [whole]


async def test_messages_are_appended_paged_and_removed(account):
    assert await account.messages() == []
    plain = await account.append("Hi", " User")
    full = await account.append("a\0\u2028\ud83e", "assistant", reasoning="hm", images=["abc"])
    retried = [
        await account.json(
            "POST",
            "/messages",
            {"role": "user", "content": ""},
            201,
            headers={"Idempotency-Key": "k"},
        )
        for _ in range(2)
    ]

    assert plain.keys() == {"id", "role", "content", "createdAt"}
    assert (full["content"], full["reasoning"], full["images"]) == (
        "a\0\u2028\ufffd",
        "hm",
        ["abc"],
    )
    assert await pages(account, "/messages?limit=2") == [[plain, full], retried[1:]]
    await account.json("DELETE", f"/messages?fromId={full['id']}", status=204)
    assert await account.messages() == [plain]


async def test_a_deleted_conversation_is_hidden_until_set_back(account):
    await account.append("needle")
    await account.json("PATCH", "", {"isDeleted": True})
    for method, path in [("GET", ""), ("GET", "/messages"), ("PATCH", "")]:
        (await account.request(method, path, {"title": "x"})).refusal(404)
    assert (await account.json("GET", "/conversations/search?q=needle"))["messages"] == []

    restored = await account.json("PATCH", "", {"isDeleted": False, "title": " Needle "})
    (message,) = await account.messages()
    assert await account.json("GET", "/conversations/search?q=needle") == {
        "conversations": [{key: restored[key] for key in ("id", "title", "updatedAt")}],
        "messages": [
            {
                "messageId": message["id"],
                "conversationId": restored["id"],
                "conversationTitle": "Needle",
                "snippet": "needle",
                "role": "user",
                "match": "needle",
                "createdAt": message["createdAt"],
            }
        ],
    }
    await account.json("DELETE", "", status=204)
    (await account.request("PATCH", "", {"isDeleted": False})).refusal(404)


async def test_a_15_mb_photo_comes_back_whole(account):
    photo = "data:image/jpeg;base64," + "QUJD" * 5_000_000
    await account.append("Look", images=[photo])
    (message,) = await account.messages()
    assert (message["content"], message["images"] == [photo]) == ("Look", True)


async def test_large_messages_are_the_same_json_as_small_ones(account):
    long = 'é"\\\n\0🥧' * 60_000
    bodies = [
        {"content": long},
        {"content": "small"},
        {"content": "", "reasoning": long, "images": ["", "a"]},
        {"content": "x", "images": [long, "", long]},
    ]
    answers = [await account.append(**body) for body in bodies]
    assert [{k: a[k] for k in a.keys() - {"id", "role", "createdAt"}} for a in answers] == bodies
    assert await account.messages() == answers
    assert await pages(account, "/messages?limit=1") == [[answer] for answer in answers]


async def test_a_list_that_the_store_breaks_off_is_not_taken_for_whole(account, monkeypatch):
    async def fail(*_):
        raise Unavailable("store_unavailable", "MongoDB went down.")

    for size in (600_000, 600_000, 17_000_000):
        await account.append("x" * size)
    monkeypatch.setattr("breeze.store.conversations.bodies.text", fail)
    with pytest.raises(aiohttp.ClientPayloadError):
        await account.messages()


async def test_bad_input_is_refused(account):
    for method, path, body in [
        ("GET", "/conversations?limit=0", None),
        ("GET", "/messages?limit=ten", None),
        ("GET", "/messages?limit=2&cursor=é", None),
        ("GET", "/conversations?cursor=AAAA", None),
        ("PATCH", "", {"title": ""}),
        ("PATCH", "", {"title": "x" * 501}),
        ("PATCH", "", {"isPinned": "yes"}),
        ("POST", "/messages", {"content": "no role"}),
        ("POST", "/messages", {"role": "user"}),
        ("DELETE", "/messages", None),
    ]:
        (await account.request(method, path, body)).refusal(422)
    (await account.client.get("/conversations")).refusal(422)
    (await account.request("GET", "/conversations/not-an-id")).refusal(404)
    for query in ("%00", "%ff%ed%a0%bd", "%5C", "("):
        assert (await account.json("GET", f"/conversations/search?q={query}"))["messages"] == []


async def test_another_user_sees_and_changes_nothing(account, database):
    message = await account.append("secret")
    for user in (add_user(database), "not-an-id"):
        other = Account(account.client, user, account.path)
        for method, path in [
            ("GET", ""),
            ("PATCH", ""),
            ("DELETE", ""),
            ("GET", "/messages"),
            ("POST", "/messages"),
            ("DELETE", f"/messages?fromId={message['id']}"),
        ]:
            body = {"title": "x", "role": "user", "content": "x"}
            (await other.request(method, path, body)).refusal(404)
    other.user = add_user(database)
    assert await other.json("GET", "/conversations") == []
    assert (await other.json("GET", "/conversations/search?q=secret"))["messages"] == []
    assert await account.messages() == [message]


async def test_renaming_pinning_and_archiving_keep_a_conversations_place(account):
    oldest = account.path
    await account.new_conversation()
    before = [each["id"] for each in await account.json("GET", "/conversations")]
    for change in ({"title": "New"}, {"isPinned": True}, {"isPinned": False}, {"isArchived": True}):
        await account.json("PATCH", oldest, change)
    assert [each["id"] for each in await account.json("GET", "/conversations")] == before
