import re

from breeze.common.widgets import widget_schema
from breeze.orchestrator.filters.widgets.stream import WidgetFilter
from breeze.orchestrator.prompts.widgets import widget_prompt
from tests.fakes.widgets import blocks


def test_the_prompt_names_every_key_and_keyword():
    words = set(re.findall(r"\w+", widget_prompt()))
    for definition in widget_schema()["$defs"].values():
        for key, field in definition["properties"].items():
            assert {key, field.get("const", key), *field.get("enum", ())} <= words


def test_the_example_in_the_prompt_is_a_valid_widget():
    widgets = WidgetFilter()
    assert len(blocks(widget_prompt())) == 1
    assert widgets.feed(widget_prompt()) + widgets.finish() == widget_prompt()
