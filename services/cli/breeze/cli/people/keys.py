"""`breeze keys`."""

from typing import Annotated

import typer

from breeze.cli.errors import CommandError
from breeze.cli.people.api import Admin, Record
from breeze.cli.people.output import AsJson, Email, show_json, show_outcome, show_table

keys = typer.Typer(
    name="keys", help="Manage personal keys.", no_args_is_help=True, add_completion=False
)


def _path(admin: Admin, email: str) -> str:
    return f"/admin/users/{admin.user(email)['id']}/keys"


def _row(key: Record) -> list[object]:
    times = [
        (key[field] or "never")[:16].replace("T", " ") for field in ("createdAt", "lastUsedAt")
    ]
    return [key["id"], key["name"], key["prefix"], *times]


@keys.command("list")
def list_keys(email: Email, as_json: AsJson = False) -> None:
    """Show an account's keys."""
    admin = Admin()
    found = admin.call("GET", _path(admin, email))
    if as_json:
        show_json(found)
    else:
        show_table(["Id", "Name", "Begins", "Made (UTC)", "Last used"], map(_row, found))


@keys.command()
def add(
    email: Email,
    name: Annotated[str, typer.Argument(help="What it is for.")],
    as_json: AsJson = False,
) -> None:
    """Make a key that acts as this account, and print it. It is not shown again."""
    admin = Admin()
    key = admin.call("POST", _path(admin, email), {"name": name})
    show_outcome(key["key"], key, as_json)


@keys.command()
def revoke(
    email: Email,
    which: Annotated[str, typer.Argument(help="The key's id, name or beginning, as listed.")],
    as_json: AsJson = False,
) -> None:
    """Revoke a key."""
    admin, which = Admin(), which.strip().casefold()
    path = _path(admin, email)
    found = [
        key
        for key in admin.call("GET", path)
        if which in (key["id"], key["name"].casefold()) or which.startswith(key["prefix"])
    ]
    if len(found) != 1:
        problem = "Several keys match, so give an id" if found else "No key matches"
        raise CommandError(f"{problem}. `breeze keys list EMAIL` shows them.")
    admin.call("DELETE", f"{path}/{found[0]['id']}")
    show_outcome(f"The key {found[0]['name']} is revoked.", found[0], as_json)
