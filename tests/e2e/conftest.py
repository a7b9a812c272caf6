import asyncio
import shutil
from contextlib import contextmanager

import pytest

from breeze.cli.launcher.installing import import_model
from breeze.cli.launcher.ollama import Ollama
from breeze.cli.launcher.programs import find_or_fetch
from tests.fakes.client import eventually
from tests.fakes.processes import CACHE, Process, free_port

SOURCE = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODEL = "smollm2-135m-instruct:latest"


class RealOllama(Process):
    def __init__(self, models, log):
        port = free_port()
        env = {
            "ollama_host": f"127.0.0.1:{port}",
            "ollama_models": models,
            "ollama_context_length": 4096,
            "ollama_no_cloud": 1,
            "ollama_noprune": 1,
            "home": log.parent,
        }
        super().__init__([find_or_fetch("ollama", CACHE), "serve"], port, log, env)
        self.url = f"http://{self.address}/v1"
        self.api = Ollama(f"http://{self.address}")
        self.model = MODEL

    def derive(self, name, **fields):
        """The same weights with another template or other parameters."""
        list(self.api.create({"model": name, "from": MODEL, **fields}))
        return name

    @contextmanager
    def running(self):
        self.spawn()
        try:
            asyncio.run(eventually(self.api.version, 60))
            yield self
        finally:
            self.terminate()
            self.popen.wait(30)


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    """Ollama's models, with SmolLM2-135M, which is imported once and kept between runs."""
    folder = tmp_path_factory.mktemp("ollama")
    with RealOllama(CACHE / "models", folder / "import.log").running() as ollama:
        if MODEL not in ollama.api.installed():
            import_model(ollama.api, SOURCE, CACHE)
    return CACHE / "models"


@pytest.fixture(scope="session")
def real_ollama(model_folder, tmp_path_factory):
    """Has `url`, `api` and `model`. What a test derives stays out of the kept folder."""
    folder = tmp_path_factory.mktemp("ollama")
    (folder / "models").mkdir()
    shutil.copytree(model_folder / "manifests", folder / "models/manifests")
    (folder / "models/blobs").mkdir()
    for blob in (model_folder / "blobs").iterdir():
        (folder / "models/blobs" / blob.name).symlink_to(blob)
    with RealOllama(folder / "models", folder / "ollama.log").running() as ollama:
        yield ollama


@pytest.fixture
def small_model(model_folder):
    """Settings under which an Ollama that a test starts answers briefly with SmolLM2."""
    return {
        "ollama_models": model_folder,
        "ollama_noprune": 1,
        "model_default": MODEL,
        "max_reply_tokens": 12,
    }
