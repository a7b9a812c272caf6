"""JSON in, and lines of JSON out."""

import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breeze.common.errors import BreezeError, InvalidInput, TooLarge
from breeze.gateway.http.parsing import parse
from breeze.gateway.http.responses import refusal
from breeze.gateway.routes.chat import CompletionRequest
from breeze.gateway.routes.events import Ndjson
from breeze.v1.chat_pb2 import Event

FIELDS = ("message", "history", "thinking", "web_search", "images", "genui")
KEYS = st.sampled_from([*FIELDS, "role", "content", "user_id"])
ANY_TEXT = st.text(st.characters() | st.characters(categories=["Cs"]), max_size=8)
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | ANY_TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
REQUESTS = st.fixed_dictionaries(
    {"message": st.text()},
    optional={
        "history": st.lists(st.fixed_dictionaries({"role": st.text(), "content": st.text()})),
        "thinking": st.booleans(),
        "web_search": st.booleans(),
        "images": st.lists(st.text()),
        "genui": st.text(),
    },
)
LINE_ENDS = st.sampled_from("\n\r\x0b\x0c\x1c\x1d\x1e\x85\u2028\u2029")


def read(body):
    return parse(bytearray(body), CompletionRequest)[0]


@given(REQUESTS, st.booleans())
def test_a_request_arrives_as_it_was_sent(fields, escaped):
    body = json.dumps(fields | {"user_id": "other"}, ensure_ascii=escaped)
    given = msgspec.to_builtins(read(body.encode()))
    for message in given["history"] or ():
        del message["sources"]
    assert {name: given[name] for name in fields} == fields


@given(st.dictionaries(KEYS, ANY_JSON).map(json.dumps) | st.text())
def test_any_body_is_read_or_refused_as_bad_input(body):
    try:
        request = read(body.encode())
    except InvalidInput:
        return
    assert read(msgspec.json.encode(request)) == request


def test_a_whole_number_may_have_a_point():
    request, document = parse(bytearray(b'{"max_tokens": 1e2, "seed": 7.0}'), CompletionRequest)
    assert (request.max_tokens, msgspec.json.encode(document["seed"])) == (100, b"7")
    with pytest.raises(InvalidInput, match="max_tokens must be a whole number"):
        read(b'{"max_tokens": 1.5}')


def test_a_key_is_taken_in_either_style():
    assert read(b'{"webSearch": false}') == read(b'{"web_search": false}') != read(b"")


def test_values_are_limited_even_in_a_field_that_is_ignored():
    def body(values):
        return rb'{"message": "\",[{\\", "other": [%b]}' % b",".join([b"0"] * (values - 3))

    assert read(body(500_000)).message == '",[{\\'
    with pytest.raises(TooLarge, match="500,000"):
        read(body(500_001))


def test_only_text_and_images_may_be_long():
    long = "," * 1_000_001
    assert read(json.dumps({"message": long, "history": [{"content": long}]}).encode())
    for fields in ({"genui": long}, {"history": [{"role": long}]}):
        with pytest.raises(TooLarge, match="1,000,000"):
            read(json.dumps(fields).encode())


def test_a_wrong_type_is_named_by_its_path():
    with pytest.raises(InvalidInput, match=r"history\[1\]\.content must be a string"):
        read(b'{"history": [{"content": "Hi"}, {"content": ["Hi"]}]}')


@given(st.text(st.characters(codec="utf-8") | LINE_ENDS, min_size=1))
def test_an_event_is_one_line_for_any_line_reader(text):
    for line in (
        Ndjson().text(text),
        Ndjson().event(Event(reasoning=text)),
        Ndjson().error(BreezeError("code", text)),
    ):
        assert line.decode().splitlines(keepends=True) == [line.decode()]
        assert line.endswith(b"\n")
        assert json.loads(line)["content"] == text


def test_every_kind_of_error_has_its_http_status():
    kinds = [BreezeError, *BreezeError.__subclasses__()]
    assert {kind.__name__: refusal(kind("code", "Why."), "/").status_code for kind in kinds} == {
        "Unauthenticated": 401,
        "Forbidden": 403,
        "NotFound": 404,
        "AlreadyExists": 409,
        "Conflict": 409,
        "TooLarge": 413,
        "InvalidInput": 422,
        "Unsupported": 422,
        "RateLimited": 429,
        "BreezeError": 500,
        "Unavailable": 503,
    }
