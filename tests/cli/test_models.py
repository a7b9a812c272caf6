import asyncio
import hashlib
import json

import huggingface_hub
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from typer.testing import CliRunner

from breeze.cli.launcher import welcome
from breeze.cli.launcher.ollama import Ollama
from breeze.cli.main import app
from breeze.orchestrator.settings import STARTER_MODEL, OrchestratorSettings
from tests.fakes.safetensors import save_model

# What Ollama 0.24 says when it is offline.
OFFLINE = (
    'pull model manifest: Get "https://registry.ollama.ai/v2/library/phi4-mini/manifests/3.8b": '
    "dial tcp: lookup registry.ollama.ai: no such host"
)
UNKNOWN = "pull model manifest: file does not exist"


class Library:
    """A stand-in for the routes by which Ollama installs models."""

    def __init__(self):
        self.installed = []
        self.pulled = []
        # {model: error}, where None is a stream that just stops.
        self.failures = {}
        self.blobs = {}
        self.created = None
        # As Ollama 0.24 does, and current ones do not.
        self.converts = False
        self.template = "{{ range .Messages }}{{ .Content }}{{ end }}"

    async def handle(self, request):
        route, _, digest = request.path.removeprefix("/api/").partition("/")
        if route == "blobs":
            if request.method == "POST":
                self.blobs[digest] = await request.read()
            return web.Response(status=200 if digest in self.blobs else 404)
        if route not in ("pull", "create"):
            models = [{"name": name, "size": 2_500_000_000} for name in self.installed]
            return web.json_response(
                {"version": "0.24.0", "models": models, "template": self.template}
                | {"capabilities": ["completion"]}
            )
        body = await request.json()
        lines = [{"status": "pulling manifest"}]
        if route == "create":
            self.created = body
            ready = all(name.endswith(".gguf") for name in body["files"]) and not body["quantize"]
            if not (ready or self.converts):
                self.failures[body["model"]] = "unsupported"
        else:
            self.pulled.append(body["model"])
        if body["model"] not in self.failures:
            layer = {"status": "pulling 3c16", "digest": "sha256:3c16", "total": 2_000_000}
            lines += [layer, layer | {"completed": 2_000_000}, {"status": "success"}]
            self.installed.append(body["model"])
        elif error := self.failures[body["model"]]:
            lines.append({"error": error})
        return web.Response(text="".join(json.dumps(line) + "\n" for line in lines))


@pytest.fixture
async def library(monkeypatch):
    library, application = Library(), web.Application()
    application.router.add_route("*", "/{path:.*}", library.handle)
    async with TestServer(application) as server:
        monkeypatch.setenv("OLLAMA_BASE_URL", str(server.make_url("/v1")))
        yield library


@pytest.fixture(autouse=True)
def downloads(monkeypatch):
    repositories = []

    def model_info(repository, **_):
        sizes = ["m-Q4_K_M.gguf", "m-IQ4_K_M.gguf", "m-Q8_0.gguf", "mmproj-f16.gguf", "README.md"]
        names = sizes if repository.endswith("GGUF") else ["model.safetensors"]
        return huggingface_hub.ModelInfo(id=repository, siblings=[{"rfilename": n} for n in names])

    def download(repository, *, local_dir, allow_patterns):
        repositories.append(repository)
        local_dir.mkdir(parents=True, exist_ok=True)
        for name in allow_patterns:
            (local_dir / name).write_text(name)
        if "model.safetensors" in allow_patterns:
            save_model(local_dir)

    monkeypatch.setattr(huggingface_hub, "model_info", model_info)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    return repositories


async def models(*arguments):
    return await asyncio.to_thread(CliRunner().invoke, app, ["models", *map(str, arguments)])


async def test_list_shows_each_role_and_what_else_is_installed(library, monkeypatch):
    monkeypatch.setenv("MODEL_THINKING", "Qwen3")
    library.installed = ["qwen3:latest", "other:1b"]
    rows = [line.split() for line in (await models("list")).output.splitlines()]
    assert ["MODEL_DEFAULT", "phi4-mini:3.8b", "no"] in rows
    assert ["MODEL_THINKING", "Qwen3", "2.5", "GB"] in rows
    assert ["-", "other:1b", "2.5", "GB"] in rows


async def test_pull_gets_each_missing_local_model_once(library, monkeypatch):
    monkeypatch.setenv("MODEL_GENUI", "hosted-model")
    monkeypatch.setenv("UI_MODEL_BASE_URL", "http://127.0.0.1:1/v1")
    library.installed = ["qwen3:8b"]
    result = await models("pull")
    assert result.exit_code == 0
    assert library.pulled == ["phi4-mini:3.8b", "qwen2.5:7b", "qwen3-vl:8b-instruct"]
    assert "2.0/2.0 MB" in result.output


@pytest.mark.parametrize(
    ("error", "said"),
    [
        (UNKNOWN, "has no model bad"),
        (OFFLINE, "cannot be reached"),
        (None, "before it had finished"),
    ],
)
async def test_a_failed_pull_fails_the_command_but_not_the_other_pulls(library, error, said):
    library.failures["bad"] = error
    result = await models("pull", "bad", "Thinking")
    assert result.exit_code == 1
    assert said in result.output
    assert library.installed == ["qwen3:8b"]


@pytest.mark.parametrize(
    ("installed", "pulled"),
    [
        ([], ["phi4-mini:3.8b"]),
        (["qwen3:8b"], []),
        ([STARTER_MODEL], []),
        (["mine:8b"], []),
        (["mine:8b", "yours:8b"], ["phi4-mini:3.8b"]),
    ],
)
async def test_a_first_model_is_pulled_only_if_there_is_none(library, installed, pulled):
    library.installed = installed
    assert (await models("pull", "--first")).exit_code == 0
    assert library.pulled == pulled


async def test_a_named_default_is_pulled_beside_an_only_model(library, monkeypatch):
    monkeypatch.setenv("MODEL_DEFAULT", "wanted:8b")
    library.installed = ["mine:8b"]
    await models("pull", "--first")
    assert library.pulled == ["wanted:8b"]


async def test_a_hosted_model_is_neither_a_first_model_nor_missed(library, monkeypatch, capsys):
    monkeypatch.setenv("MODEL_GENUI", "hosted:70b")
    monkeypatch.setenv("UI_MODEL_BASE_URL", "http://127.0.0.1:1/v1")
    settings = OrchestratorSettings.load(api_key="k")
    ollama = Ollama(settings.server.root)
    await asyncio.to_thread(welcome.describe_models, settings, ollama, "phi4-mini:3.8b")
    said = capsys.readouterr().out
    assert ("qwen3:8b" in said, "hosted" in said) == (True, False)

    library.installed = ["hosted:70b", "another:8b"]
    await models("pull", "--first")
    assert library.pulled == ["phi4-mini:3.8b"]


async def test_without_the_library_the_starter_is_imported_under_its_own_name(
    library, downloads, capsys
):
    library.failures["phi4-mini:3.8b"] = OFFLINE
    assert (await models("pull", "--first")).exit_code == 0
    assert downloads == ["HuggingFaceTB/SmolLM2-360M-Instruct"]
    assert library.installed == [STARTER_MODEL]

    settings = OrchestratorSettings.load(api_key="k")
    ollama = Ollama(settings.server.root)
    await asyncio.to_thread(welcome.describe_models, settings, ollama, STARTER_MODEL)
    said = capsys.readouterr().out
    assert "small starter model" in said
    assert "models pull" in said


@pytest.mark.parametrize("error", [UNKNOWN, "write blobs: no space left on device"])
async def test_other_failures_are_not_hidden_by_the_starter(library, downloads, error):
    library.failures["phi4-mini:3.8b"] = error
    assert (await models("pull", "--first")).exit_code == 1
    assert not downloads


async def test_a_model_on_the_cpu_beside_a_gpu_is_pointed_out(library, monkeypatch, capsys):
    monkeypatch.setattr(welcome, "gpu_maker", lambda: "NVIDIA")
    ollama = Ollama(OrchestratorSettings.load(api_key="k").server.root)
    await asyncio.to_thread(welcome.warn_of_idle_gpu, ollama, "phi4-mini:3.8b")
    assert "runs phi4-mini:3.8b on the CPU" in capsys.readouterr().out


async def test_a_folder_is_converted_and_left_as_it_was(library, tmp_path):
    save_model(folder := tmp_path / "My Model")
    before = sorted(folder.iterdir())
    library.template = "{{ .Prompt }}"
    result = await models("import", f"{folder}/")
    assert "MODEL_DEFAULT=my-model:latest" in result.output
    assert "--template" in result.output
    (digest,) = library.created["files"].values()
    assert library.blobs[digest].startswith(b"GGUF")
    assert digest == f"sha256:{hashlib.sha256(library.blobs[digest]).hexdigest()}"
    assert sorted(folder.iterdir()) == before


@pytest.mark.parametrize("old", [True, False])
@pytest.mark.parametrize(("family", "quantize"), [("gemma3", "q8_0"), ("llama", "Q4_K_M")])
async def test_what_breeze_cannot_convert_is_left_to_an_ollama_that_can(
    library, tmp_path, old, family, quantize
):
    save_model(tmp_path, model_type=family)
    library.converts = old
    result = await models("import", tmp_path, "--quantize", quantize)
    assert "model.safetensors" in library.created["files"]
    assert (result.exit_code, "Import a GGUF" in result.output) == (int(not old), not old)


async def test_of_a_gguf_repository_one_size_is_imported_with_its_projector(library):
    result = await models("import", "Owner/Tiny-GGUF", "--quantize", "q4_k_m")
    assert "MODEL_DEFAULT=tiny:latest" in result.output
    assert list(library.created["files"]) == ["m-Q4_K_M.gguf", "mmproj-f16.gguf"]
    result = await models("import", "Owner/Tiny-GGUF", "--quantize", "q2_k")
    assert (result.exit_code, "m-Q8_0" in result.output) == (1, True)


@pytest.mark.parametrize("site", ["https://huggingface.co", "hf.co"])
async def test_a_pasted_hugging_face_address_is_imported(library, downloads, site):
    await models("import", f"{site}/Owner/Tiny-1.5B/")
    assert (downloads, library.installed) == (["Owner/Tiny-1.5B"], ["tiny-1.5b:latest"])


@pytest.mark.parametrize(("name", "said"), [("", "folder of .safetensors"), ("typo", "a path")])
async def test_what_is_no_model_is_refused(library, downloads, tmp_path, name, said):
    result = await models("import", tmp_path / name)
    assert (result.exit_code, downloads, library.created) == (1, [], None)
    assert said in result.output
