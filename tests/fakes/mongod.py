"""A real mongod for tests and benchmarks."""

import secrets
import subprocess
from pathlib import Path

import pymongo
import pytest

from breeze.cli.launcher.programs import find_or_fetch
from tests.fakes.ports import free_port

CACHE = Path(__file__).parents[2] / ".cache"


class Mongod:
    """Runs inside a `with` block. After `kill`, `start` reopens the same data on the same port."""

    def __init__(self, folder, cache_gb=0.25):
        self.folder = Path(folder)
        self.cache_gb = cache_gb
        self.port = free_port()

    def uri(self, database=None):
        """Names a new, empty database unless one is given."""
        database = f"test_{secrets.token_hex(6)}" if database is None else database
        return f"mongodb://127.0.0.1:{self.port}/{database}"

    def start(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        self.process = subprocess.Popen(
            [
                find_or_fetch("mongod", CACHE),
                *("--dbpath", self.folder, "--logpath", self.folder / "log", "--logappend"),
                *("--bind_ip", "127.0.0.1", "--port", str(self.port), "--nounixsocket"),
                *("--wiredTigerCacheSizeGB", str(self.cache_gb)),
                *("--setParameter", "diagnosticDataCollectionEnabled=false"),
            ]
        )
        try:
            with pymongo.MongoClient(self.uri(), serverSelectionTimeoutMS=90_000) as client:
                client.admin.command("ping")
        except BaseException:
            self.kill()
            raise

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()


@pytest.fixture(scope="session")
def mongod(tmp_path_factory):
    """Shared by the whole run. A test that kills a mongod starts its own."""
    with Mongod(tmp_path_factory.mktemp("mongod")) as server:
        yield server
