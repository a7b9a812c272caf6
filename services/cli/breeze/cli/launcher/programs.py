"""Finds the programs that Breeze runs, or fetches them from conda-forge."""

import fcntl
import re
import shutil
import subprocess
import sys
from pathlib import Path

from breeze.cli.errors import CommandError

# A mongod opens only the data files of its own release and the one before.
MONGODB_VERSION = "7.0"

PACKAGES = {
    # The newest there is, since new models need it.
    "ollama": "ollama >=0.24",
    "llama-server": "llama.cpp >=9222 cpu*",
    "mongod": f"mongodb {MONGODB_VERSION}.*",
    "valkey-server": "valkey-server 9.*",
    "grpcurl": "grpcurl 1.9.*",
    "docker-compose": "docker-compose 5.*",
    "kubectl": "kubernetes-client 1.34.*",
}
CURES = {
    "ollama": "Install it from https://ollama.com/download, or set OLLAMA_BASE_URL.",
    "mongod": f"Install MongoDB {MONGODB_VERSION}, or set MONGO_URI.",
}
FETCH_SECONDS = 3600


def gpu_maker() -> str | None:
    """Whose GPU driver this machine runs."""
    if Path("/dev/nvidiactl").exists() or shutil.which("nvidia-smi"):
        return "NVIDIA"
    return "AMD" if Path("/dev/kfd").exists() else None


def find_or_fetch(name: str, home: Path) -> Path:
    """The program on PATH, or else a fetched one, which is kept under `home`."""
    found = shutil.which(name)
    if found and (name != "mongod" or _mongod_version(found) == MONGODB_VERSION):
        return Path(found)
    return _fetch_ollama(home) if name == "ollama" else _fetch(name, PACKAGES[name], home)


def _mongod_version(program: str) -> str | None:
    said = subprocess.run([program, "--version"], capture_output=True, text=True, timeout=60)
    match = re.search(r"db version v(\d+\.\d+)", said.stdout)
    return match[1] if match else None


def _fetch_ollama(home: Path) -> Path:
    spec, maker = PACKAGES["ollama"], gpu_maker()
    if maker == "NVIDIA":
        try:
            return _fetch("ollama", f"{spec} cuda*", home)
        except CommandError as error:
            print(error, file=sys.stderr)
    if maker:
        print(
            f"Warning: this machine has an {maker} GPU, but conda-forge has no Ollama for it, so "
            "models will run on the CPU, many times slower. To use the GPU, install Ollama from "
            "https://ollama.com/download and start again.",
            file=sys.stderr,
        )
    # Every macOS build uses the GPU.
    return _fetch("ollama", spec if sys.platform == "darwin" else f"{spec} cpu*", home)


def _fetch(name: str, spec: str, home: Path) -> Path:
    folder = home.resolve() / "programs"
    prefix = folder / "-".join(re.findall(r"\w+(?:\.\w+)*", spec))
    program, complete = prefix / "bin" / name, prefix / ".complete"
    if complete.exists() and program.exists():
        return program
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / f"{prefix.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (complete.exists() and program.exists()):
            print(f"Fetching {name} from conda-forge into {prefix}", file=sys.stderr)
            shutil.rmtree(prefix, ignore_errors=True)
            if reason := _install(spec, prefix, folder / "cache"):
                cure = CURES.get(name, "Put it on PATH.")
                raise CommandError(f"Cannot fetch {spec} from conda-forge: {reason}\n{cure}")
            complete.touch()
    return program


def _install(spec: str, prefix: Path, cache: Path) -> str | None:
    """Returns why it failed."""
    command = [sys.executable, "-m", "breeze.cli.launcher.conda", spec, str(prefix), str(cache)]
    try:
        result = subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=FETCH_SECONDS)
    except subprocess.TimeoutExpired:
        return f"it took more than {FETCH_SECONDS} s."
    if result.returncode:
        return result.stdout.strip() or f"the installer ended with status {result.returncode}."
    return None
