"""Imports a model into Ollama, from Hugging Face or from disk."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from breeze.cli.errors import CommandError
from breeze.cli.launcher.ollama import Json, Ollama, OllamaError
from breeze.cli.terminal import say, warn
from breeze.orchestrator.settings import full_name

MODEL_FILES = ["*.safetensors", "*.json", "*.jinja", "merges.txt", "tokenizer.model"]
POOLING_FILE = "1_Pooling/config.json"
FEW_CORES = 4


def import_model(
    ollama: Ollama,
    source: str,
    home: Path,
    *,
    name: str | None = None,
    quantize: str = "q8_0",
    template: str | None = None,
) -> str:
    """`source` is a GGUF file, or a folder or Hugging Face repository of GGUF or safetensors."""
    source = re.sub(r"^(https://)?(huggingface|hf)\.co/", "", source.strip())
    path, quantize = Path(source).expanduser().absolute(), quantize.strip().lower()
    stem = re.sub(r"[.-]gguf$", "", path.name, flags=re.IGNORECASE)
    name = full_name(name or re.sub(r"[^\w.-]+", "-", stem, flags=re.ASCII))
    downloads, download = home / "downloads", None
    if not path.exists():
        path = download = _download(source.rstrip("/"), downloads / path.name, quantize)
    say(f"Importing {source} as {name}")
    with ExitStack() as stack:
        files, unconverted = _files(path, quantize, downloads, stack)
        request = {
            "model": name,
            "files": {file.name: ollama.upload(file) for file in files},
            "quantize": quantize if unconverted and quantize != "none" else None,
            "template": template,
            "parameters": _parameters(ollama),
        }
    try:
        list(ollama.create(request))
    except OllamaError as error:
        raise CommandError(f"Ollama cannot import {source}: {error}{unconverted}") from None
    if download:
        shutil.rmtree(download)
    shown = ollama.show(name)
    if shown.get("template") == "{{ .Prompt }}" and "embedding" not in shown["capabilities"]:
        warn(
            f"Ollama does not know the chat format of {name}, so its replies may ramble. "
            "Import it again with --template FILE, a template in Ollama's syntax."
        )
    return name


def _files(path: Path, quantize: str, scratch: Path, stack: ExitStack) -> tuple[list[Path], str]:
    """What to give Ollama; and if that is not GGUF, what to say should Ollama refuse it."""
    from breeze.cli.convert.source import NotConvertible
    from breeze.cli.convert.writing import convert

    if path.is_file():
        if path.suffix.lower() == ".gguf":
            return [path], ""
    elif any(path.glob("*.safetensors")):
        scratch.mkdir(parents=True, exist_ok=True)
        target = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=scratch))) / "model.gguf"
        try:
            convert(path, target, quantize)
        except NotConvertible as error:
            # Older versions of Ollama convert more than we do. Current ones convert nothing.
            files = [file for pattern in MODEL_FILES for file in sorted(path.glob(pattern))]
            return files, f"\n{error} Import a GGUF of this model: its file or its repository."
        return [target], ""
    elif names := _pick_gguf([file.name for file in path.iterdir()], quantize):
        return [path / name for name in names], ""
    raise CommandError(f"{path} is neither a .gguf file nor a folder of .safetensors files.")


def _pick_gguf(names: Sequence[str], quantize: str) -> list[str]:
    """Of a model that comes in many sizes, the one asked for, and its projector for images."""
    found = sorted(name for name in names if name.lower().endswith(".gguf"))
    projectors = [name for name in found if "mmproj" in name.lower()]
    weights = [name for name in found if name not in projectors]
    if len(weights) > 1:
        size = re.compile(rf"(?<![a-z0-9]){re.escape(quantize)}\.gguf$", re.IGNORECASE)
        if not (fitting := list(filter(size.search, weights))):
            raise CommandError(
                f"No single file is {quantize}. Give --quantize the end of one of these names: "
                + ", ".join(name[:-5] for name in weights)
            )
        weights = fitting[:1]
    return weights and weights + projectors[:1]


def _parameters(ollama: Ollama) -> Json:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    # Ollama's threads wait for each other, so one that shares a core with Breeze stalls them all.
    return {"num_thread": max(1, cores - 1)} if ollama.is_local and cores <= FEW_CORES else {}


def _download(repository: str, folder: Path, quantize: str) -> Path:
    import huggingface_hub

    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repository):
        raise CommandError(f"{repository} is neither a path nor a Hugging Face owner/name.")
    say(f"Downloading {repository} from Hugging Face")
    with _hub_errors(repository):
        listed = huggingface_hub.model_info(repository, timeout=30).siblings or []
    names = [f.rfilename for f in listed if "/" not in f.rfilename or f.rfilename == POOLING_FILE]
    wanted = [name for name in names if any(map(Path(name).match, MODEL_FILES))]
    if not any(name.endswith(".safetensors") for name in names):
        wanted = _pick_gguf(names, quantize)
    if not wanted:
        raise CommandError(f"{repository} holds neither .safetensors nor .gguf files.")
    with _hub_errors(repository):
        huggingface_hub.snapshot_download(repository, local_dir=folder, allow_patterns=wanted)
    return folder


@contextmanager
def _hub_errors(repository: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The hub lets the errors of its transports through.
        reason = str(error).strip().partition("\n")[0]
        raise CommandError(
            f"Cannot download {repository} from Hugging Face: {reason}\n"
            "Without a network, copy a model here and run `breeze models import FOLDER`."
        ) from None
