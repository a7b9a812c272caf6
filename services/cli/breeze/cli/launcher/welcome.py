"""What `breeze up` says once everything runs."""

import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from breeze.cli.errors import CommandError
from breeze.cli.launcher.installing import local_models
from breeze.cli.launcher.ollama import Ollama
from breeze.cli.launcher.programs import gpu_maker
from breeze.cli.terminal import say, warn
from breeze.orchestrator.settings import STARTER_MODEL, OrchestratorSettings, full_name


def command() -> str:
    """How to type `breeze` here. After `make run` it is not on PATH."""
    script = Path(sys.executable).with_name("breeze")
    if shutil.which("breeze") or not script.exists():
        return "breeze"
    return shlex.quote(str(script))


def warn_of_idle_gpu(ollama: Ollama, model: str) -> None:
    if not (ollama.is_local and (maker := gpu_maker())):
        return
    with suppress(CommandError):
        ollama.load(model)
        if not any(loaded.get("size_vram") for loaded in ollama.loaded()):
            warn(
                f"This machine has an {maker} GPU, but Ollama runs {model} on the CPU, many times "
                "slower. Install Ollama from https://ollama.com/download and start again."
            )


def describe_models(settings: OrchestratorSettings, ollama: Ollama, model: str) -> None:
    embedder = [full_name(settings.model_embed)] if settings.model_embed else []
    missing = sorted({*local_models(settings).values(), *embedder} - ollama.installed().keys())
    if model == STARTER_MODEL:
        warn(
            f"\n{model} is a small starter model: it shows that Breeze works, but is often wrong.\n"
            f"Once ollama.com can be reached, get the real ones: {command()} models pull"
        )
    elif missing:
        say(f"\nNot installed: {', '.join(missing)}. To get them: {command()} models pull")


def welcome(
    settings: OrchestratorSettings, model: str, gateway: str, key_file: Path, logs: Path
) -> None:
    providers = settings.search_providers or settings.tavily_api_key or settings.searxng_url
    say(f"\nBreeze is running at http://{gateway} with {model}. Ctrl-C stops it.", "bold green")
    say(f"Logs are in {logs}. To chat in another terminal: {command()} chat")
    if not providers:
        say("Web search is off. To turn it on, set TAVILY_API_KEY or SEARXNG_URL in .env.")
    say(
        f"\ncurl -N {shlex.quote(f'http://{gateway}/completion')}"
        f' -H "X-API-Key: $(cat {shlex.quote(str(key_file))})"'
        """ -H 'Content-Type: application/json' -d '{"message": "Why is the sky blue?"}'\n"""
    )
