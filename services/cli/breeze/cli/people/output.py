"""Tables for people, and JSON for scripts."""

import json
from collections.abc import Iterable, Sequence
from typing import Annotated

import typer
from rich.cells import cell_len

from breeze.cli.inert import inert
from breeze.cli.terminal import say

Email = Annotated[str, typer.Argument(help="The account's email.", show_default=False)]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]


def show_json(value: object) -> None:
    typer.echo(json.dumps(value, indent=2))


def show_outcome(sentence: str, value: object, as_json: bool) -> None:
    if as_json:
        show_json(value)
    else:
        say(inert(sentence))


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]], numbers: int = 0) -> None:
    """One line to a row, never cut or wrapped. The last `numbers` columns are set to the right."""
    lines = [list(map(_cell, row)) for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = []
        for place, (cell, width) in enumerate(zip(line, widths, strict=True)):
            gap = " " * (width - cell_len(cell))
            cells.append(cell + gap if place < len(widths) - numbers else gap + cell)
        typer.secho("  ".join(cells).rstrip(), bold=line is lines[0])


def _cell(value: object) -> str:
    return f"{value:,}" if isinstance(value, int) else " ".join(inert(str(value)).split())
