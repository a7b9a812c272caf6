"""SmolVLM-256M, the smallest model that sees, split into the two GGUF files that Ollama takes."""

import json
import shutil
import struct
import tempfile
from contextlib import closing
from pathlib import Path

import gguf
import huggingface_hub
import numpy as np

from breeze.cli.convert.source import Source, floats
from breeze.cli.convert.writing import convert

REPOSITORY = "HuggingFaceTB/SmolVLM-256M-Instruct"
TEMPLATE = (
    "<|im_start|>{{ range .Messages }}"
    '{{ if eq .Role "user" }}User: {{ .Content }}<end_of_utterance>\n'
    '{{ else if eq .Role "assistant" }}Assistant: {{ .Content }}<end_of_utterance>\n'
    "{{ end }}{{ end }}Assistant:"
)


def write_llama(source, folder):
    """The language model alone, as the folder of an ordinary Llama."""
    tensors = {
        name.replace(".text_model.", "."): tensor
        for name, tensor in source.tensors.items()
        if name.startswith(("model.text_model.", "lm_head."))
    }
    header, offset = {}, 0
    for name, tensor in tensors.items():
        place = [offset, offset := offset + tensor.data_range.size]
        header[name] = {"dtype": tensor.dtype, "shape": tensor.shape, "data_offsets": place}
    encoded = json.dumps(header).encode()
    folder.mkdir()
    with (folder / "model.safetensors").open("wb") as file:
        file.write(struct.pack("<Q", len(encoded)) + encoded)
        for tensor in tensors.values():
            file.write(tensor.mmap_bytes())
    (folder / "config.json").write_text(json.dumps(source.config["text_config"]))
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(source.folder / name, folder)


def write_projector(source, target):
    config = source.config["vision_config"]
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, config["num_hidden_layers"])
    with closing(gguf.GGUFWriter(target, "clip")) as writer:
        writer.add_type(gguf.GGUFType.MMPROJ)
        writer.add_clip_has_vision_encoder(True)
        writer.add_clip_projector_type(gguf.VisionProjectorType.IDEFICS3)
        writer.add_vision_projection_dim(source.config["text_config"]["hidden_size"])
        writer.add_vision_projector_scale_factor(source.config["scale_factor"])
        writer.add_vision_image_size(config["image_size"])
        writer.add_vision_patch_size(config["patch_size"])
        writer.add_vision_embedding_length(config["hidden_size"])
        writer.add_vision_feed_forward_length(config["intermediate_size"])
        writer.add_vision_block_count(config["num_hidden_layers"])
        writer.add_vision_head_count(config["num_attention_heads"])
        writer.add_vision_attention_layernorm_eps(config["layer_norm_eps"])
        writer.add_vision_use_gelu(True)
        writer.add_vision_image_mean([0.5] * 3)
        writer.add_vision_image_std([0.5] * 3)
        for theirs, tensor in source.tensors.items():
            if theirs.startswith(("model.vision_model.", "model.connector.")):
                values = floats(tensor)
                halved = values.ndim == 2 and "embedding" not in theirs
                name = names.get_name(theirs, (".weight", ".bias"))
                writer.add_tensor(name, values.astype(np.float16) if halved else values)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()


def gguf_folder(cache):
    """Downloads and converts the model, unless an earlier run has."""
    target = cache / "smolvlm-256m"
    if not target.exists():
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            download, llama, made = (Path(scratch, name) for name in ("hub", "llama", "made"))
            wanted = ["config.json", "tokenizer*.json", "model.safetensors"]
            huggingface_hub.snapshot_download(REPOSITORY, local_dir=download, allow_patterns=wanted)
            source = Source(download)
            write_llama(source, llama)
            made.mkdir()
            convert(llama, made / "model.gguf", "q8_0")
            write_projector(source, made / "mmproj.gguf")
            made.rename(target)
    return target
