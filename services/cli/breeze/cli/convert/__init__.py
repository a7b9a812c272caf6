"""Turns a Hugging Face folder of safetensors into a GGUF file, which current Ollama needs."""
