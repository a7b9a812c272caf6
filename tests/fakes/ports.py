"""Ports that stay free until their server starts, and while it is down."""

import atexit
import socket
from contextlib import suppress

# Below those that the system lends to outgoing connections and to whoever asks for port 0.
PORTS = range(12_000, 27_000)
BLOCK = 100


def _unused():
    """A process owns the block whose first port it listens on, so runs side by side share none."""
    for first in PORTS[::BLOCK]:
        try:
            atexit.register(socket.create_server(("127.0.0.1", first)).close)
        except OSError:
            continue
        for port in range(first + 1, first + BLOCK):
            with suppress(OSError):
                with socket.socket() as probe:
                    probe.bind(("127.0.0.1", port))
                yield port


_ports = _unused()


def free_port():
    """Never the same one twice."""
    return next(_ports)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
