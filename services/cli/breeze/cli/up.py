"""`breeze up`: everything on one machine, each service in its own process."""

import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from breeze.cli.errors import CommandError
from breeze.cli.launcher.backends import (
    OllamaSettings,
    accepts,
    free_address,
    mongo_uri,
    mongod_socket,
    start_mongod,
)
from breeze.cli.launcher.programs import find_or_fetch
from breeze.cli.launcher.supervisor import Supervisor
from breeze.cli.launcher.waiting import default_model, ready_model_server
from breeze.cli.launcher.welcome import describe_models, warn_of_idle_gpu, welcome
from breeze.cli.probes import http_status
from breeze.cli.settings import CliSettings, reachable, write_private
from breeze.cli.terminal import say, warn
from breeze.common.settings import SettingsError
from breeze.gateway.settings import GatewaySettings
from breeze.orchestrator.settings import OrchestratorSettings
from breeze.store.settings import StoreSettings

BREEZE = [sys.executable, "-P", "-m", "breeze.cli"]
# Overrides a value in .env with the default, which an empty string does not.
UNSET = " "
LISTEN_SETTINGS = ("GATEWAY_LISTEN", "ORCHESTRATOR_LISTEN", "STORE_LISTEN")


class UpSettings(CliSettings, OllamaSettings):
    mongo_uri: str | None = None


def up() -> None:
    """Run everything on this machine, fetching Ollama, MongoDB and a model if need be."""
    run()


def run(beside: Callable[[Supervisor, str], None] = lambda supervisor, gateway: None) -> None:
    """Once Breeze is ready, `beside` may start more children. It gets the gateway's address."""
    settings = UpSettings.load()
    settings.make_home()
    settings.keep_key()
    _stop_on_signals()
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        supervisor, gateway = _start(settings, stack)
        beside(supervisor, gateway)
        supervisor.keep_running()
    say("Stopped.")


def _start(settings: UpSettings, stack: ExitStack) -> tuple[Supervisor, str]:
    home, keys = settings.breeze_home, settings.api_key or [settings.key]
    # Every setting is checked before anything slow begins.
    orchestrator = OrchestratorSettings.load(api_key=keys)
    GatewaySettings.load(api_key=keys)
    StoreSettings.load(api_key=keys, mongo_uri=settings.mongo_uri or mongo_uri(home))
    listen = {setting: listen_address(settings, setting) for setting in LISTEN_SETTINGS}
    lock = stack.enter_context(settings.claim_home())
    socket = None if settings.mongo_uri else mongod_socket(home, stack)

    # A service needs a moment beyond its grace period to save what it had to cut short.
    grace = orchestrator.shutdown_grace_seconds + 10
    supervisor = stack.enter_context(Supervisor(home / "logs", grace, [lock]))
    ollama = ready_model_server(settings, supervisor)
    database = settings.mongo_uri or (socket and _own_database(home, socket, supervisor))

    env = listen | {
        "API_KEY": ",".join(keys),
        "ORCHESTRATOR_TARGETS": reachable(listen["ORCHESTRATOR_LISTEN"]),
        "STORE_TARGET": reachable(listen["STORE_LISTEN"]),
    }
    if ollama and "ollama_base_url" not in settings.model_fields_set:
        env["OLLAMA_BASE_URL"] = f"{ollama.root}/v1"
    # They stop in the opposite order, so that each can finish its work on those before it.
    if database:
        supervisor.start(
            "store", [*BREEZE, "store"], env | {"MONGO_URI": database, "METRICS_LISTEN": UNSET}
        )
    supervisor.start("orchestrator", [*BREEZE, "orchestrator"], env)
    supervisor.start("gateway", [*BREEZE, "gateway"], env | {"METRICS_LISTEN": UNSET})
    gateway = reachable(listen["GATEWAY_LISTEN"])
    if database:
        supervisor.wait_until(lambda: accepts(env["STORE_TARGET"]), "The store")
    model = default_model(env["ORCHESTRATOR_TARGETS"], orchestrator, supervisor)
    supervisor.wait_until(lambda: http_status(f"http://{gateway}/ready") == 200, "The gateway")

    if ollama:
        warn_of_idle_gpu(ollama, model)
        describe_models(orchestrator, ollama, model)
    welcome(orchestrator, model, gateway, _key_file(settings, stack), supervisor.logs)
    return supervisor, gateway


def _stop_on_signals() -> None:
    def stop(*_: object) -> None:
        # A second Ctrl-C means hurry. A second SIGTERM is often the first, passed on by make.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for signum in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(signum, signal.SIG_IGN)
        with suppress(OSError, RuntimeError):
            print("\nStopping once running replies finish. Ctrl-C again stops at once.", flush=True)
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, stop)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Not under nohup.
        signal.signal(signal.SIGHUP, stop)


def listen_address(settings: UpSettings, setting: str) -> str:
    address: str = getattr(settings, setting.lower())
    try:
        return free_address(setting, address)
    except SettingsError:
        if setting.lower() in settings.model_fields_set or accepts(address):
            raise
    # The system lends ports such as 50051 to any program's outgoing connections.
    other = free_address(setting, "127.0.0.1:0")
    warn(f"A passing connection holds {address}, so for this run {setting} is {other}.")
    return other


def _own_database(home: Path, socket: Path, supervisor: Supervisor) -> str | None:
    try:
        # It cannot run everywhere that Ollama can: on x86 it needs AVX.
        start_mongod(find_or_fetch("mongod", home), home, socket, supervisor)
    except CommandError as error:
        warn(f"{error}\nGoing on without the store: chat works, users and conversations do not.")
        return None
    return mongo_uri(socket)


def _key_file(settings: UpSettings, stack: ExitStack) -> Path:
    """The printed command reads the key from a file, so that no terminal or log shows it."""
    if not settings.api_key:
        return settings.key_file
    path = settings.key_file.with_suffix(".current")
    write_private(path, settings.key)
    stack.callback(path.unlink, missing_ok=True)
    return path
