"""`make web`: `breeze up` with the built frontend beside it."""

import os
import secrets
import sys
import threading
import time
from pathlib import Path

from breeze.cli.errors import CommandError
from breeze.cli.launcher.backends import accepts, free_address
from breeze.cli.launcher.supervisor import Supervisor
from breeze.cli.settings import CliSettings, reachable, write_private
from breeze.cli.terminal import say
from breeze.cli.up import up
from breeze.common.settings import Address, SettingsError, Url, split_address

APP = Path(__file__).resolve().parent


class WebSettings(CliSettings):
    web_listen: Address = "127.0.0.1:3000"
    # The address that browsers use, when it is not WEB_LISTEN's.
    nextauth_url: Url | None = None


def session_secret(home: Path) -> str:
    path = home / "web-secret"
    if not (path.exists() and path.read_text().strip()):
        write_private(path, secrets.token_hex(32))
    return path.read_text().strip()


def announce(url: str, gateway: str) -> None:
    while not accepts(gateway):
        time.sleep(0.5)
    # Lets `breeze up` say its piece first, so that this line is not scrolled away.
    time.sleep(2)
    say(f"Open {url} and sign up.", "bold green")


def serve() -> None:
    settings = WebSettings.load()
    settings.make_home()
    settings.keep_key()
    listen = free_address("WEB_LISTEN", settings.web_listen)
    # Settles a port of 0 now, since the frontend starts first.
    os.environ["GATEWAY_LISTEN"] = free_address("GATEWAY_LISTEN", settings.gateway_listen)
    gateway = reachable(os.environ["GATEWAY_LISTEN"])
    url = settings.nextauth_url or f"http://{reachable(listen)}"
    host, port = split_address(listen)
    command = [APP / "node_modules/.bin/next", "start", APP, "-H", host, "-p", str(port)]
    env = {
        "BREEZE_URL": f"http://{gateway}",
        "BREEZE_API_KEY": settings.key,
        "NEXTAUTH_URL": url,
        "NEXTAUTH_SECRET": session_secret(settings.breeze_home),
    }
    with Supervisor(settings.breeze_home / "logs", grace=2) as supervisor:
        supervisor.start("web", command, env)
        supervisor.wait_until(lambda: accepts(reachable(listen)), "The frontend")
        threading.Thread(target=announce, args=[url, gateway], daemon=True).start()
        up()


if __name__ == "__main__":
    try:
        serve()
    except (CommandError, SettingsError) as error:
        sys.exit(str(error))
