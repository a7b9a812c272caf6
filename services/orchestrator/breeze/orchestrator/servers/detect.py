"""Finds out which kind of server is at an address."""

from breeze.orchestrator.servers.api import Api, Version
from breeze.orchestrator.servers.llama_server import LlamaServer
from breeze.orchestrator.servers.ollama.server import OllamaServer
from breeze.orchestrator.servers.plain import Listing, PlainServer
from breeze.orchestrator.servers.vllm import VllmServer

# By the owner that a server names in its list of models: its kind, and a route of its own.
_KINDS = {"llamacpp": (LlamaServer, "/props"), "vllm": (VllmServer, "/version")}


async def detect(api: Api, url: str) -> type[OllamaServer | PlainServer]:
    if await api.offered("/api/version", Version):
        return OllamaServer
    listing = await api.offered(f"{url}/models", Listing)
    owner = str(listing and listing.data and listing.data[0].get("owned_by"))
    # A proxy may pass on the list, and none of the server's own routes.
    if owner in _KINDS and (await api.send(_KINDS[owner][1]))[0] != 404:
        return _KINDS[owner][0]
    return PlainServer
