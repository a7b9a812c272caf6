import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from breeze.orchestrator.filters.widgets.body import MAX_BODY_CHARACTERS, BadWidget, mended_body
from tests.fakes.widgets import CARD, PIE, WIDGETS

NOTE = {"type": "card", "title": "A", "body": "B"}
SERIES = (
    '{"type": "chart", "variant": "bar", "x": ["a", "b"], "series": [{"name": "s", "data": %s}]}'
)


@pytest.mark.parametrize(
    "body",
    [
        '{"type": "card", "title": "A", "body": "B",}',
        "{'type': 'card', 'title': 'A', 'body': 'B'}",
        "{“type”: “card”, “title”: “A”, “body”: “B”}",
        '{type: "card", title: "A", body: "B", footer: None}',
        '{"type": "card" // the kind\n"title": "A" /* short */, "body": "B"}',
    ],
)
def test_punctuation_is_mended(body):
    assert json.loads(mended_body(body)) == NOTE


def test_a_string_keeps_its_line_breaks_backslashes_and_lookalike_syntax():
    body = """{"type": "card", "title": 'it\\'s "so"', "body": "C:\\dir\na, ] // True",}"""
    mended = json.loads(mended_body(body))
    assert (mended["title"], mended["body"]) == ('it\'s "so"', "C:\\dir\na, ] // True")


def test_a_missing_comma_between_rows_is_supplied():
    assert json.loads(mended_body(json.dumps(PIE).replace("}, {", "} {"))) == PIE


@pytest.mark.parametrize(
    "body",
    [
        "",
        *(SERIES % data for data in ("[1 000]", "[1, , 2]", "[1, ...]", "[1, NaN]", "[1, 1e999]")),
        *(SERIES % data for data in ("[1, 2+3]", "[1, 5%]", "[1, two]", "[1, null]", "[1, 010]")),
        '{"type": "card", "title": "A", "body": }',
        '{"type": "card", "title": "A", "body": "say "no" twice"}',
        '{"type": "card", "title": "A", "body": "B", "body": "C"}',
        json.dumps(CARD) + json.dumps(CARD),
        pytest.param("[" * 50_000, id="deep"),
        pytest.param(SERIES % f"[1, {'9' * 5000}]", id="long number"),
        pytest.param(json.dumps(CARD | {"body": "x" * MAX_BODY_CHARACTERS}), id="large"),
    ],
)
def test_nothing_is_guessed(body):
    with pytest.raises(BadWidget):
        mended_body(body)


@pytest.mark.parametrize("widget", WIDGETS)
def test_no_cut_off_body_is_completed(widget):
    body = json.dumps(widget)
    for length in range(len(body)):
        with pytest.raises(BadWidget, match="cut off"):
            mended_body(body[:length])


@given(st.text(), st.text(), st.booleans())
def test_mending_never_changes_a_string(title, text, escaped):
    card = NOTE | {"title": title, "body": text}
    assert json.loads(mended_body(json.dumps(card, ensure_ascii=escaped)[:-1] + ",}")) == card


def test_half_a_surrogate_pair_stays_an_escape():
    mended = mended_body('{"type": "card", "title": "A", "body": "\\ud83d",}')
    assert json.loads(mended.encode())["body"] == "\ud83d"


def test_the_reason_never_quotes_the_block():
    with pytest.raises(BadWidget, match=r"^its type is missing or unknown$"):
        mended_body('{"type": "secret"}')


def table(*rows, labels=("City", "Area (km²)")):
    columns = [{"key": k, "label": v} for k, v in zip(("city", "land_area"), labels, strict=True)]
    return json.dumps({"type": "table", "columns": columns, "rows": rows})


@pytest.mark.parametrize(
    "row",
    [
        {"City": "Bern", "Area (km²)": 52},
        {"city": "Bern", "area (km²) ": 52},
        {"CITY": "Bern", "landArea": 52},
    ],
)
def test_cells_under_a_label_or_a_respelt_key_go_to_their_column(row):
    mended = mended_body(table(row, {"city": "Chur"}))
    assert mended == table({"city": "Bern", "land_area": 52}, {"city": "Chur"}).replace(
        "\\u00b2", "²"
    )


@pytest.mark.parametrize(
    "body",
    [
        table({"town": "Bern", "size": 52}),
        table({"city": "Bern", "size": 52}),
        table({"city": "Bern", "City": "Chur"}),
        table({"City": "Bern", "CITY": "Chur"}),
        table({"Name": "Bern"}, labels=("Name", "name")),
        table({"city": "Bern"}).replace("land_area", "city"),
    ],
)
def test_a_table_that_would_lose_a_cell_is_no_widget(body):
    with pytest.raises(BadWidget, match="column"):
        mended_body(body)
