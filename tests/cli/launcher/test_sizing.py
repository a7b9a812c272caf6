import pytest

from breeze.cli.launcher import sizing


@pytest.mark.parametrize(
    ("said", "window"),
    [(None, 8192), ("[N/A]", 8192), ("24564", 8192), ("32607", 16384), ("24564 24564", 32768)],
)
def test_the_window_follows_the_memory_of_the_gpus(tmp_path, monkeypatch, said, window):
    monkeypatch.setenv("PATH", str(tmp_path))
    if said:
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\nprintf '%s\\n' {said}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)
    assert sizing.defaults()["OLLAMA_CONTEXT_LENGTH"] == window
