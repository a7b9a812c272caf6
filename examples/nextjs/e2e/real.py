"""Breeze on real Ollama: SmolLM2-135M as it is, the same made to think, and SmolVLM to see."""

import asyncio
import shutil

from breeze.cli.launcher.importing import import_model
from examples.nextjs.e2e import smolvlm
from tests.fakes.client import eventually
from tests.fakes.processes import CACHE
from tests.fakes.real import MODEL, MODELS, RealOllama, install_models

# Tags around `.Thinking` grant thinking. The prompt ends in the first, so that all up to the second
# is reasoning; this model never learned `</think>`, and so the second is a full stop.
THINKING = (
    "{{ range .Messages }}<|im_start|>{{ .Role }}\n"
    "{{ if .Thinking }}<think>{{ .Thinking }}.{{ end }}{{ .Content }}<|im_end|>\n"
    "{{ end }}<|im_start|>assistant\n{{ if .Think }}<think>{{ end }}"
)


def link_models(folder):
    """What is added here stays out of the models that are kept between runs."""
    install_models(folder / "import.log")
    shutil.copytree(MODELS / "manifests", folder / "models/manifests")
    (folder / "models/blobs").mkdir()
    for blob in (MODELS / "blobs").iterdir():
        (folder / "models/blobs" / blob.name).symlink_to(blob)
    return folder / "models"


def add_models(ollama, folder):
    sees = str(smolvlm.gguf_folder(CACHE))
    return {
        "model_default": MODEL,
        "model_thinking": ollama.derive("thinker:latest", template=THINKING),
        "model_vision": import_model(ollama.api, sees, folder, template=smolvlm.TEMPLATE),
    }


async def real_gateway(stack, store):
    models = await asyncio.to_thread(link_models, stack.folder)
    ollama = RealOllama(models, stack.folder / "ollama.log")
    await ollama.start()
    # Killed, it would leave its runners behind.
    stack.push_async_callback(ollama.stop)
    await eventually(ollama.api.version, 60)
    roles = await asyncio.to_thread(add_models, ollama, stack.folder)
    shared = {"store_target": store.address}
    return await stack.gateway(await stack.orchestrator(ollama, **roles, **shared), **shared)
