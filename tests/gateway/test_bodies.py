"""JSON in, and lines of JSON out."""

import json
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from breeze.common.errors import BreezeError, InvalidInput, TooLarge
from breeze.gateway.ndjson import error_line, event_line
from breeze.gateway.parsing import QUICK_VALUES, parse_into
from breeze.gateway.responses import refusal
from breeze.v1.chat_pb2 import Event
from breeze.v1.orchestrator_pb2 import CompletionRequest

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
# A body that may have many values is read by another scanner.
SCANNERS = st.sampled_from([0, QUICK_VALUES])
LINE_ENDS = st.sampled_from("\n\r\x0b\x0c\x1c\x1d\x1e\x85\u2028\u2029")


def parse(body, quick=QUICK_VALUES):
    request = CompletionRequest(user_id="from the header")
    with patch("breeze.gateway.parsing.QUICK_VALUES", quick):
        parse_into(body, request, FIELDS)
    return request


@given(REQUESTS, st.booleans(), SCANNERS)
def test_a_request_arrives_as_it_was_sent(fields, escaped, quick):
    body = json.dumps(fields | {"user_id": "other", "userId": "other"}, ensure_ascii=escaped)
    assert parse(body.encode(), quick) == CompletionRequest(**fields, user_id="from the header")


@given(st.dictionaries(KEYS, ANY_JSON).map(json.dumps) | st.text(), SCANNERS)
def test_any_body_is_read_or_refused_as_bad_input(body, quick):
    try:
        request = parse(body.encode(), quick)
    except InvalidInput:
        return
    assert CompletionRequest.FromString(request.SerializeToString()) == request


def test_values_are_limited_even_in_a_field_that_is_ignored():
    def body(values):
        return b'{"message": "Hi", "other": [%b]}' % b",".join([b"0"] * (values - 3))

    assert parse(body(500_000)).message == "Hi"
    with pytest.raises(TooLarge, match="500,000"):
        parse(body(500_001))


def test_deep_nesting_in_a_large_body_is_bad_input():
    with pytest.raises(InvalidInput):
        parse(b'{"other": ' + b"[" * QUICK_VALUES)


def test_a_wrong_type_is_named_by_its_path():
    with pytest.raises(InvalidInput, match=r"history\[1\]\.content must be a string"):
        parse(b'{"history": [{"content": "Hi"}, {"content": ["Hi"]}]}')


@given(st.text(st.characters(codec="utf-8") | LINE_ENDS, min_size=1))
def test_an_event_is_one_line_for_any_line_reader(text):
    for line in (
        event_line(Event(text=text)),
        event_line(Event(reasoning=text)),
        error_line(BreezeError("code", text)),
    ):
        assert line.decode().splitlines(keepends=True) == [line.decode()]
        assert line.endswith(b"\n")
        assert json.loads(line)["content"] == text


def test_every_kind_of_error_has_its_http_status():
    kinds = [BreezeError, *BreezeError.__subclasses__()]
    assert {kind.__name__: refusal(kind("code", "Why.")).status_code for kind in kinds} == {
        "Unauthenticated": 401,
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
