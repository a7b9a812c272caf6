"""`breeze chat`."""

import sys
from contextlib import closing
from enum import StrEnum
from typing import Annotated

import typer

from breeze.cli.errors import CommandError
from breeze.cli.settings import CliSettings


class Widgets(StrEnum):
    AUTO = "auto"
    ON = "on"
    OFF = "off"


def chat(
    question: Annotated[
        list[str] | None, typer.Argument(help="Answer this and exit. Piped input also works.")
    ] = None,
    image: Annotated[
        list[str] | None, typer.Option("--image", "-i", help="An image or its URL; repeatable.")
    ] = None,
    file: Annotated[
        list[str] | None, typer.Option("--file", "-f", help="A document to ask about; repeatable.")
    ] = None,
    think: Annotated[bool, typer.Option("--think", help="Reason before answering.")] = False,
    search: Annotated[
        bool | None, typer.Option(help="Use the web. By default, if the server can.")
    ] = None,
    widgets: Annotated[
        Widgets, typer.Option(case_sensitive=False, help="Draw charts and tables.")
    ] = Widgets.AUTO,
) -> None:
    """Chat in the terminal with a running Breeze. Ctrl-C stops a reply."""
    from rich.console import Console

    from breeze.cli.chat.client import Gateway, attachment
    from breeze.cli.chat.session import Session

    settings = CliSettings.load()
    session = Session(
        Gateway(settings.gateway_url, settings.key),
        Console(markup=False, emoji=False, highlight=False),
        modes={"thinking": think, "web_search": search, "genui": widgets.value},
        images=[attachment(name) for name in image or ()],
    )
    with closing(session):
        for name in file or ():
            session.attach(name)
        if question is None and sys.stdin.isatty():
            session.converse()
            return
        text = " ".join(question) if question else sys.stdin.buffer.read().decode(errors="replace")
        if not (text.strip() or session.images or session.files):
            raise CommandError('There is no question. Try: breeze chat "Why is the sky blue?"')
        if not session.ask(text.strip()):
            raise typer.Exit(130)
