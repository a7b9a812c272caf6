"""`make web`: `breeze up` with the built frontend beside it."""

import ipaddress
import secrets
import sys
from functools import partial
from pathlib import Path

from breeze.cli.errors import CommandError
from breeze.cli.launcher.backends import accepts, free_address
from breeze.cli.launcher.supervisor import Supervisor
from breeze.cli.settings import CliSettings, reachable, write_private
from breeze.cli.terminal import say
from breeze.cli.up import run
from breeze.common.settings import Address, SettingsError, Url, split_address

APP = Path(__file__).resolve().parent


class WebSettings(CliSettings):
    web_listen: Address = "127.0.0.1:3000"
    # The address that browsers use, when it is not WEB_LISTEN's.
    nextauth_url: Url | None = None
    # Passed on, so that they can be set in .env with the rest.
    breeze_public_url: str = ""
    signup: str = ""
    oidc_issuer: str = ""
    oidc_client_id: str = ""
    oidc_client_secret: str = ""
    oidc_name: str = ""
    oidc_domains: str = ""

    def passed_on(self) -> dict[str, str]:
        names = [name for name in WebSettings.model_fields if name.startswith("oidc_")]
        return {name.upper(): getattr(self, name) for name in [*names, "breeze_public_url"]}


def session_secret(home: Path) -> str:
    path = home / "web-secret"
    if not (path.exists() and path.read_text().strip()):
        write_private(path, secrets.token_hex(32))
    return path.read_text().strip()


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def start_site(settings: WebSettings, listen: str, supervisor: Supervisor, gateway: str) -> None:
    url = settings.nextauth_url or f"http://{reachable(listen)}"
    host, port = split_address(listen)
    command = [APP / "node_modules/.bin/next", "start", APP, "-H", host, "-p", str(port)]
    env = settings.passed_on() | {
        "BREEZE_URL": f"http://{gateway}",
        "BREEZE_API_KEY": settings.key,
        "NEXTAUTH_URL": url,
        "NEXTAUTH_SECRET": session_secret(settings.breeze_home),
        # The site cannot see on which address it listens.
        "SIGNUP": settings.signup or ("" if is_loopback(host) else "closed"),
    }
    supervisor.start("web", command, env)
    supervisor.wait_until(lambda: accepts(reachable(listen)), "The site")
    say(f"Open {url}. The first account is the administrator.", "bold green")


def serve() -> None:
    settings = WebSettings.load()
    listen = free_address("WEB_LISTEN", settings.web_listen)
    run(beside=partial(start_site, settings, listen))


if __name__ == "__main__":
    try:
        serve()
    except (CommandError, SettingsError) as error:
        sys.exit(str(error))
