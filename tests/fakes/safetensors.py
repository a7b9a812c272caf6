"""A very small model with random weights, as Hugging Face's libraries would save it."""

import json

import numpy as np

CONFIG = {
    "model_type": "llama",
    "hidden_size": 32,
    "intermediate_size": 40,
    "num_hidden_layers": 1,
    "num_attention_heads": 4,
    "max_position_embeddings": 64,
    "rms_norm_eps": 1e-5,
    "vocab_size": 6,
}
TOKENIZER = {
    "pre_tokenizer": {"type": "ByteLevel"},
    "model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": [["a", "b"]]},
    "added_tokens": [
        {"id": 3, "content": "<end>", "special": True},
        {"id": 4, "content": "<think>", "special": False},
    ],
}
SHAPES = {
    "model.embed_tokens.weight": (6, 32),
    "model.layers.0.self_attn.q_proj.weight": (32, 32),
    "model.layers.0.mlp.down_proj.weight": (32, 40),
    "model.norm.weight": (32,),
}


def save_model(folder, **config):
    """Returns the weights."""
    random = np.random.default_rng(1)
    weights = {name: random.normal(size=shape).astype("<f2") for name, shape in SHAPES.items()}
    header, data = {}, b""
    for name, values in weights.items():
        place = [len(data), len(data) + values.nbytes]
        header[name] = {"dtype": "F16", "shape": values.shape, "data_offsets": place}
        data += values.tobytes()
    head = json.dumps(header).encode()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.safetensors").write_bytes(len(head).to_bytes(8, "little") + head + data)
    (folder / "config.json").write_text(json.dumps(CONFIG | config))
    (folder / "tokenizer.json").write_text(json.dumps(TOKENIZER))
    return weights
