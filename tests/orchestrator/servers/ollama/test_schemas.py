import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breeze.common.errors import InvalidInput
from breeze.orchestrator.servers.ollama.schemas import compilable

PIECES = [
    r"a",
    r"1",
    r"-",
    r"\d",
    r"\w",
    r"\D",
    r"\.",
    r"\-",
    r"[a\d]",
    r"[^\]\-]",
    r"(",
    r"(?:",
    r")",
    r"|",
    r"*",
    r"+",
    r"?",
    r"{2}",
    r".",
]


def safe(schema):
    wrapped = {"type": "json_schema", "json_schema": {"name": "x", "schema": schema}}
    return compilable(wrapped)["json_schema"]["schema"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_a_pattern_is_refused_or_keeps_its_meaning(pattern):
    with suppress(InvalidInput):
        written = safe({"pattern": pattern})["pattern"]
        assert not re.search(r"\\[^x]|\(\?", written)
        for text in ("", "a", "1", "-", ".", "]", "a1", "aa", "1.1", "a-1"):
            assert bool(re.fullmatch(written, text)) == bool(re.fullmatch(pattern, text))


def test_only_what_would_crash_is_changed():
    named = {
        "pattern": {"maxLength": 5000, "enum": [{"pattern": "("}]},
        "next": {"$ref": "#/$defs/a"},
    }
    schema = {"$ref": "#/$defs/a", "$defs": {"a": {"type": "object", "properties": named}}}
    found = safe(schema)["$defs"]["a"]["properties"]
    assert found == named | {"pattern": {"enum": [{"pattern": "("}]}}
    assert compilable({"type": "json_object"}) == {"type": "json_object"}


@pytest.mark.parametrize(
    "schema",
    [
        *({"pattern": pattern} for pattern in ("(a", "(?=a)", "a{3000}", "(a*|b)+", r"\bx", 5)),
        {"minLength": 3000},
        {"minItems": 5, "maxItems": 2},
        {"type": "integer", "exclusiveMinimum": 5, "exclusiveMaximum": 6},
        {"enum": []},
        {"$ref": "#/$defs/a", "$defs": {"a": {"anyOf": [{"$ref": "#/$defs/a"}]}}},
        {"$ref": "#/$defs/absent"},
    ],
)
def test_what_cannot_be_compiled_is_refused(schema):
    with pytest.raises(InvalidInput, match="response_format"):
        safe(schema)


@pytest.mark.timeout(20)
def test_each_reference_is_followed_once():
    levels = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 20} for n in range(30)}
    schema = {"$ref": "#/$defs/d0", "$defs": levels | {"d30": {"type": "null"}}}
    assert safe(schema) == schema
