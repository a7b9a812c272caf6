"""Waits until there is a model to chat with."""

import time
from contextlib import suppress
from functools import partial

import grpc

from breeze.cli.errors import CommandError
from breeze.cli.launcher.backends import (
    NotOllama,
    OllamaSettings,
    accepts,
    running_ollama,
    start_ollama,
)
from breeze.cli.launcher.installing import first_model
from breeze.cli.launcher.ollama import Ollama
from breeze.cli.launcher.supervisor import Supervisor
from breeze.cli.probes import connect, http_status, replica_status
from breeze.cli.terminal import say
from breeze.common.roles import Role
from breeze.orchestrator.settings import OrchestratorSettings
from breeze.v1.orchestrator_pb2 import GetStatusResponse


def ready_model_server(settings: OllamaSettings, supervisor: Supervisor) -> Ollama | None:
    """Returns once it has a model. None if it is not an Ollama."""
    try:
        ollama = running_ollama(settings) or start_ollama(settings, supervisor)
    except NotOllama:
        status = partial(http_status, f"{settings.server.url}/models", settings.server.headers)
        if status() == 503:
            say(f"Waiting for the server at {settings.server.url}, which is not ready (503).")
        while status() == 503:
            time.sleep(0.5)
        return None
    first_model(ollama, settings, settings.breeze_home)
    return ollama


def default_model(address: str, settings: OrchestratorSettings, supervisor: Supervisor) -> str:
    status = GetStatusResponse()

    def answers() -> bool:
        with suppress(grpc.RpcError), connect(address, settings) as channel:
            status.CopyFrom(replica_status(channel, settings))
        return bool(status.replica_id)

    supervisor.wait_until(lambda: accepts(address) and answers(), "The orchestrator")
    if status.problem:
        raise CommandError(f"{status.problem} {status.problem_hint}")
    return next(role.serving for role in status.roles if role.role == Role.DEFAULT)
