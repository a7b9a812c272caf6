"""A catalog on a model server, for tests below the turn."""

from breeze.orchestrator.calls.catalog import Catalog
from breeze.orchestrator.settings import ModelSettings
from tests.fakes.client import eventually


async def catalog_of(stack, server, **settings):
    catalog = Catalog(ModelSettings.load(ollama_base_url=server.url, **settings))
    stack.push_async_callback(catalog.close)

    async def ready():
        await catalog.refresh()
        return not catalog.problem

    await eventually(ready, 60)
    return catalog
