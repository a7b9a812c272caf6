"""The widget grammar. The validator, the model's prompt and the JSON Schema all come from here.

Reading forgives the slips that have one meaning: a quoted number, a whole number as a label, the
case of a keyword, a null, an unknown key, a cell under its column's label.
`plain` gives the widget without them.
"""

import json
import re
from functools import cache
from typing import Annotated, Any, Literal, Self, TypeAlias, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

LANGUAGE = "breeze-ui"

T = TypeVar("T")

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")
_KEYWORD_KEYS = ("type", "variant", "tone")


def _unquoted(value: object) -> object:
    return json.loads(value) if isinstance(value, str) and _NUMBER.fullmatch(value) else value


def _quoted(value: object) -> object:
    # Not fractions: the label 3.10 has become 3.1 by now.
    return str(value) if type(value) is int else value


def _without_nulls(value: object) -> object:
    if isinstance(value, dict):
        return {key: item for key, item in value.items() if item is not None}
    return value


def _tidied(value: object) -> object:
    if not isinstance(value, dict):
        return value
    keywords = {k: value[k].lower() for k in _KEYWORD_KEYS if isinstance(value.get(k), str)}
    return _without_nulls(value | keywords)


def _omit_defaults(schema: dict[str, Any]) -> None:
    schema["additionalProperties"] = False
    for field in schema["properties"].values():
        field.pop("default", None)
        field.pop("title", None)


Omissible: TypeAlias = T | SkipJsonSchema[None]
Filled = Annotated[list[T], Field(min_length=1)]
# Whole numbers stay whole; one that a browser cannot hold is refused as a float would be.
Figure = SkipJsonSchema[Annotated[int, Field(gt=-(10**300), lt=10**300)]] | float
Number = Annotated[Figure, BeforeValidator(_unquoted)]
Label = Annotated[str, BeforeValidator(_quoted)]
Caption = Annotated[str, Field(max_length=40)]
Cell = str | Figure | bool


class Part(BaseModel):
    model_config = ConfigDict(
        strict=True, allow_inf_nan=False, frozen=True, json_schema_extra=_omit_defaults
    )

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, value: object) -> object:
        return _tidied(value)

    def plain(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)


class Point(Part):
    name: Label
    value: Number


class Series(Part):
    name: Label
    data: Filled[Number]


def _one_form(schema: dict[str, Any]) -> None:
    _omit_defaults(schema)
    schema["oneOf"] = [
        {"required": ["data"], "properties": {"x": False, "series": False}},
        {
            "required": ["x", "series"],
            "properties": {"data": False, "variant": {"not": {"const": "pie"}}},
        },
    ]


class Chart(Part):
    """Give either data, or x with series each as long as x. A pie takes data."""

    model_config = ConfigDict(json_schema_extra=_one_form)

    type: Literal["chart"]
    variant: Literal["bar", "line", "area", "pie"]
    title: Omissible[str] = None
    subtitle: Omissible[str] = None
    unit: Omissible[Annotated[str, Field(max_length=8)]] = None
    stacked: Omissible[bool] = None
    data: Omissible[Filled[Point]] = None
    x: Omissible[Filled[Label]] = None
    series: Omissible[Filled[Series]] = None

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if self.data and not (self.x or self.series):
            return self
        if self.data or not (self.x and self.series):
            raise ValueError("a chart takes either data, or x with series")
        if self.variant == "pie":
            raise ValueError("a pie takes data")
        if any(len(series.data) != len(self.x) for series in self.series):
            raise ValueError("each series must be as long as x")
        return self


class Metric(Part):
    label: Label
    value: str | Figure
    delta: Omissible[str | Figure] = None
    tone: Omissible[Literal["positive", "negative", "neutral"]] = None


class Metrics(Part):
    type: Literal["metrics"]
    title: Omissible[str] = None
    items: Annotated[list[Metric], Field(min_length=1, max_length=6)]


class Card(Part):
    type: Literal["card"]
    title: str
    body: str
    eyebrow: Omissible[Caption] = None
    footer: Omissible[str] = None


class Column(Part):
    key: Label
    label: Label


def _keyed(row: dict[str, Cell], keys: set[str], named: dict[str, set[str]]) -> dict[str, Cell]:
    """`named` gives the keys of the columns that a key or label may mean."""
    if keys <= row.keys() or row.keys() <= keys:
        return row
    keyed: dict[str, Cell] = {}
    for name, cell in row.items():
        meant = {name} if name in keys else named.get(_folded(name), set()) - row.keys()
        if len(meant) != 1 or meant <= keyed.keys():
            raise ValueError("a row has a cell that belongs to no column")
        keyed[meant.pop()] = cell
    return keyed


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


class Table(Part):
    """A row maps column keys to cells."""

    type: Literal["table"]
    title: Omissible[str] = None
    columns: Filled[Column]
    rows: list[Annotated[dict[str, Cell], BeforeValidator(_without_nulls)]]
    sortable: Omissible[bool] = None

    @model_validator(mode="after")
    def _shows_every_cell(self) -> Self:
        keys = {column.key for column in self.columns}
        if len(keys) < len(self.columns):
            raise ValueError("two columns have the same key")
        named: dict[str, set[str]] = {}
        for column in self.columns:
            for name in (column.key, column.label):
                named.setdefault(_folded(name), set()).add(column.key)
        self.rows[:] = [_keyed(row, keys, named) for row in self.rows]
        return self


class Row(Part):
    name: Label
    values: list[Cell]


class Comparison(Part):
    """A row has one value per column."""

    type: Literal["comparison"]
    title: Omissible[str] = None
    columns: Filled[Label]
    rows: Filled[Row]

    @model_validator(mode="after")
    def _is_rectangular(self) -> Self:
        if any(len(row.values) != len(self.columns) for row in self.rows):
            raise ValueError("each row must have one value per column")
        return self


Tagged = Annotated[T, Field(discriminator="type"), BeforeValidator(_tidied)]
Panel = Chart | Metrics | Card | Table | Comparison


class Tab(Part):
    label: Label
    body: Filled[Tagged[Panel]]


class Tabs(Part):
    """No tabs inside tabs."""

    type: Literal["tabs"]
    label: Omissible[Caption] = None
    items: Annotated[list[Tab], Field(min_length=2, max_length=6)]


Widget = Panel | Tabs


@cache
def _adapter() -> TypeAdapter[Widget]:
    return TypeAdapter(Tagged[Widget])


def read_widget(value: object) -> Widget:
    """`value` is decoded JSON. Raises pydantic's ValidationError, which is a ValueError."""
    return _adapter().validate_python(value)


@cache
def widget_schema() -> dict[str, Any]:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Breeze widget",
        "description": f"The body of a fenced block whose language is {LANGUAGE}.",
        **_adapter().json_schema(),
    }
