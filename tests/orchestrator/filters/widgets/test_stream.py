import json
import sys
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breeze.common.widgets import read_widget
from breeze.orchestrator.filters.widgets.stream import WidgetFilter
from tests.fakes.widgets import CARD, DIALECTS, PIE, WIDGETS, blocks, fenced

GOOD = json.dumps(CARD)
SLIPPED = GOOD[:-1] + ",}"
BAD = '{"type": "card"}'


def run(pieces):
    widgets = WidgetFilter()
    text = "".join(map(widgets.feed, pieces)) + widgets.finish()
    return text, [warning.code for warning in widgets.warnings]


def filtered(text):
    """The same whole as by the character."""
    assert run([text]) == run(text)
    return run(text)


@pytest.mark.parametrize("widget", WIDGETS)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_valid_block_leaves_as_it_came(widget, newline):
    text = f"Look:\n\n{fenced(json.dumps(widget, indent=2))}\nDone.".replace("\n", newline)
    assert filtered(text) == (text, [])


def test_backticks_inside_a_string_do_not_close_the_block():
    text = fenced(CARD | {"body": "Run ```ls``` or\n```\nls\n```"})
    assert filtered(text) == (text, [])


@pytest.mark.parametrize(
    "text",
    [
        fenced(SLIPPED),
        fenced(GOOD, "Breeze-UI"),
        fenced(GOOD, "breeze-ui json"),
        f"```breeze-ui {GOOD}\n```",
        f"```breeze-ui\n{GOOD}```",
        f"```breeze-ui\n{GOOD}\n``",
        f"```breeze-ui\n{GOOD}",
    ],
)
def test_a_slip_is_mended(text):
    assert filtered(text) == (fenced(CARD), [])


def test_prose_after_a_fence_on_the_line_of_the_json_is_prose():
    assert filtered(f"```breeze-ui\n{GOOD}```\nNext\n{fenced(PIE)}") == (
        f"{fenced(CARD)}\nNext\n{fenced(PIE)}",
        [],
    )


def test_a_block_that_was_cut_off_is_plain_json():
    cut = json.dumps(PIE)[:-3]
    assert filtered(f"Hi\n```breeze-ui\n{cut}") == (
        "Hi\n" + fenced(cut, "json"),
        ["invalid_widget"],
    )


PLACES = [
    "~~~breeze-ui\n@\n~~~",
    "`````  breeze-ui\n@\n``````  ",
    "   ```breeze-ui\n@\n```",
    "```BREEZE-UI\r\n@\r\n```\r\n",
    "```breeze\\-ui\n@\n```",
    "```&#98;reeze-ui\n@\n```",
    "> ```breeze-ui\n> @\n> ```",
    "> ```breeze-ui\n> @\nafter the quote",
    "- ```breeze-ui\n  @\n  ```",
    ">- ```breeze-ui\n>\t@\n>\t```",
    "1. One\n\n   - Two\n\n     ```breeze-ui\n     @\n     ```\n2. Three",
    "- ```python\n  left open\n```breeze-ui\n@\n```",
    "<details>\n\n```breeze-ui\n@\n```\n</details>",
]


@pytest.mark.parametrize("place", PLACES)
def test_a_block_is_found_wherever_a_renderer_finds_it(place):
    text, warnings = filtered(place.replace("@", SLIPPED))
    assert ([json.loads(body) for body in blocks(text)], warnings) == ([CARD], [])

    text, warnings = filtered(place.replace("@", BAD))
    assert (blocks(text), warnings) == ([], ["invalid_widget"])
    assert [body.strip() for body in blocks(text, "json")] == [BAD]


@pytest.mark.parametrize(
    "text",
    [
        f"````markdown\n{fenced(BAD)}\n````",
        f"~~~\n{fenced(BAD)}\n~~~",
        f"- ````\n  ```breeze-ui\n  {BAD}\n  ```\n  ````",
        f"Code:\n\n    ```breeze-ui\n    {BAD}\n    ```",
        f"```breeze-ui {BAD}``` is inline",
        "Write ```breeze-ui to open one.",
        fenced(BAD, "breeze-uikit"),
        "Ends in ``",
        "Ends in\r",
    ],
)
def test_what_only_looks_like_a_block_is_unchanged(text):
    assert filtered(text) == (text, [])


def test_a_fence_that_html_may_hide_does_not_shelter_a_block():
    text, warnings = filtered(f"<div>\n```\n\n{fenced(BAD)}")
    assert (text, warnings) == (f"<div>\n```\n\n{fenced(BAD, 'json')}", ["invalid_widget"])


def test_prose_leaves_at_once_and_a_block_when_it_closes():
    widgets = WidgetFilter()
    for piece in ["1", ".", " Use `", "ls", "`\n", "`ls", "`\n", "```py", "\nx", "\n```\n", "> "]:
        assert widgets.feed(piece) == piece
    assert widgets.feed("\n```bre") == "\n"
    assert widgets.feed(f"eze-ui\n{GOOD}\n```") == ""
    assert widgets.feed("\nSo") == fenced(CARD) + "\nSo"


MARGINS = ["", "", "", " ", "  ", "   ", "    ", "\t", "> ", ">", "- ", "-", "1. ", "2) ", "*\t"]
OTHER = ["```", "````", "~~~", "```py", "``` `", "text", "", "", "# Title", "---", "===", GOOD, BAD]
OPENERS = ["```breeze-ui", "~~~breeze-ui", "````Breeze-UI x", f"```breeze-ui {GOOD}"]
DIALECT = ["<div>", "<pre>", "</pre>", "<!--", "-->", "a|b", "-|-", "[a]: b", GOOD + "```"]


@st.composite
def replies(draw, contents, bodies=()):
    """Lines and whole blocks, under margins that often carry on from line to line."""
    pick = draw(st.randoms(use_true_random=True)).choice
    lines, margin = [], ""
    for _ in range(pick(range(1, 10))):
        margin = pick([margin, margin + pick(MARGINS), pick(MARGINS), ""])
        group = [pick(contents)]
        if bodies and pick([True, False, False]):
            group = ["```breeze-ui", pick(bodies), pick(["```", "```", "````", "    ```"])]
        for line in group:
            lines.append(margin + line + pick(["\n", "\n", "\n", "\r\n", "\r"]))
            margin = "".join(c if c in ">\t" else " " for c in margin)
    return "".join(lines)[: pick([None, None, -1, -3])]


ANY_REPLY = replies(OTHER + OPENERS + DIALECT, [GOOD, SLIPPED, BAD])


@settings(max_examples=1000)
@given(ANY_REPLY)
def test_no_renderer_finds_an_invalid_block(reply):
    text, _ = run([reply])
    for dialect in DIALECTS:
        for body in blocks(text, dialect=dialect):
            assert read_widget(json.loads(body)).plain() == json.loads(body) == CARD


@settings(max_examples=300)
@given(ANY_REPLY, st.lists(st.integers(0, 400)))
def test_the_pieces_make_no_difference(reply, cuts):
    edges = [0, *sorted(cuts), None]
    pieces = [reply[start:end] for start, end in pairwise(edges)]
    assert run(pieces) == run([reply]) == run(reply)


@settings(max_examples=500)
@given(replies(OTHER + OPENERS, [BAD]))
def test_text_changes_only_if_it_holds_a_block(reply):
    text, _ = run([reply])
    if not blocks(reply) and "breeze-u" not in reply[-12:].lower():
        assert text == reply


@given(st.text(), st.text())
def test_text_around_a_block_is_unchanged(before, after):
    def reply(body):
        return f"Say {' '.join(before.splitlines())}\n{fenced(body)}\n{after}"

    assert run(reply(SLIPPED)) == (reply(CARD), [])


def _work(text):
    """Calls made, each weighed by the length of the strings that its frame holds."""
    total = 0

    def count(frame, _event, _argument):
        nonlocal total
        total += 1 + sum(len(v) for v in frame.f_locals.values() if isinstance(v, str)) // 100

    pieces = [text[start : start + 4] for start in range(0, len(text), 4)]
    sys.setprofile(count)
    try:
        run(pieces)
    finally:
        sys.setprofile(None)
    return total


@pytest.mark.parametrize(
    ("start", "unit"),
    [
        ("", "word "),
        ("", "`"),
        ("", "> "),
        ("```breeze-ui ", "x"),
        ("```breeze-ui\n", "{}```\n"),
        ("", "```breeze-ui\n{\n```\n"),
    ],
)
def test_work_grows_with_the_text_and_no_faster(start, unit):
    count = 800 // len(unit)
    assert _work(start + unit * count * 10) < 20 * _work(start + unit * count)
