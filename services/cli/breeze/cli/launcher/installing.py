"""Pulls models from Ollama's library, and gets a first one for those who have none."""

from pathlib import Path

from rich.progress import (
    BarColumn,
    DownloadColumn,
    Progress,
    TextColumn,
    TimeRemainingColumn,
    TransferSpeedColumn,
)

from breeze.cli.errors import CommandError
from breeze.cli.launcher.importing import import_model
from breeze.cli.launcher.ollama import Json, Ollama, OllamaError
from breeze.cli.terminal import say, warn
from breeze.common.roles import Role
from breeze.orchestrator.settings import STARTER_MODEL, ModelSettings, full_name

STARTER_SOURCE = "HuggingFaceTB/SmolLM2-360M-Instruct"


class LibraryUnreachable(CommandError):
    pass


def local_models(settings: ModelSettings) -> dict[Role, str]:
    """The full name of each role's model, but for one that UI_MODEL_BASE_URL serves."""
    remote = Role.GENUI if settings.ui_model_base_url else None
    return {role: full_name(model) for role, model in settings.models.items() if role != remote}


def first_model(ollama: Ollama, settings: ModelSettings, home: Path) -> str:
    """Returns a model to chat with, which it installs if there is none."""
    installed = ollama.installed()
    for model in (*local_models(settings).values(), STARTER_MODEL):
        if model in installed:
            return model
    if not settings.named_for(Role.DEFAULT):
        chatting = [model for model in installed if _chats_here(ollama, model)]
        if len(chatting) == 1:
            # It fills every role. A starter model beside it would answer in its place.
            return chatting[0]
    try:
        pull(ollama, settings.model_default)
    except LibraryUnreachable as error:
        warn(f"{error}\nImporting a small starter model from Hugging Face instead.")
        return import_model(ollama, STARTER_SOURCE, home, name=STARTER_MODEL)
    return full_name(settings.model_default)


def _chats_here(ollama: Ollama, model: str) -> bool:
    try:
        shown = ollama.show(model)
    except OllamaError:
        return False
    return "completion" in shown.get("capabilities", ()) and not shown.get("remote_host")


def pull(ollama: Ollama, model: str) -> None:
    say(f"Pulling {model} from the Ollama library")
    columns = BarColumn(), DownloadColumn(), TransferSpeedColumn(), TimeRemainingColumn()
    layers: dict[str, Json] = {}
    try:
        with Progress(TextColumn("{task.description}", markup=False), *columns) as progress:
            task = progress.add_task(model, total=None, visible=False)
            for update in ollama.pull(model):
                if "total" in update:
                    layers[update["digest"]] = update
                    total = sum(layer["total"] for layer in layers.values())
                    done = sum(layer.get("completed", 0) for layer in layers.values())
                    progress.update(task, total=total, completed=done, visible=True)
    except OllamaError as error:
        if "file does not exist" in str(error) or "invalid model name" in str(error):
            raise CommandError(
                f"The Ollama library has no model {model}. See https://ollama.com/library."
            ) from None
        if "pull model manifest" in str(error) and "newer version" not in str(error):
            raise LibraryUnreachable(f"The Ollama library cannot be reached: {error}") from None
        raise CommandError(f"Cannot pull {model}: {error}") from None
