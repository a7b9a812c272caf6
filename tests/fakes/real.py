"""Real model servers from conda-forge, with small real models that are kept between runs."""

import asyncio
import fcntl
import json
from contextlib import contextmanager

from breeze.cli.launcher.importing import import_model
from breeze.cli.launcher.ollama import Ollama
from breeze.cli.launcher.programs import find_or_fetch
from tests.fakes.client import eventually
from tests.fakes.ports import free_port
from tests.fakes.processes import CACHE, Process

MODEL = "smollm2-135m-instruct:latest"
EMBEDDER = "all-minilm-l6-v2:latest"
SOURCES = {
    MODEL: "HuggingFaceTB/SmolLM2-135M-Instruct",
    EMBEDDER: "sentence-transformers/all-MiniLM-L6-v2",
}
MODELS = CACHE / "models"


class RealOllama(Process):
    def __init__(self, models, log, **settings):
        port = free_port()
        env = {
            "ollama_host": f"127.0.0.1:{port}",
            "ollama_models": models,
            "ollama_context_length": 4096,
            "ollama_no_cloud": 1,
            "ollama_noprune": 1,
            "home": log.parent,
        }
        super().__init__([find_or_fetch("ollama", CACHE), "serve"], port, log, env | settings)
        self.url = f"http://{self.address}/v1"
        self.api = Ollama(f"http://{self.address}")
        self.model = MODEL
        self.embedder = EMBEDDER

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


def install_models(log):
    """Imports the models into MODELS unless they are there. Call it outside an event loop."""
    with RealOllama(MODELS, log).running() as ollama, (CACHE / "models.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for name in SOURCES.keys() - ollama.api.installed():
            import_model(ollama.api, SOURCES[name], CACHE)


def weights(model=MODEL):
    """The GGUF file of a model that `install_models` has imported."""
    manifest = MODELS / "manifests/registry.ollama.ai/library" / model.replace(":", "/")
    layers = json.loads(manifest.read_text())["layers"]
    digest = next(layer["digest"] for layer in layers if layer["mediaType"].endswith(".model"))
    return MODELS / "blobs" / digest.replace(":", "-")


class RealLlamaServer(Process):
    """`await start()`, and later `kill()`. It answers 503 until it has loaded the model."""

    def __init__(self, log, *options, router=False):
        port = free_port()
        self.model = "smollm2"
        command = [find_or_fetch("llama-server", CACHE), "--port", port, "--threads", 1]
        command += [] if router else ["--model", weights(), "--alias", self.model]
        super().__init__([*command, "--ctx-size", 4096, *options], port, log, {"home": log.parent})
        self.url = f"http://{self.address}/v1"
