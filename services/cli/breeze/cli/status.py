"""`breeze status`."""

import socket
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import grpc
import typer
import valkey

from breeze.cli.findings import Finding, diagnose
from breeze.cli.probes import DEADLINE_SECONDS, connect, http_status, replica_status, serves
from breeze.cli.settings import CliSettings, ListenSettings, reachable
from breeze.cli.terminal import say
from breeze.common.settings import ServiceSettings, split_address
from breeze.gateway.settings import GatewaySettings

Check = Callable[[], list[Finding]]

STYLES = {"ok": None, "warn": "yellow", "fail": "red"}
SAME_KEY = "Give every service, and this command, the same API_KEY."


class StatusSettings(GatewaySettings, ListenSettings):
    @property
    def orchestrators(self) -> list[str]:
        """With no target named, it is where `breeze up` puts its own."""
        named = "orchestrator_targets" in self.model_fields_set
        return self.orchestrator_targets if named else [reachable(self.orchestrator_listen)]

    @property
    def store(self) -> str:
        named = "store_target" in self.model_fields_set
        return self.store_target if named else reachable(self.store_listen)


def status() -> None:
    """Check each replica, model, window and dependency. Exit with status 1 if one has failed."""
    client = CliSettings.load()
    checks = dict(_checks(StatusSettings.load(api_key=[client.key]), client.gateway_url))
    failed = False
    with ThreadPoolExecutor(32) as pool:
        results = pool.map(lambda check: check(), checks.values())
        for title, findings in zip(checks, results, strict=True):
            say(title, "bold")
            for finding in findings:
                say(f"  {finding.level:<4}  {finding.fact}", STYLES[finding.level])
                if finding.cure:
                    say(f"        {finding.cure}")
                failed |= finding.level == "fail"
    raise typer.Exit(int(failed))


def _checks(settings: StatusSettings, gateway: str) -> Iterator[tuple[str, Check]]:
    def over_channel(
        check: Callable[[grpc.Channel], list[Finding]], address: str, name: str | None = None
    ) -> list[Finding]:
        with connect(address, settings, name) as channel:
            return check(channel)

    yield f"Gateway {gateway}", partial(check_gateway, gateway, settings.api_key[0])
    for target in settings.orchestrators:
        for address in _addresses(target):
            title = f"Orchestrator {target}" + ("" if address == target else f" at {address}")
            check = partial(check_replica, settings=settings)
            yield title, partial(over_channel, check, address, split_address(target)[0])
    yield f"Store {settings.store}", partial(over_channel, check_store, settings.store)
    if settings.rate_limit_storage:
        yield "Shared rate limits", partial(check_valkey, settings.rate_limit_storage)


def _addresses(target: str) -> list[str]:
    """A name stands for all its replicas. One that has both kinds of address counts once."""
    host, port = split_address(target)
    try:
        found = {str(info[4][0]) for info in socket.getaddrinfo(host, port)}
    except OSError:
        return [target]
    hosts = [ip for ip in found if ":" not in ip] or [f"[{ip}]" for ip in found]
    return [f"{ip}:{port}" for ip in sorted(hosts)]


def check_gateway(url: str, key: str) -> list[Finding]:
    ready = http_status(f"{url}/ready")
    if ready is None:
        return [Finding("fail", "No answer", "Run `breeze up`, or set GATEWAY_URL to where it is.")]
    if http_status(f"{url}/metrics", {"X-API-Key": key}) == 401:
        return [Finding("fail", "It refuses the key", SAME_KEY)]
    if ready != 200:
        cure = "Mend the replicas below, or the gateway's ORCHESTRATOR_TARGETS."
        return [Finding("fail", "It has no orchestrator that can answer", cure)]
    return [Finding("ok", "Ready")]


def check_replica(channel: grpc.Channel, settings: ServiceSettings) -> list[Finding]:
    try:
        answer = replica_status(channel, settings)
    except grpc.RpcError as error:
        if error.code() is grpc.StatusCode.UNAUTHENTICATED:
            return [Finding("fail", "It refuses the key", SAME_KEY)]
        cure = "Run `breeze orchestrator` there, or mend ORCHESTRATOR_TARGETS and GRPC_TLS_CA."
        return [Finding("fail", f"No answer ({error.code().name})", cure)]
    return list(diagnose(answer))


def check_store(channel: grpc.Channel) -> list[Finding]:
    serving = serves(channel)
    if serving is None:
        cure = "Chat works without it. For users and conversations, run `breeze store`."
        return [Finding("warn", "No answer", cure)]
    if not serving:
        return [Finding("fail", "It cannot use MongoDB", "Start MongoDB, or mend MONGO_URI.")]
    return [Finding("ok", "Serving, and MongoDB answers")]


def check_valkey(url: str) -> list[Finding]:
    seconds = DEADLINE_SECONDS
    try:
        with valkey.Valkey.from_url(
            url, socket_timeout=seconds, socket_connect_timeout=seconds
        ) as client:
            client.ping()
    except (valkey.ValkeyError, ValueError) as error:
        fact = f"No answer ({type(error).__name__}), so each gateway counts alone"
        return [Finding("warn", fact, "Start Valkey or Redis, or mend RATE_LIMIT_STORAGE.")]
    return [Finding("ok", "Valkey or Redis answers")]
