"""`breeze models`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.filesize import decimal
from rich.table import Table

from breeze.cli.errors import CommandError
from breeze.cli.launcher.backends import OllamaSettings, running_ollama, start_ollama
from breeze.cli.launcher.importing import import_model
from breeze.cli.launcher.installing import first_model, local_models, pull
from breeze.cli.launcher.ollama import Ollama
from breeze.cli.launcher.supervisor import Supervisor
from breeze.cli.terminal import say
from breeze.orchestrator.settings import full_name

models = typer.Typer(
    name="models", help="List, pull and import models.", no_args_is_help=True, add_completion=False
)


@contextmanager
def _ollama(settings: OllamaSettings) -> Iterator[Ollama]:
    if ollama := running_ollama(settings):
        yield ollama
        return
    settings.make_home()
    # Without the claim, a `breeze up` would rely on this Ollama, and lose it when we end.
    logs = settings.breeze_home / "logs"
    with settings.claim_home() as lock, Supervisor(logs, locks=[lock]) as supervisor:
        yield start_ollama(settings, supervisor)


@models.command("list")
def list_models() -> None:
    """Show the model of each role, and what is installed."""
    settings = OllamaSettings.load()
    with _ollama(settings) as ollama:
        installed = ollama.installed()
    local = local_models(settings)
    table = Table("Setting", "Model", "Installed", box=None, pad_edge=False)
    for role, model in settings.models.items():
        if role not in local:
            table.add_row(role.setting, model, "at UI_MODEL_BASE_URL")
        else:
            size = installed.get(local[role])
            table.add_row(role.setting, model, "no" if size is None else decimal(size))
    embedder = full_name(settings.model_embed or "")
    for model in sorted(installed.keys() - local.values()):
        table.add_row("MODEL_EMBED" if model == embedder else "-", model, decimal(installed[model]))
    Console(markup=False, emoji=False).print(table)
    if set(local.values()) - installed.keys():
        say("\nRun `breeze models pull` to get the missing ones.")


@models.command("pull")
def pull_models(
    names: Annotated[
        list[str] | None, typer.Argument(help="Models or roles. Default: all that are missing.")
    ] = None,
    first: Annotated[
        bool, typer.Option("--first", help="Get only what `breeze up` would: one model, if none.")
    ] = False,
) -> None:
    """Download models from the Ollama library."""
    settings = OllamaSettings.load()
    local = {role.value: model for role, model in local_models(settings).items()}
    if settings.model_embed:
        local["embed"] = full_name(settings.model_embed)
    with _ollama(settings) as ollama:
        if first:
            say(f"{first_model(ollama, settings, settings.breeze_home)} is installed.")
            return
        if names:
            wanted = [local.get(name.strip().lower(), name.strip()) for name in names]
        else:
            installed = ollama.installed()
            wanted = [model for model in local.values() if model not in installed]
        failures = []
        for model in dict.fromkeys(wanted):
            try:
                pull(ollama, model)
            except CommandError as error:
                failures.append(str(error))
    if failures:
        raise CommandError("\n".join(failures))
    say("Done." if wanted else "Every role's model is installed.")


@models.command("import")
def import_(
    source: Annotated[
        str, typer.Argument(help="A Hugging Face owner/name, a model's folder or a .gguf file.")
    ],
    name: Annotated[str | None, typer.Option(help="Default: the source's own name.")] = None,
    quantize: Annotated[str, typer.Option(help="q8_0, q4_0, q4_K_M or none.")] = "q8_0",
    template: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="A chat template in Ollama's syntax."),
    ] = None,
) -> None:
    """Convert a model from Hugging Face or from disk, and install it."""
    settings = OllamaSettings.load()
    with _ollama(settings) as ollama:
        model = import_model(
            ollama,
            source,
            settings.breeze_home,
            name=name,
            quantize=quantize,
            template=template.read_text("utf-8-sig") if template else None,
        )
        embeds = "embedding" in ollama.show(model).get("capabilities", ())
    say(f"Installed. To use it, set {'MODEL_EMBED' if embeds else 'MODEL_DEFAULT'}={model}")
