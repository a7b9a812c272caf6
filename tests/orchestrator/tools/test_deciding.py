import json
from datetime import date
from itertools import product, starmap

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from breeze.orchestrator.tools.deciding import (
    Decision,
    Offer,
    read_decision,
    schema_request,
    tool_request,
)

URL = "https://example.com/Report/"
ALL = Offer(search=True, urls=[URL], widget=True)
OFFERS = list(filter(None, starmap(Offer, product([True, False], [[URL], []], [True, False]))))
TODAY = date(2027, 1, 4)
PREFIX = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]


def calls(*pairs):
    functions = [{"name": name, "arguments": json.dumps(given)} for name, given in pairs]
    return {"content": "", "tool_calls": [{"index": 0, "function": f} for f in functions]}


def test_an_offer_of_nothing_is_false():
    assert not Offer(search=False, urls=[], widget=False)
    assert len(OFFERS) == 7


@pytest.mark.parametrize("offer", OFFERS)
def test_only_usable_tools_are_defined_and_described(offer):
    request = tool_request(offer, "Hi", [], TODAY)
    defined = [tool["function"]["name"] for tool in request["tools"]]
    usable = {"web_search": offer.search, "fetch_url": offer.urls, "show_widget": offer.widget}
    for name, offered in usable.items():
        assert (name in defined) == (name in request["messages"][0]["content"]) == bool(offered)


def test_a_tool_request_is_short_and_keeps_both_ends_of_the_message():
    history = [(role, f"{n} " + "長" * 9000) for n in range(50) for role in ("user", "assistant")]
    request = tool_request(ALL, "Check: " + "語" * 90_000 + " Is it true?", history, TODAY)
    system, *recent, last = (message["content"] for message in request["messages"])
    assert system == tool_request(ALL, "Other", [], TODAY)["messages"][0]["content"]
    assert [content[:2] for content in recent] == ["48", "48", "49", "49"]
    assert len("".join(recent).encode()) <= 1500
    assert len(last.encode()) <= 2000
    assert (last[:6], last[-11:]) == ("Check:", "Is it true?")


def test_a_schema_request_begins_as_the_answer_will():
    request = schema_request(ALL, PREFIX, "Why?")
    *prefix, last = request["messages"]
    assert prefix == PREFIX
    assert last["content"].startswith("Why?\n")
    assert len(last["content"]) < 400
    assert "tools" not in request


@pytest.mark.parametrize("offer", OFFERS)
def test_a_schema_allows_every_offered_decision_and_no_other(offer):
    request = schema_request(offer, PREFIX, "Why?")
    schema = request["response_format"]["json_schema"]["schema"]
    decisions = set()
    for form in schema.get("anyOf", [schema]):
        for kind, read in product(form["properties"]["kind"]["enum"], [True, False]):
            values = {"kind": kind, "read": read, "query": "news"}
            reply = {key: values[key] for key in form["required"]}
            Draft202012Validator(schema).validate(reply)
            assert f'"{kind}"' in request["messages"][-1]["content"]
            decision = read_decision(ALL, {"content": json.dumps(reply)})
            decisions.add((bool(decision.queries), bool(decision.urls), decision.widget))
    choices = ({False, bool(offered)} for offered in (offer.search, offer.urls, offer.widget))
    assert decisions == set(product(*choices))


def test_good_calls_count_once_among_bad_ones():
    reply = calls(
        ("web_search", {"query": " Oslo\nweather "}),
        ("web_search", {"query": "oslo WEATHER"}),
        ("web_search", {"query": ["a", "list"]}),
        ("web_search", {"query": " "}),
        ("web_search", None),
        ("send_mail", {"query": "no"}),
        ("show_widget", {"type": "line"}),
        ("fetch_url", {"url": URL}),
        ("fetch_url", {"url": "example.com/report"}),
    )
    assert read_decision(ALL, reply) == Decision(["Oslo weather"], [URL], widget=True)
    assert read_decision(Offer(False, [], False), reply) == Decision()


def test_an_argument_wrapped_in_its_definition_is_read():
    reply = calls(("web_search", {"query": {"type": "string", "value": "weather in Paris"}}))
    assert read_decision(ALL, reply).queries == ["weather in Paris"]


@pytest.mark.parametrize("url", ["https://example.com/", f"{URL}?chat=secret", "", None])
def test_only_a_url_that_the_user_wrote_is_fetched(url):
    assert read_decision(ALL, calls(("fetch_url", {"url": url}))).urls == []


def test_queries_are_few_short_and_clean():
    reply = calls(*(("web_search", {"query": f"{n}\0\ud83d" + "x" * 900}) for n in range(9)))
    assert read_decision(ALL, reply).queries == [f"{n}" + "x" * 197 for n in range(3)]


WORDS = st.sampled_from(
    ["tool_calls", "function", "name", "arguments", "content", "kind", "query", "web_search"]
)
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS | st.text(max_size=5),
    lambda junk: st.lists(junk, max_size=2) | st.dictionaries(WORDS, junk, max_size=3),
)


@given(JUNK, JUNK, JUNK)
def test_no_reply_raises_or_exceeds_the_offer(content, call, arguments):
    named = [{"function": {"name": n, "arguments": arguments}} for n in ("web_search", "fetch_url")]
    offer = Offer(search=False, urls=[URL], widget=False)
    assert read_decision(offer, {"content": content, "tool_calls": [call, *named]}) == Decision()
    assert read_decision(offer, {"content": json.dumps(content), "tool_calls": call}) == Decision()
