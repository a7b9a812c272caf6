"""`breeze users`."""

import secrets
import sys
from enum import StrEnum
from typing import Annotated

import typer

from breeze.cli.errors import CommandError
from breeze.cli.people.api import Admin, Record, with_query
from breeze.cli.people.output import AsJson, Email, show_json, show_outcome, show_table

users = typer.Typer(
    name="users", help="List and manage accounts.", no_args_is_help=True, add_completion=False
)


class Role(StrEnum):
    USER = "user"
    ADMIN = "admin"


Generate = Annotated[bool, typer.Option("--generate", help="Make up a password, and print it.")]


def _password(generate: bool) -> str:
    """Never an argument, which other users of the machine and the shell's history would see."""
    if generate:
        return secrets.token_urlsafe(12)
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    if not (piped := sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n")):
        raise CommandError("There is no password. Pipe one in, or use --generate.")
    return piped


def _report(outcome: str, user: Record, as_json: bool, generated: str = "") -> None:
    sentence = f"{user['email']} {outcome}."
    if generated:
        sentence, user = f"{sentence} The password is: {generated}", user | {"password": generated}
    show_outcome(sentence, user, as_json)


def _change(email: str, **changes: object) -> Record:
    admin = Admin()
    changed: Record = admin.call("PATCH", f"/admin/users/{admin.user(email)['id']}", changes)
    return changed


def _row(user: Record) -> list[object]:
    ways = ["password"] * user["hasPassword"] + [f"sso {user['sso']}"] * (user["sso"] != "none")
    state = "disabled" if user["disabled"] else "active"
    quota = "default" if user["tokensPerDay"] is None else user["tokensPerDay"]
    return [user["email"], user["name"], user["role"], state, ", ".join(ways) or "none", quota]


@users.command("list")
def list_users(
    words: Annotated[list[str] | None, typer.Argument(help="In the name or email.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show accounts."""
    found = list(Admin().pages(with_query("/admin/users", q=" ".join(words or ()), limit=1000)))
    if as_json:
        show_json(found)
        return
    show_table(
        ["Email", "Name", "Role", "State", "Logs in by", "Tokens a day"], map(_row, found), 1
    )
    if found and not words and all(user["role"] != "admin" or user["disabled"] for user in found):
        typer.echo(
            "\nNo enabled account is an admin. Run `breeze users role EMAIL admin`.", err=True
        )


@users.command()
def add(
    email: Email,
    name: Annotated[str, typer.Option(help="By default, the email up to its @.")] = "",
    role: Annotated[Role | None, typer.Option(case_sensitive=False)] = None,
    sso: Annotated[bool, typer.Option("--sso", help="For single sign-on: no password.")] = False,
    generate: Generate = False,
    as_json: AsJson = False,
) -> None:
    """Make an account. Asks for the password, or reads it from a pipe."""
    if sso and generate:
        raise typer.BadParameter("An account for --sso has no password to --generate.")
    admin, secret = Admin(), "" if sso else _password(generate)
    body = {"email": email, "name": name, "role": role, "password": secret or None}
    user = admin.call("POST", "/admin/users", body)
    _report(f"is added, with the role {user['role']}", user, as_json, secret if generate else "")


@users.command()
def disable(email: Email, as_json: AsJson = False) -> None:
    """Refuse an account, its sessions and its keys. Its chats stay."""
    _report("is disabled", _change(email, disabled=True), as_json)


@users.command()
def enable(email: Email, as_json: AsJson = False) -> None:
    """Let a disabled account back in."""
    _report("is enabled", _change(email, disabled=False), as_json)


@users.command()
def role(
    email: Email,
    role: Annotated[Role, typer.Argument(case_sensitive=False)],
    as_json: AsJson = False,
) -> None:
    """Make an account an admin, or a plain user."""
    _report(f"has the role {role}", _change(email, role=role), as_json)


@users.command()
def password(email: Email, generate: Generate = False, as_json: AsJson = False) -> None:
    """Set a new password, which ends the account's sessions. Asks, or reads a pipe."""
    user = _change(email, password=(secret := _password(generate)))
    _report("has a new password", user, as_json, secret if generate else "")


@users.command()
def quota(
    email: Email,
    tokens: Annotated[str, typer.Argument(help="A number, or `default` for TOKENS_PER_DAY.")],
    as_json: AsJson = False,
) -> None:
    """Set how many tokens an account may use in a day."""
    tokens = tokens.strip().lower().replace(",", "").replace("_", "")
    if tokens != "default" and not (tokens.isdecimal() and len(tokens) < 16):
        raise typer.BadParameter("TOKENS must be a whole number, or `default`.")
    limit = None if tokens == "default" else int(tokens)
    outcome = "has the default quota" if limit is None else f"may use {limit:,} tokens a day"
    _report(outcome, _change(email, tokensPerDay=limit), as_json)


@users.command()
def sso(
    email: Email,
    unlink: Annotated[bool, typer.Option("--unlink", help="End its single sign-on.")] = False,
    as_json: AsJson = False,
) -> None:
    """Give an account to the next single sign-on with its email."""
    outcome = "is unlinked from" if unlink else "is invited to"
    _report(
        f"{outcome} single sign-on", _change(email, sso="none" if unlink else "invited"), as_json
    )


@users.command()
def erase(
    email: Email,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    as_json: AsJson = False,
) -> None:
    """Erase an account with its chats, files and keys, for good."""
    user = (admin := Admin()).user(email)
    if not yes:
        typer.confirm("Erase this account with its chats, files and keys?", abort=True, err=True)
    admin.call("DELETE", f"/admin/users/{user['id']}")
    _report("is erased", user, as_json)
