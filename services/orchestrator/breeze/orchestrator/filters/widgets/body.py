"""Checks the body of one widget block."""

import json
from typing import Any

from pydantic import ValidationError

from breeze.common.widgets import read_widget
from breeze.orchestrator.filters.widgets.syntax import mend_syntax

# The check runs on the event loop.
MAX_BODY_CHARACTERS = 100_000


class BadWidget(Exception):
    """The message names the broken rule, and never quotes the block."""


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        # Two rows have run together, and keeping the last value would lose one in silence.
        raise BadWidget("an object repeats a key")
    return fields


def _decoded(text: str) -> Any:
    return json.loads(text, object_pairs_hook=_object)


def _rule(error: ValidationError) -> str:
    problem = error.errors()[0]
    if problem["type"] == "value_error":
        return problem["msg"].removeprefix("Value error, ")
    if problem["type"].startswith("union_tag"):
        return "its type is missing or unknown"
    if problem["type"] == "missing":
        return f"it lacks the key {problem['loc'][-1]}"
    return "a value has the wrong type or size"


def mended_body(body: str) -> str:
    """`body` itself if it is valid, or else its mended form on one line. Raises BadWidget."""
    if len(body) > MAX_BODY_CHARACTERS:
        raise BadWidget(f"it is longer than {MAX_BODY_CHARACTERS:,} characters")
    try:
        try:
            value, well_formed = _decoded(body), True
        except json.JSONDecodeError:
            value, well_formed = _decoded(mend_syntax(body)), False
        widget = read_widget(value).plain()
    except ValidationError as error:
        raise BadWidget(_rule(error)) from None
    except (ValueError, RecursionError):
        raise BadWidget("its JSON is broken or was cut off") from None
    return body if well_formed and widget == value else one_line(widget)


def one_line(widget: object) -> str:
    # Half a surrogate pair, which JSON can name but UTF-8 cannot carry, stays an escape.
    return json.dumps(widget, ensure_ascii=False).encode(errors="backslashreplace").decode()
