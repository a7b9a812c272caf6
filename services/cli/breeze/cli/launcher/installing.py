"""Puts models into Ollama: from its library, from Hugging Face or from a folder."""

import os
import re
import shutil
import sys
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
from breeze.cli.launcher.ollama import Json, Ollama, OllamaError
from breeze.cli.terminal import say, warn
from breeze.common.roles import Role
from breeze.orchestrator.settings import STARTER_MODEL, ModelSettings, full_name

STARTER_SOURCE = "HuggingFaceTB/SmolLM2-360M-Instruct"
MODEL_FILES = ["*.safetensors", "*.json", "*.jinja", "merges.txt", "tokenizer.model"]
FEW_CORES = 4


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
    try:
        pull(ollama, settings.model_default)
    except LibraryUnreachable as error:
        warn(f"{error}\nImporting a small starter model from Hugging Face instead.")
        return import_model(ollama, STARTER_SOURCE, home, name=STARTER_MODEL)
    return full_name(settings.model_default)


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


def import_model(
    ollama: Ollama,
    source: str,
    home: Path,
    *,
    name: str | None = None,
    quantize: str | None = "q8_0",
    template: str | None = None,
) -> str:
    """`source` is a folder of safetensors, a GGUF file or a Hugging Face repository."""
    source = source.strip().removeprefix("https://").removeprefix("huggingface.co/")
    path = Path(source).expanduser().absolute()
    name = full_name(name or re.sub(r"[^\w.-]+", "-", path.name.removesuffix(".gguf"), flags=re.A))
    download = None
    if not path.exists():
        path = download = _download(source.rstrip("/"), home / "downloads" / path.name)
    if path.is_file():
        files, quantize = [path], None
    else:
        files = [file for pattern in MODEL_FILES for file in sorted(path.glob(pattern))]
    if not any(file.suffix in (".safetensors", ".gguf") for file in files):
        raise CommandError(f"{source} is neither a .gguf file nor a folder of .safetensors files.")

    say(f"Importing {source} as {name}")
    request = {
        "model": name,
        "files": {file.name: ollama.upload(file) for file in files},
        "quantize": quantize,
        "template": template,
        "parameters": _parameters(ollama),
    }
    try:
        list(ollama.create(request))
    except OllamaError as error:
        raise CommandError(f"Ollama cannot import {source}: {error}") from None
    if download:
        shutil.rmtree(download)
    if ollama.show(name).get("template") == "{{ .Prompt }}":
        warn(
            f"Ollama does not know the chat format of {name}, so its replies may ramble. "
            "Import it again with --template FILE, a template in Ollama's syntax."
        )
    return name


def _parameters(ollama: Ollama) -> Json:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    # Ollama's threads wait for each other, so one that shares a core with Breeze stalls them all.
    return {"num_thread": max(1, cores - 1)} if ollama.is_local and cores <= FEW_CORES else {}


def _download(repository: str, folder: Path) -> Path:
    import huggingface_hub

    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repository):
        raise CommandError(f"{repository} is neither a path nor a Hugging Face owner/name.")
    say(f"Downloading {repository} from Hugging Face")
    try:
        huggingface_hub.snapshot_download(
            repository, local_dir=folder, allow_patterns=MODEL_FILES, ignore_patterns=["*/*"]
        )
    except Exception as error:  # The hub lets the errors of its transports through.
        reason = str(error).strip().partition("\n")[0]
        raise CommandError(
            f"Cannot download {repository} from Hugging Face: {reason}\n"
            "Without a network, copy a model here and run `breeze models import FOLDER`."
        ) from None
    return folder
