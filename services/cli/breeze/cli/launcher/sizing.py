"""What an Ollama that Breeze starts is told about memory. Its own defaults suit one model."""

import os
import subprocess

# The four models that the roles name by default, and one for embeddings. Ollama would keep three.
LOADED_MODELS = 5


def defaults() -> dict[str, int]:
    memory_mib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2**20
    gpu = _gpu_gib()
    return {
        # The default models weigh 18 GiB, and take 4 GiB more for each 8,192 tokens.
        "OLLAMA_CONTEXT_LENGTH": 32768 if gpu >= 39 else 16384 if gpu >= 31 else 8192,
        "OLLAMA_MAX_LOADED_MODELS": LOADED_MODELS,
        # Each model would keep up to 8 GiB of prompts in host memory, which Ollama does not count.
        "LLAMA_ARG_CACHE_RAM": min(memory_mib // 2 // LOADED_MODELS, 8192),
    }


def _gpu_gib() -> float:
    """The memory of this machine's NVIDIA GPUs together. Zero if it is not known."""
    command = ["nvidia-smi", "--query-gpu=memory.total", "--format=csv,noheader,nounits"]
    try:
        said = subprocess.run(command, capture_output=True, text=True, timeout=20, check=True)
        return sum(map(int, said.stdout.split())) / 1024
    except (OSError, subprocess.SubprocessError, ValueError):
        return 0
