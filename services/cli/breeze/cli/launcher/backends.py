"""Starts Ollama and MongoDB for those who run neither."""

import errno
import os
import socket
import tempfile
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

from breeze.cli.errors import CommandError
from breeze.cli.launcher import sizing
from breeze.cli.launcher.ollama import Ollama
from breeze.cli.launcher.programs import find_or_fetch
from breeze.cli.launcher.supervisor import Supervisor
from breeze.cli.probes import http_status
from breeze.cli.settings import HomeSettings, reachable
from breeze.common.settings import Address, SettingsError, split_address
from breeze.orchestrator.settings import ModelSettings

# The shortest limit, macOS's, on the path of a Unix socket.
SOCKET_PATH_BYTES = 103
PASSED_ON = (
    *("OLLAMA_MODELS", "OLLAMA_CONTEXT_LENGTH", "OLLAMA_NUM_PARALLEL"),
    *("OLLAMA_MAX_LOADED_MODELS", "LLAMA_ARG_CACHE_RAM"),
)


class OllamaSettings(HomeSettings, ModelSettings):
    # Where Ollama is looked for, and else started, when OLLAMA_BASE_URL is not set.
    ollama_listen: Address = "127.0.0.1:11434"
    # Ollama's own settings. Naming them here carries them from .env to the one that we start.
    ollama_models: str | None = None
    ollama_context_length: int | None = None
    ollama_max_loaded_models: int | None = None
    llama_arg_cache_ram: int | None = None


class NotOllama(CommandError):
    """OLLAMA_BASE_URL names another kind of server."""


def free_address(setting: str, address: str) -> str:
    """Checks that a server can listen on `address`, and chooses the port if it is 0."""
    host, port = split_address(address)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as server:
            return f"{address.rpartition(':')[0]}:{server.getsockname()[1]}"
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise SettingsError(
                f"Port {port} is taken. Stop the program that uses it (another Breeze?), "
                f"or set {setting} to another address."
            ) from None
        raise SettingsError(f"{setting}: cannot listen on {address}: {error.strerror}.") from None


def running_ollama(settings: OllamaSettings) -> Ollama | None:
    """None if none answers, and the settings leave it to us to start one."""
    if "ollama_base_url" not in settings.model_fields_set:
        ollama = Ollama(f"http://{reachable(settings.ollama_listen)}")
        return ollama if ollama.version() else None
    ollama = Ollama(settings.server.root, settings.server.headers)
    if ollama.version():
        return ollama
    status = http_status(f"{settings.server.url}/models", headers=settings.server.headers)
    if status is None:
        raise CommandError(
            f"No model server answers at {settings.server.url}. Start it, or remove "
            "OLLAMA_BASE_URL from the settings so that Breeze runs its own Ollama."
        )
    if status in (401, 403):
        raise CommandError(
            f"The model server at {settings.server.url} refuses Breeze. "
            "Set MODEL_SERVER_API_KEY, or put a login in OLLAMA_BASE_URL."
        )
    raise NotOllama(
        f"The server at {settings.server.url} is not an Ollama, so Breeze cannot manage its "
        "models. `breeze status` shows which of them are used."
    )


def start_ollama(settings: OllamaSettings, supervisor: Supervisor) -> Ollama:
    address = free_address("OLLAMA_LISTEN", settings.ollama_listen)
    program = find_or_fetch("ollama", settings.breeze_home)
    env = {"OLLAMA_HOST": address, "OLLAMA_NO_CLOUD": "1"}
    # An Ollama that the user installed keeps the models that it has.
    if program.is_relative_to(settings.breeze_home):
        env["OLLAMA_MODELS"] = str(settings.breeze_home / "models")
    env |= {name: str(value) for name, value in sizing.defaults().items()}
    for name in PASSED_ON:
        if (value := getattr(settings, name.lower())) is not None:
            env[name] = os.path.expanduser(str(value))  # noqa: PTH111
    supervisor.start("ollama", [program, "serve"], env)
    ollama = Ollama(f"http://{reachable(address)}")
    supervisor.wait_until(ollama.version, "Ollama")
    return ollama


def mongod_socket(home: Path, stack: ExitStack) -> Path:
    """A path in a folder that only this user can enter, which lasts as long as `stack`."""
    (home / "mongodb").mkdir(exist_ok=True)
    (home / "mongodb").chmod(0o700)
    path = home / "mongodb" / "mongod.sock"
    if len(bytes(path)) <= SOCKET_PATH_BYTES and "," not in str(path):
        return path
    return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="breeze-"))) / path.name


def mongo_uri(path: Path) -> str:
    return f"mongodb://{quote(str(path), safe='')}/breeze"


def start_mongod(program: Path, home: Path, path: Path, supervisor: Supervisor) -> None:
    command: list[str | Path] = [
        *(program, "--dbpath", home / "mongodb", "--quiet"),
        # No TCP port, and no second socket in /tmp.
        *("--bind_ip", path, "--nounixsocket"),
        # The default, half of all memory, would crowd out the models.
        *("--wiredTigerCacheSizeGB", "1"),
    ]
    supervisor.start("mongod", command, {})
    try:
        supervisor.wait_until(lambda: accepts(path), "MongoDB")
    except CommandError:
        supervisor.stop_last(supervisor.grace)
        raise


def accepts(target: Path | str) -> bool:
    """Whether something listens on a Unix socket or at an address."""
    try:
        if isinstance(target, str):
            socket.create_connection(split_address(target), timeout=1).close()
        else:
            with socket.socket(socket.AF_UNIX) as client:
                client.settimeout(1)
                client.connect(str(target))
    except OSError:
        return False
    return True
