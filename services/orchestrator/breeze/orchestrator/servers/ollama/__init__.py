"""Ollama, old and current."""
