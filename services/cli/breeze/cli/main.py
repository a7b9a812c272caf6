"""The `breeze` command.

Each command imports what it needs when it runs, so that a service carries no other's libraries.
"""

from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from breeze.cli.errors import CommandError
from breeze.common.settings import SettingsError

# Each is a function, or a group of commands, in the module of the same name.
_OF_PEOPLE = ("users", "keys", "usage")
_ON_DEMAND = ("up", "chat", "status", "health", "models", *_OF_PEOPLE)


class _Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return [*_ON_DEMAND, *super().list_commands(ctx)]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in _ON_DEMAND:
            return super().get_command(ctx, cmd_name)
        package = "breeze.cli.people" if cmd_name in _OF_PEOPLE else "breeze.cli"
        command = getattr(import_module(f"{package}.{cmd_name}"), cmd_name)
        if not isinstance(command, typer.Typer):
            function, command = command, typer.Typer(add_completion=False)
            command.command()(function)
        return typer.main.get_command(command)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except (SettingsError, CommandError) as error:
            typer.echo(error, err=True)
            raise typer.Exit(2 if isinstance(error, SettingsError) else 1) from None


app = typer.Typer(
    cls=_Commands,
    help="A self-hosted chat backend over Ollama. Settings come from the environment or .env.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"breeze {version('breeze-chat')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def gateway() -> None:
    """Run the HTTP gateway."""
    from breeze.gateway.settings import GatewaySettings

    settings = GatewaySettings.load()
    from breeze.common.running.process import run_service
    from breeze.gateway.server import serving

    run_service("gateway", serving, settings)


@app.command()
def orchestrator() -> None:
    """Run an orchestrator, which makes every model call for one model server."""
    from breeze.orchestrator.settings import OrchestratorSettings

    settings = OrchestratorSettings.load()
    from breeze.common.running.process import run_service
    from breeze.orchestrator.server import serving

    run_service("orchestrator", serving, settings)


@app.command()
def store() -> None:
    """Run the store of users, conversations and messages."""
    from breeze.store.settings import StoreSettings

    settings = StoreSettings.load()
    from breeze.common.running.process import run_service
    from breeze.store.server import serving

    run_service("store", serving, settings)
