"""Writes the GGUF file, with one tensor in memory at a time."""

import math
from contextlib import closing
from pathlib import Path

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Kind

from breeze.cli.convert.architectures import ARCHITECTURES, arranged, describe
from breeze.cli.convert.source import NotConvertible, Source, floats
from breeze.cli.convert.vocabulary import write_vocabulary
from breeze.cli.errors import CommandError

KINDS = {"q8_0": Kind.Q8_0, "q4_0": Kind.Q4_0, "none": Kind.F16}
# What the source keeps for its own library: buffers, and BERT's heads for training.
_UNUSED = ("position_ids", "rotary_emb.inv_freq", "pooler.", "cls.")


def convert(folder: Path, target: Path, quantize: str) -> None:
    try:
        _convert(Source(folder), target, quantize)
    except (OSError, ValueError, LookupError, TypeError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise CommandError(f"Cannot convert {folder}: {reason}") from None


def _convert(source: Source, target: Path, quantize: str) -> None:
    family = source.config.get("model_type", "unknown")
    if family not in ARCHITECTURES:
        raise NotConvertible(f"Breeze converts {', '.join(ARCHITECTURES)} models, not {family}.")
    if quantize not in KINDS:
        raise NotConvertible(f"Breeze itself can only --quantize {', '.join(KINDS)}.")
    names = gguf.get_tensor_name_map(ARCHITECTURES[family], source.config["num_hidden_layers"])
    tensors = {}
    for theirs, tensor in source.tensors.items():
        if not any(part in theirs for part in _UNUSED):
            if not (name := names.get_name(theirs.removeprefix("bert."), (".weight", ".bias"))):
                raise NotConvertible(f"Breeze does not know the tensor {theirs}.")
            tensors[name] = tensor, _kind(name, tensor.shape, KINDS[quantize])

    with closing(gguf.GGUFWriter(target, family)) as writer:
        writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{KINDS[quantize].name}"])
        writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
        derived = describe(writer, source)
        write_vocabulary(writer, source)
        for name, values in derived.items():
            writer.add_tensor_info(name, values.shape, values.dtype, values.nbytes)
        for name, (tensor, kind) in tensors.items():
            size = math.prod(gguf.quant_shape_to_byte_shape(tensor.shape, kind))
            writer.add_tensor_info(name, tensor.shape, np.dtype(np.float32), size, kind)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for values in derived.values():
            writer.write_tensor_data(values)
        for name, (tensor, kind) in tensors.items():
            values = arranged(name, floats(tensor), source.config)
            writer.write_tensor_data(gguf.quantize(values, kind))


def _kind(name: str, shape: tuple[int, ...], wanted: Kind) -> Kind:
    if len(shape) == 1 or name.startswith(("position_embd.", "token_types.")):
        return Kind.F32
    if shape[-1] % gguf.GGML_QUANT_SIZES[wanted][0]:
        return Kind.F16
    # Four bits cost most where words come in and go out.
    return Kind.Q8_0 if wanted is Kind.Q4_0 and not name.startswith("blk.") else wanted
