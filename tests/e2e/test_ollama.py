"""What Breeze assumes of Ollama's own ways, on the real one."""

import math
import shutil

import pytest

from breeze.cli.launcher.importing import import_model
from breeze.common.errors import TooLarge
from breeze.orchestrator.servers.protocol import Outcome
from tests.fakes.catalogs import catalog_of
from tests.fakes.real import RealOllama, weights


async def test_embeddings_put_like_texts_together_and_cut_none(stack, real_ollama):
    catalog = await catalog_of(
        stack, real_ollama, model_default=real_ollama.model, model_embed=real_ollama.embedder
    )
    texts = ["How do I get my money back?", "Refunds take five days.", "The cat sleeps."]
    question, answer, other = await catalog.server.embed(catalog.embedder, texts, 0, Outcome())
    assert math.dist(question, answer) < math.dist(question, other) - 0.1
    with pytest.raises(TooLarge):
        await catalog.server.embed(catalog.embedder, ["word " * 600], 0, Outcome())


async def test_a_models_own_settings_are_read_and_a_run_of_equal_tokens_is_no_crash(
    stack, real_ollama
):
    name = real_ollama.derive("own:latest", system="Be brief.", parameters={"temperature": 0.25})
    catalog = await catalog_of(stack, real_ollama, model_default=name)
    model = catalog.named(name)
    assert (model.system, model.parameters) == ("Be brief.", {"temperature": 0.25})

    # Unchanged, this schema would crash Ollama. The model's only tokens for digits are single ones.
    schema = {"type": "string", "pattern": r"^(?:\d)0{100}$", "maxLength": 5000}
    request = {
        "model": name,
        "messages": [{"role": "user", "content": "Write a googol in digits."}],
        "response_format": {"type": "json_schema", "json_schema": {"name": "n", "schema": schema}},
    }
    await catalog.server.stream(request, outcome := Outcome(), [].append)
    # Later versions allow a hundred.
    assert outcome.finish_reason == ("repetition" if model.cached_prompts == 1 else "stop")


@pytest.fixture(scope="module")
def three_models(model_folder, tmp_path_factory):
    """Ollama tells models apart by their files, so each is the same one with more padding."""
    folder = tmp_path_factory.mktemp("three")
    ollama = RealOllama(folder / "models", folder / "ollama.log", ollama_max_loaded_models=2)
    with ollama.running():
        shutil.copy(weights(), file := folder / "model.gguf")
        for name in ("default:1", "acquire:1", "other:1"):
            with file.open("ab") as padded:
                padded.write(bytes(32))
            import_model(ollama.api, str(file), folder, name=name)
        yield ollama
    shutil.rmtree(folder)


async def test_the_default_model_is_evicted_last_and_a_rival_decides_for_itself(
    stack, three_models
):
    roles = {"model_default": "default:1", "model_acquire": "acquire:1"}
    catalog = await catalog_of(stack, three_models, **roles)
    default, acquire, other = map(catalog.named, ("default:1", "acquire:1", "other:1"))
    for model in (default, acquire, other):
        await catalog.server.window(model)
    assert catalog.server.loaded == {"default:1", "other:1"}
    await catalog.server.window(acquire)
    assert catalog.server.loaded == {"default:1", "acquire:1"}
    assert (catalog.decider(default), catalog.decider(other)) == (acquire, other)
