import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from breeze.cli.errors import CommandError
from breeze.cli.launcher import programs
from breeze.cli.launcher.programs import find_or_fetch


class Channel:
    """Stands for conda-forge, from which the end-to-end tests really fetch."""

    def __init__(self):
        self.specs = []
        self.lacks = None

    def install(self, spec, prefix, _cache):
        self.specs.append(spec)
        (prefix / "bin").mkdir(parents=True)
        for name in ("ollama", "mongod"):
            (prefix / "bin" / name).touch()
        time.sleep(0.02)
        return "no candidates" if self.lacks and self.lacks in spec else None


@pytest.fixture
def channel(monkeypatch, tmp_path):
    channel = Channel()
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(programs, "_install", channel.install)
    monkeypatch.setattr(programs.sys, "platform", "linux")
    return channel


@pytest.mark.parametrize(
    ("version", "used"), [("7.0.12", True), ("6.0.1", False), ("8.0.4", False)]
)
def test_a_mongod_on_path_is_used_only_if_it_can_open_our_data(channel, tmp_path, version, used):
    mongod = tmp_path / "mongod"
    mongod.write_text(f"#!/bin/sh\necho db version v{version}\n")
    mongod.chmod(0o755)
    assert (find_or_fetch("mongod", tmp_path / "home") == mongod) is used
    assert channel.specs == ([] if used else ["mongodb 7.0.*"])


def test_callers_at_the_same_time_share_one_fetch(channel, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        found = set(pool.map(find_or_fetch, ["mongod"] * 4, [tmp_path] * 4))
    assert len(found) == len(channel.specs) == 1


def test_a_failed_fetch_names_the_cure_and_leaves_nothing_that_is_trusted(channel, tmp_path):
    channel.lacks = "mongodb"
    with pytest.raises(CommandError, match=r"(?s)no candidates.*MONGO_URI"):
        find_or_fetch("mongod", tmp_path)
    channel.lacks = None
    assert find_or_fetch("mongod", tmp_path).exists()
    assert len(channel.specs) == 2


@pytest.mark.parametrize(
    ("gpu", "lacks", "build", "warned"),
    [
        (None, None, "cpu", False),
        ("NVIDIA", None, "cuda", False),
        ("NVIDIA", "cuda", "cpu", True),
        ("AMD", None, "cpu", True),
    ],
)
def test_a_gpu_machine_never_gets_a_cpu_ollama_in_silence(
    channel, tmp_path, monkeypatch, capsys, gpu, lacks, build, warned
):
    monkeypatch.setattr(programs, "gpu_maker", lambda: gpu)
    channel.lacks = lacks
    assert find_or_fetch("ollama", tmp_path).parents[1].name.endswith(build)
    assert ("will run on the CPU" in capsys.readouterr().err) is warned
