"""Draws widgets as tables and bars."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.bar import Bar
from rich.columns import Columns
from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from breeze.cli.inert import inert
from breeze.common import widgets

_COLOURS = ("cyan", "magenta", "yellow", "green", "blue", "red")
_TONES = {"positive": "green", "negative": "red"}
_BAR_WIDTH = 40


def _text(value: object, style: str = "") -> Text:
    """Rich reads markup in a str, but never in a Text."""
    if isinstance(value, bool):
        value = "yes" if value else "no"
    return Text(inert(str(value)), style)


def _lines(*lines: tuple[object, str]) -> list[Text]:
    return [_text(value, style) for value, style in lines if value is not None]


def _table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    table = Table(box=box.ROUNDED, border_style="dim")
    for header in headers:
        table.add_column(_text(header), overflow="fold")
    for row in rows:
        table.add_row(*map(_text, row))
    return table


def _bars(chart: widgets.Chart) -> Table:
    """Each variant is drawn as bars from a common zero; a pie adds each one's share."""
    bars = [(point.name, "", point.value, 0) for point in chart.data or ()] + [
        ("" if number else name, series.name, series.data[place], number)
        for place, name in enumerate(chart.x or ())
        for number, series in enumerate(chart.series or ())
    ]
    values = [value for _, _, value, _ in bars]
    # Scaled first, since the span of two large floats overflows.
    scale = max(map(abs, values)) or 1
    low, high, total = min(0, *values) / scale, max(0, *values) / scale, sum(values)
    table = Table.grid(padding=(0, 1))
    for name, series_name, value, number in bars:
        start, end = sorted((-low, value / scale - low))
        colour = _COLOURS[number % len(_COLOURS)]
        share = f"({value / total:.0%})" if chart.variant == "pie" and total and not low else None
        table.add_row(
            _text(name),
            *([_text(series_name, colour)] if chart.series else []),
            Bar(high - low or 1, start, end, width=_BAR_WIDTH, color=colour),
            _text(" ".join(filter(None, (str(value), chart.unit, share)))),
        )
    return table


def _metric(metric: widgets.Metric) -> Panel:
    tone = _TONES.get(metric.tone or "", "")
    lines = _lines((metric.label, "dim"), (metric.value, "bold"), (metric.delta, tone))
    return Panel.fit(Group(*lines), border_style="dim")


def draw(widget: widgets.Widget) -> RenderableType:
    body: list[RenderableType]
    match widget:
        case widgets.Card():
            lines = _lines(
                (widget.eyebrow, "dim"),
                (widget.title, "bold"),
                (widget.body, ""),
                (widget.footer, "dim"),
            )
            return Panel.fit(Group(*lines), border_style="dim")
        case widgets.Tabs():
            tabs = [
                Panel(Group(*map(draw, tab.body)), title=_text(tab.label), title_align="left")
                for tab in widget.items
            ]
            return Group(*_lines((widget.label, "bold")), *tabs)
        case widgets.Chart():
            body = [*_lines((widget.subtitle, "dim")), _bars(widget)]
        case widgets.Metrics():
            body = [Columns(map(_metric, widget.items))]
        case widgets.Table():
            cells = ([row.get(column.key, "") for column in widget.columns] for row in widget.rows)
            body = [_table([column.label for column in widget.columns], cells)]
        case widgets.Comparison():
            body = [_table(["", *widget.columns], ([r.name, *r.values] for r in widget.rows))]
    return Group(*_lines((widget.title, "bold")), *body)
