"""`breeze usage`."""

from enum import StrEnum
from typing import Annotated

import typer

from breeze.cli.people.api import Admin, Record, with_query
from breeze.cli.people.output import AsJson, show_json, show_table
from breeze.common.keys import TERMINAL_USER

_NUMBERS = {"promptTokens": "Prompt", "completionTokens": "Completion", "requests": "Model calls"}
_NAMES = {"": "(no user)", TERMINAL_USER: "(breeze chat with files)"}


class By(StrEnum):
    USER = "user"
    DAY = "day"
    ALL = "all"


_HEADINGS = {By.USER: ["User"], By.DAY: ["Date", "Model"], By.ALL: ["Date", "User", "Model"]}


def _row(row: Record, by: By) -> list[object]:
    user = row.get("email") or row.get("userId", "")
    names = {"Date": row.get("date"), "User": _NAMES.get(user, user), "Model": row.get("model")}
    return [*(names[heading] for heading in _HEADINGS[by]), *(row[name] for name in _NUMBERS)]


def usage(
    email: Annotated[str | None, typer.Argument(help="Only this account's.")] = None,
    first: Annotated[
        str, typer.Option("--from", help="A UTC day, as 2027-01-31. By default the month's first.")
    ] = "",
    last: Annotated[str, typer.Option("--to", help="The last day. By default today.")] = "",
    by: Annotated[
        By | None,
        typer.Option(
            case_sensitive=False,
            help="Totals of each user (the default), of each day and model (the default for one "
            "account), or all rows.",
        ),
    ] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, for spreadsheets.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the tokens that people have used."""
    if as_csv and as_json:
        raise typer.BadParameter("Give --csv or --json, not both.")
    admin, by = Admin(), by or (By.USER if email is None else By.DAY)
    user = None if email is None else admin.user(email)["id"]
    query = {"from": first, "to": last, "userId": user, "by": "" if by is By.ALL else by}
    path = with_query("/admin/usage", **query, limit=5000, format="csv" if as_csv else "")
    if as_csv:
        for chunk in admin.download(path):
            typer.echo(chunk, nl=False)
    elif as_json:
        show_json(list(admin.pages(path)))
    else:
        rows, headings = list(admin.pages(path)), _HEADINGS[by]
        sums = [sum(row[name] for row in rows) for name in _NUMBERS]
        total: list[object] = ["Total", *[""] * (len(headings) - 1), *sums]
        lines = [*(_row(row, by) for row in rows), total]
        show_table([*headings, *_NUMBERS.values()], lines, len(_NUMBERS))
