import pytest

from breeze.common.settings import SettingsError
from breeze.orchestrator.settings import ModelSettings


@pytest.mark.parametrize(
    ("given", "url"),
    [
        ("http://v1:11434", "http://v1:11434/v1"),
        ("http://ann:a@b@[::1]:8080/ollama/v1/", "http://[::1]:8080/ollama/v1"),
        ("https://host/v1/chat/completions", "https://host/v1"),
        ("https://host/v1beta/openai", "https://host/v1beta/openai"),
    ],
)
def test_an_address_is_taken_as_people_paste_it(given, url):
    assert ModelSettings.load(ollama_base_url=given).server.url == url


@pytest.mark.parametrize(
    "url", ["http://ann:secret/x@host", "http://ann:secret#@host", "ann:secret@host"]
)
def test_a_bad_address_is_not_quoted(url):
    with pytest.raises(SettingsError, match="OLLAMA_BASE_URL") as caught:
        ModelSettings.load(ollama_base_url=url)
    assert "secret" not in str(caught.value)
