import io
import json

import pytest
from rich.console import Console
from rich.text import Text

from breeze.cli.chat.view import reply_view
from breeze.cli.chat.widgets import draw
from breeze.common.widgets import read_widget
from tests.fakes.widgets import CARD, COMPARISON, LINES, METRICS, PIE, TABLE, TABS, WIDGETS, fenced


def drawn(widget, width=80):
    console = Console(file=io.StringIO(), width=width)
    console.print(draw(read_widget(widget)))
    return console.file.getvalue()


def streamed(*events):
    """All that is sent to a terminal. Rich's markup is on, as it is by default."""
    console = Console(file=io.StringIO(), force_terminal=True, width=80, _environ={"TERM": "xterm"})
    with reply_view(console) as view:
        for kind, text in events:
            for character in text:
                view.show(kind, character)
    return console.file.getvalue()


@pytest.mark.parametrize(
    ("widget", "shown"),
    [
        (CARD, ["New", "Note", "Text", "End"]),
        (PIE, ["Pets", "Cats", "3 (75%)", "1 (25%)"]),
        (LINES, ["By year", "2026", "Swim", "40.5 km", "-6 km"]),
        (METRICS, ["Users", "8400", "+3%", "2%"]),
        (TABLE, ["City", "東京", "yes", "Bern"]),
        (COMPARISON, ["Coffee", "Caffeine", "95 mg"]),
        (TABS, ["Views", "One", "Two", "Cats", "Bern"]),
    ],
)
@pytest.mark.parametrize("width", [40, 120])
def test_a_widget_shows_all_its_values(widget, shown, width):
    text = drawn(widget, width)
    assert [value for value in shown if value not in text] == []


def test_bars_are_in_proportion():
    _, cats, dogs = drawn(PIE).splitlines()
    assert (cats.count("█"), dogs.count("█")) == (40, 13)


@pytest.mark.parametrize("values", [[0, 0], [-1, -2], [1.7e308, -1.7e308], [1.7e308, 1.7e308]])
def test_extreme_values_are_drawn(values):
    text = drawn(PIE | {"data": [{"name": "n", "value": value} for value in values]})
    assert len(text.splitlines()) == 3


@pytest.mark.parametrize("widget", WIDGETS)
def test_a_widget_cannot_carry_escapes_or_markup(widget):
    body = json.dumps(widget)
    for word in ("Note", "Pets", "Cats", "Swim", "Users", "City", "Bern", "Tea", "One", "Views"):
        body = body.replace(f'"{word}"', r'"[/x][red]\u001b]0;t\u0007\u009b"')
    sent = streamed(("text", fenced(body)))
    assert "[/x][red]]0;t" in sent
    assert not any(code in sent for code in ("\x1b]", "\x07", "\x9b", '"type"'))


@pytest.mark.parametrize("kind", ["text", "reasoning"])
def test_text_cannot_carry_escapes_or_markup(kind):
    sent = streamed((kind, "[bold]List<T>[/x] \x1b]52;c;eA==\x07\x1b[2J &#27;[2J \u202eab"))
    assert "[bold]List<T>[/x]" in Text.from_ansi(sent.replace("\r", "\n")).plain
    assert not any(code in sent for code in ("\x1b]", "\x1b[2J", "\x07", "\u202e"))


def test_a_link_shows_where_it_leads():
    assert "https://example.com/a" in streamed(("text", "[the bank](https://example.com/a)"))


def test_reasoning_is_dim_and_markdown_is_rendered():
    sent = streamed(("reasoning", "Let me see."), ("text", "It is **four**."))
    assert "\x1b[2;3mLet me see.\x1b[0m" in sent
    assert "It is \x1b[1mfour\x1b[0m." in sent
