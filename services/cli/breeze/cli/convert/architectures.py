"""What GGUF must be told of each kind of model, beyond its weights."""

import gguf
import numpy as np

from breeze.cli.convert.source import Floats, Json, NotConvertible, Source

ARCHITECTURES = {
    "llama": gguf.MODEL_ARCH.LLAMA,
    "qwen2": gguf.MODEL_ARCH.QWEN2,
    "qwen3": gguf.MODEL_ARCH.QWEN3,
    "bert": gguf.MODEL_ARCH.BERT,
}


def describe(writer: gguf.GGUFWriter, source: Source) -> dict[str, Floats]:
    """Returns the tensors that follow from the settings, and are not among the weights."""
    config = source.config
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    if config["model_type"] == "bert":
        _describe_encoder(writer, source)
        return {}
    head = _head_size(config)
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    base = rope.get("rope_theta") or config.get("rope_theta", 10_000)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_head_count_kv(config.get("num_key_value_heads") or config["num_attention_heads"])
    writer.add_key_length(head)
    writer.add_value_length(head)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(head)
    writer.add_rope_freq_base(base)
    scaling = rope.get("rope_type") or rope.get("type") or "default"
    if scaling == "llama3":
        return {"rope_freqs.weight": _slowdowns(rope, base, head)}
    if scaling != "default":
        raise NotConvertible(f"Breeze cannot convert a model whose window is scaled by {scaling}.")
    return {}


def arranged(name: str, values: Floats, config: Json) -> Floats:
    """For Llama, GGUF rotates neighbouring rows of a head, where the source pairs its halves."""
    if config["model_type"] != "llama" or not (".attn_q." in name or ".attn_k." in name):
        return values
    head = _head_size(config)
    rows = np.arange(len(values)).reshape(-1, 2, head // 2)
    return values[rows.transpose(0, 2, 1).ravel()]


def _head_size(config: Json) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def _slowdowns(rope: Json, base: float, head: int) -> Floats:
    """Llama 3 stretches its window by slowing the rotations that were too slow to repeat in it."""
    speeds = base ** -(np.arange(0, head, 2) / head)
    turns = speeds * rope["original_max_position_embeddings"] / (2 * np.pi)
    kept = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [0, 1])
    return np.asarray(1 / (kept + (1 - kept) / rope["factor"]), np.float32)


def _describe_encoder(writer: gguf.GGUFWriter, source: Source) -> None:
    pooling = source.read("1_Pooling/config.json")
    first, mean = (pooling.get(f"pooling_mode_{mode}") for mode in ("cls_token", "mean_tokens"))
    if bool(first) == bool(mean):
        raise NotConvertible("Breeze cannot tell from 1_Pooling/config.json how this model embeds.")
    writer.add_pooling_type(gguf.PoolingType.CLS if first else gguf.PoolingType.MEAN)
    writer.add_context_length(source.config["max_position_embeddings"])
    writer.add_layer_norm_eps(source.config["layer_norm_eps"])
    writer.add_token_type_count(source.config["type_vocab_size"])
    writer.add_causal_attention(False)
