"""The ASGI application."""

from starlette.routing import Route
from starlette.types import ASGIApp

from breeze.gateway.backends import Backends
from breeze.gateway.http.callers import Access
from breeze.gateway.http.endpoint import Endpoint
from breeze.gateway.http.guard import Guard
from breeze.gateway.http.operations import Operation
from breeze.gateway.routes import about, chat, conversations, export, files, messages, turns
from breeze.gateway.routes.openai import chat as openai_chat
from breeze.gateway.routes.openai import models as openai_models
from breeze.gateway.routes.people import admin, keys, sessions, usage, users


def operations() -> list[Operation]:
    people = (users, sessions, keys, usage, admin)
    modules = (
        chat,
        openai_chat,
        openai_models,
        turns,
        conversations,
        messages,
        *people,
        export,
        files,
        about,
    )
    return [operation for module in modules for operation in module.routes]


def create_app(backends: Backends) -> ASGIApp:
    declared = operations()
    routes = [
        Route(each.pattern, Endpoint(each, backends, declared), methods=[each.method])
        for each in declared
    ]
    open_paths = {each.path for each in declared if each.access is Access.OPEN}
    return Guard(routes, backends, open_paths)
