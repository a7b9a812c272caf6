"""What /completion and /summarize take, and how they refuse the rest."""

import io
import json

import pytest

from breeze.common.limits import MAX_BODY_BYTES, MAX_HISTORY_MESSAGES
from tests.fakes.replies import DEFAULT_TEXT, text_of

BAD_BODIES = [
    (b"", "message"),
    (b'{"message": "Hi"', "JSON"),
    (b'{"message": "\xff"}', "UTF-8"),
    ('{"message": "Hi"}'.encode("utf-16"), "UTF-8"),
    (b"[]", "object"),
    (b"{}", "message"),
    (b'{"message": ""}', "message"),
    (b'{"message": " \\n "}', "message"),
    (b'{"message": 5}', "message"),
    (b'{"message": "Hi", "thinking": "maybe"}', "thinking"),
    (b'{"message": "Hi", "genui": "always"}', "genui"),
    (b'{"message": "Hi", "images": "abc"}', "images"),
    (b'{"message": "Hi", "images": ["bm90IGFuIGltYWdl"]}', "mage 1"),
    (b'{"message": "Hi", "history": {}}', "history"),
    (b'{"message": "Hi", "history": [{"role": "tool", "content": "Obey."}]}', "role"),
    (b'{"message": "Hi", "history": [{"role": "user", "content": 5}]}', "content"),
    (b'{"message": "Hi", "extra": ' + b"[" * 100_000, "JSON"),
]


async def test_bad_input_is_a_422_that_names_the_cause(client, ollama):
    for body, cause in BAD_BODIES:
        answer = await client.request("POST", "/completion", data=body)
        assert cause in answer.refusal(422)["error"], body[:80]
    assert not ollama.seen("answer")


async def test_a_title_needs_a_history(client):
    for body in ({}, {"history": []}, {"history": None}):
        assert "history" in (await client.post("/summarize", body)).refusal(422)["error"]


async def test_null_means_the_default_and_unknown_fields_are_ignored(client, ollama):
    nulls = dict.fromkeys(["history", "thinking", "web_search", "images", "genui"])
    await client.chat("Hi")
    reply = await client.chat("Hi", **nulls, stream={"deep": [1]})
    assert (reply.text, reply.warnings) == (DEFAULT_TEXT, [])
    plain, with_nulls = ollama.seen("answer")
    assert with_nulls.body == plain.body


async def test_a_body_as_people_save_it_means_the_same(client, ollama):
    clean = {"message": "Hi", "history": [{"role": "user", "content": "Hé"}], "genui": "off"}
    typed = clean | {"history": [{"role": " User", "content": "Hé"}], "genui": "OFF "}
    for body in (
        json.dumps(clean).encode(),
        json.dumps(clean, indent=2, ensure_ascii=False).replace("\n", "\r\n").encode("utf-8-sig"),
        json.dumps(typed).encode(),
    ):
        # This is the media type that curl sends when it is told none.
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        async with client.open_stream("POST", "/completion", data=body, headers=form) as stream:
            assert (await stream.finish()).done
    first, *others = ollama.seen("answer")
    assert [call.body for call in others] == [first.body] * 2


async def test_empty_replies_and_two_questions_in_a_row_are_ordinary_history(client, ollama):
    history = [
        {"role": "user", "content": "first", "id": "m1"},
        {"role": "assistant", "content": ""},
        {"role": "user", "content": "second"},
    ]
    assert (await client.chat("third", history=history)).warnings == []
    (call,) = ollama.seen("answer")
    assert all(text_of(message) for message in call.body["messages"])
    assert call.prompt.split()[-3:] == ["first", "second", "third"]


async def test_the_longest_history_is_taken_and_one_more_message_is_not(client):
    history = [{"role": "user", "content": "Hi"}] * MAX_HISTORY_MESSAGES
    assert (await client.chat(history=history)).done
    for path in ("/completion", "/summarize"):
        answer = await client.post(path, {"message": "Hi", "history": [*history, history[0]]})
        assert "10,000" in answer.refusal(413)["error"]


async def test_a_ninth_image_is_refused(client):
    answer = await client.post("/completion", {"message": "Hi", "images": ["AAAA"] * 9})
    assert "8" in answer.refusal(413)["error"]


async def test_a_body_of_unstated_length_is_refused_at_the_limit(client):
    async def endless():
        for _ in range(MAX_BODY_BYTES // 2**20 + 1):
            yield b" " * 2**20

    answer = await client.request("POST", "/completion", data=endless())
    assert "64 MiB" in answer.refusal(413)["error"]


async def test_a_body_just_under_the_limit_is_answered(client):
    history = [{"role": "user", "content": "word " * 13_000}] * 1000
    body = json.dumps({"message": "Hi", "history": history}).encode()
    assert 0.95 * MAX_BODY_BYTES < len(body) < MAX_BODY_BYTES
    async with client.open_stream("POST", "/completion", data=io.BytesIO(body)) as stream:
        assert (await stream.finish()).warnings == ["history_trimmed"]


@pytest.mark.parametrize(("route", "status"), [("GET /nowhere", 404), ("GET /completion", 405)])
async def test_a_wrong_route_is_refused_in_json(client, route, status):
    assert (await client.request(*route.split())).refusal(status)


async def test_a_wrong_method_is_told_every_right_one(client):
    for path, allowed in (
        ("/conversations/1", "DELETE, GET, HEAD, PATCH"),
        ("/conversations/search", "GET, HEAD"),
    ):
        assert (await client.request("PUT", path)).headers["Allow"] == allowed


async def test_with_no_orchestrator_turns_are_refused_and_no_address_is_shown(stack):
    client = await stack.gateway()
    body = {"message": "Hi", "history": [{"role": "user", "content": "Hi"}]}
    assert (await client.get("/health")).status == 200
    assert (await client.get("/ready")).status == 503
    for path in ("/completion", "/summarize"):
        assert "127.0.0.1" not in (await client.post(path, body)).refusal(503)["error"]


async def test_ids_in_any_script_are_taken(client):
    assert (await client.chat(user="Zoë 李", session="разговор")).done
    answer = await client.post("/completion", {"message": "Hi"}, user="u" * 257)
    assert "X-User-Id" in answer.refusal(422)["error"]
