"""The end-to-end tests run what this writes from real models, on real servers."""

import gguf
import numpy as np
import pytest

from breeze.cli.convert.source import NotConvertible
from breeze.cli.convert.writing import convert
from breeze.cli.errors import CommandError
from tests.fakes.safetensors import save_model


def converted(folder, quantize="q8_0"):
    convert(folder, folder / "out.gguf", quantize)
    file = gguf.GGUFReader(folder / "out.gguf")
    return file, {t.name: gguf.dequantize(t.data, t.tensor_type) for t in file.tensors}


@pytest.mark.parametrize(("quantize", "error"), [("none", 0), ("q8_0", 0.02), ("q4_0", 0.4)])
@pytest.mark.parametrize(
    ("family", "rows"), [("llama", [0, 4, 1, 5, 2, 6, 3, 7, 8, 12]), ("qwen2", list(range(10)))]
)
def test_the_weights_arrive_in_the_order_that_the_engine_rotates_them(
    tmp_path, quantize, error, family, rows
):
    embedding, query, down, norm = save_model(tmp_path, model_type=family).values()
    _, tensors = converted(tmp_path, quantize)
    assert np.abs(tensors["blk.0.attn_q.weight"][:10] - query[rows]).max() <= error
    assert np.abs(tensors["token_embd.weight"] - embedding).max() <= min(error, 0.02)
    # Rows that fill no whole block are not quantized.
    assert (tensors["blk.0.ffn_down.weight"] == down).all()
    assert (tensors["output_norm.weight"] == norm).all()


def test_the_vocabulary_is_as_long_as_the_embedding(tmp_path):
    save_model(tmp_path)
    file, _ = converted(tmp_path)
    field = lambda name: file.fields[f"tokenizer.ggml.{name}"].contents()  # noqa: E731
    assert field("tokens") == ["a", "b", "ab", "<end>", "<think>", "[PAD5]"]
    assert (field("token_type"), field("merges")) == ([1, 1, 1, 3, 4, 5], ["a b"])


def test_a_stretched_window_gets_the_factors_that_ollama_gave_it(tmp_path):
    rope = {"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4}
    rope["original_max_position_embeddings"] = 8192
    save_model(tmp_path, model_type="qwen2", head_dim=64, rope_theta=100_000, rope_scaling=rope)
    factors = converted(tmp_path)[1]["rope_freqs.weight"]
    assert list(factors) == pytest.approx([1] * 17 + [1.486995, 2.387047, 4.13259] + [8] * 12)


@pytest.mark.parametrize("config", [{"model_type": "gemma3"}, {"rope_scaling": {"type": "yarn"}}])
def test_what_it_does_not_know_is_not_guessed(tmp_path, config):
    save_model(tmp_path, **config)
    with pytest.raises(NotConvertible, match=r"gemma3|yarn"):
        converted(tmp_path)


@pytest.mark.parametrize(
    ("name", "damage", "said"),
    [
        ("model.safetensors", lambda data: data[:-10], "cut short"),
        ("model.safetensors", lambda data: b"version https://git-lfs", "metadata"),
        ("config.json", lambda data: data.replace(b"hidden_size", b"x"), "lacks 'hidden_size'"),
    ],
)
def test_damage_is_named(tmp_path, name, damage, said):
    save_model(tmp_path)
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    with pytest.raises(CommandError, match=said):
        converted(tmp_path)
