"""A model as Hugging Face's libraries save it."""

import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

Json = dict[str, Any]
Floats = NDArray[np.float32]


class NotConvertible(Exception):
    """The model is sound, but of a kind that this package does not know."""


class Source:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config = self.read("config.json")
        self.tensors: dict[str, LocalTensor] = {}
        for file in sorted(folder.glob("*.safetensors")):
            self.tensors |= SafetensorsLocal(file).tensors
        for name in self.read("model.safetensors.index.json").get("weight_map", {}).values():
            if not (folder / name).exists():
                raise ValueError(f"{name} is missing")

    def read(self, name: str) -> Json:
        """Empty if there is no such file."""
        path = self.folder / name
        found: Json = json.loads(path.read_bytes()) if path.exists() else {}
        return found


def floats(tensor: LocalTensor) -> Floats:
    if tensor.dtype not in ("F32", "F16", "BF16"):
        raise NotConvertible(f"Breeze cannot convert weights that are stored as {tensor.dtype}.")
    if (place := tensor.data_range).offset + place.size > place.filename.stat().st_size:
        raise ValueError(f"{place.filename.name} is cut short")
    values = gguf.dequantize(tensor.mmap_bytes(), gguf.GGMLQuantizationType[tensor.dtype])
    return values.reshape(tensor.shape)
