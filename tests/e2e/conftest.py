import shutil

import pytest

from tests.fakes.real import MODEL, MODELS, RealOllama, install_models


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    """Ollama's models: SmolLM2-135M, and MiniLM for embeddings."""
    install_models(tmp_path_factory.mktemp("ollama") / "import.log")
    return MODELS


@pytest.fixture(scope="session")
def real_ollama(model_folder, tmp_path_factory):
    """Has `url`, `api`, `model` and `embedder`. What a test derives is not kept."""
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
