import json
from datetime import date
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from breeze.orchestrator.chat.message import Message
from breeze.orchestrator.tools.deciding import by_schema, by_tools
from breeze.orchestrator.tools.deciding.grammar import in_words, shape_of
from breeze.orchestrator.tools.deciding.offer import Decision, Link, Offer, accepted
from breeze.orchestrator.tools.tool import Tool

URL = "https://example.com/Report/"
LINK = Link("https://example.org/dogs", "Dogs")
TOOL = Tool("crm__balance", "What is owed.", {"type": "object", "properties": {}}, None)
ALL = Offer(True, [URL], True, [LINK], [TOOL])
CHOICES = product([True, False], [[URL], []], [True, False], [[LINK], []], [[TOOL], []])
OFFERS = [offer for choice in CHOICES if (offer := Offer(*choice))]
TODAY = date(2027, 1, 4)
PREFIX = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]


def read(offer, *pairs):
    functions = [{"name": name, "arguments": json.dumps(given)} for name, given in pairs]
    message = {"tool_calls": [{"index": 0, "function": function} for function in functions]}
    return accepted(offer, by_tools.calls_in(message))


def test_only_usable_tools_are_defined_and_described():
    for offer in OFFERS:
        request = by_tools.request(offer, "Hi", [], TODAY)
        defined = [tool["function"]["name"] for tool in request["tools"]]
        usable = {
            "web_search": offer.search,
            "fetch_url": offer.urls or offer.links,
            "show_widget": offer.widget,
            TOOL.name: offer.tools,
        }
        for name, offered in usable.items():
            assert (name in defined) == (name in request["messages"][0]["content"]) == bool(offered)


def test_a_tool_request_is_short_and_keeps_both_ends_of_the_message():
    roles = ("user", "assistant")
    history = [Message(role, f"{n} " + "長" * 9000) for n in range(50) for role in roles]
    request = by_tools.request(ALL, "Check: " + "語" * 90_000 + " Is it true?", history, TODAY)
    system, *recent, last = (message["content"] for message in request["messages"])
    assert system == by_tools.request(ALL, "Other", [], TODAY)["messages"][0]["content"]
    assert [content[:2] for content in recent] == ["48", "48", "49", "49"]
    assert len("".join(recent).encode()) <= 1500
    assert len(last.encode()) <= 2000
    assert (last[:6], last[-11:]) == ("Check:", "Is it true?")


def test_a_schema_request_begins_as_the_answer_will():
    request = by_schema.request(Offer(search=True, widget=True), PREFIX, "Why?")
    *prefix, last = request["messages"]
    assert prefix == PREFIX
    assert last["content"].startswith("Why?\n")
    assert len(last["content"]) < 400
    assert "tools" not in request


def test_a_tool_is_named_first_and_its_arguments_are_told_in_words():
    properties = {
        "item": {"type": "string", "description": "Its name"},
        "unit": {"enum": ["kg", "l"]},
        "at": {"type": "array", "items": {"properties": {"shelf": {"type": "integer"}}}},
    }
    tool = Tool("stock", "Counts.", {"properties": properties, "required": ["item"]}, None)
    asked = by_schema.request(Offer(tools=[tool]), PREFIX, "Why?")["messages"][-1]["content"]
    assert 'one of: "stock", "chat"' in asked
    assert (
        'Arguments: item (string: Its name), unit (optional "kg" or "l"), '
        "at (optional list of shelf (optional integer))\n"
    ) in asked


def test_a_schema_allows_every_offered_decision_and_no_other():
    free = {"read": [True, False], "query": ["news"], "arguments": [{}]}
    for offer in OFFERS:
        request = by_schema.request(offer, PREFIX, "Why?")
        schema = request["response_format"]["json_schema"]["schema"]
        decisions = []
        for form in schema["anyOf"]:
            fields = form["properties"]
            for values in product(*(fields[key].get("enum") or free[key] for key in fields)):
                reply = dict(zip(fields, values, strict=True))
                assert f'"{reply["kind"]}"' in request["messages"][-1]["content"]
                decisions.append(accepted(ALL, by_schema.calls_in(ALL, reply)))
        assert Decision() in decisions
        assert {url for each in decisions for url in each.urls} == set(offer.readable)
        kinds = {(bool(each.queries), bool(each.calls), each.widget) for each in decisions}
        wanted = product(*({False, bool(x)} for x in (offer.search, offer.tools, offer.widget)))
        assert kinds == {kind for kind in wanted if not (kind[0] and kind[1])}


def test_good_calls_count_once_among_bad_ones():
    calls = [
        ("web_search", {"query": " Oslo\nweather "}),
        ("web_search", {"query": "oslo WEATHER"}),
        ("web_search", {"query": ["a", "list"]}),
        ("web_search", {"query": " "}),
        ("web_search", None),
        ("send_mail", {"query": "no"}),
        ("show_widget", {"type": "line"}),
        ("fetch_url", {"url": URL}),
        ("fetch_url", {"url": "example.com/report"}),
        (TOOL.name, {"a": 1, "b": 2}),
        (TOOL.name, {"b": 2, "a": 1}),
        (TOOL.name, {"a": float("nan")}),
        (TOOL.name, {"a": "\ud83d"}),
    ]
    expected = Decision(["Oslo weather"], [URL], True, [(TOOL.name, {"a": 1, "b": 2})])
    assert read(ALL, *calls) == expected
    assert read(Offer(), *calls) == Decision()


def test_an_argument_wrapped_in_its_definition_is_read():
    call = ("web_search", {"query": {"type": "string", "value": "weather in Paris"}})
    assert read(ALL, call).queries == ["weather in Paris"]


@pytest.mark.parametrize("url", ["https://example.com/", f"{URL}?chat=secret", "", None])
def test_only_a_url_of_the_conversation_is_fetched(url):
    assert read(ALL, ("fetch_url", {"url": url})).urls == []


def test_queries_are_few_short_and_clean():
    calls = (("web_search", {"query": f"{n}\0" + "x" * 900}) for n in range(9))
    assert read(ALL, *calls).queries == [f"{n}" + "x" * 198 for n in range(3)]


def junk(*words):
    word = st.sampled_from(words)
    return st.recursive(
        st.none() | st.booleans() | st.integers() | word | st.text(max_size=5),
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(word, inner, max_size=4),
    )


REPLIES = junk("function", "name", "arguments", "kind", "data", "page", "web_search", "news")
SCHEMAS = junk(
    *("type", "object", "array", "string", "properties", "items", "required", "enum", "const"),
    *("anyOf", "allOf", "$ref", "#", "#/properties", "pattern", "maxLength", "description"),
)


@given(REPLIES, REPLIES)
def test_no_reply_raises_or_exceeds_the_offer(call, value):
    named = [{"function": {"name": n, "arguments": value}} for n in ("web_search", "fetch_url")]
    offer = Offer(urls=[URL])
    assert accepted(offer, by_tools.calls_in({"tool_calls": [call, *named]})) == Decision()
    decided = dict.fromkeys(("kind", "data", "page", "arguments"), value)
    assert accepted(offer, by_schema.calls_in(offer, decided)) == Decision()


@given(SCHEMAS, SCHEMAS)
def test_any_schema_gives_a_valid_and_bounded_shape(one, other):
    shape = shape_of({"type": "object", "properties": {"a": one, "b": other, "c": {"$ref": "#"}}})
    Draft202012Validator.check_schema(shape)
    assert list(shape["properties"]) == ["a", "b", "c"]
    assert len(json.dumps(shape)) < 20_000
    assert in_words(shape).startswith("a (optional ")
