"""The routes of personal keys, for their owners and for admins."""

from typing import Annotated

from breeze.gateway.http.callers import Access
from breeze.gateway.http.operations import Call, Routes, Time, doc
from breeze.gateway.routes.people.admin import OPERATOR, target
from breeze.gateway.routes.records import Record, time
from breeze.v1 import people_pb2 as pb
from breeze.v1.people_pb2_grpc import AccountServiceStub, AdminServiceStub

routes = Routes()


class NewKey(Record):
    name: Annotated[str, doc("What it is for.", minLength=1, maxLength=200)]


class Key(Record):
    id: str
    name: str
    prefix: Annotated[str, doc("The key's first characters.")]
    created_at: Time
    last_used_at: Time | None
    key: Annotated[str, doc("Shown only when it is made.")] = ""


def key(found: pb.PersonalKey) -> Key:
    used = time(found.last_used_at) if found.HasField("last_used_at") else None
    return Key(found.id, found.name, found.prefix, time(found.created_at), used, found.key)


@routes.add("POST /users/me/keys", Access.ACCOUNT, status=201, refusals=[409])
async def create_key(call: Call, body: NewKey) -> Key:
    """Make a personal key"""
    asked = pb.CreateKeyRequest(user_id=call.user_id, name=body.name)
    return key((await call.to.ask_store(AccountServiceStub(call.to.store).CreateKey, asked)).key)


@routes.add("GET /users/me/keys", Access.USER)
async def list_keys(call: Call) -> list[Key]:
    """List personal keys"""
    asked = pb.ListKeysRequest(user_id=call.user_id)
    found = await call.to.ask_store(AccountServiceStub(call.to.store).ListKeys, asked)
    return list(map(key, found.keys))


@routes.add("DELETE /users/me/keys/{id}", Access.ACCOUNT)
async def delete_key(call: Call) -> None:
    """Revoke a personal key"""
    asked = pb.DeleteKeyRequest(user_id=call.user_id, key_id=call.path["id"])
    await call.to.ask_store(AccountServiceStub(call.to.store).DeleteKey, asked)
    call.to.accounts.forget(call.user_id)


@routes.add(
    "POST /admin/users/{id}/keys",
    Access.ADMIN,
    status=201,
    headers=[OPERATOR],
    refusals=[409],
    finishes=True,
)
async def add_user_key(call: Call, body: NewKey) -> Key:
    """Make a personal key for a user"""
    asked = pb.AddUserKeyRequest(**target(call), name=body.name)
    return key((await call.to.ask_store(AdminServiceStub(call.to.store).AddUserKey, asked)).key)


@routes.add("GET /admin/users/{id}/keys", Access.ADMIN)
async def list_user_keys(call: Call) -> list[Key]:
    """List a user's personal keys"""
    asked = pb.ListUserKeysRequest(**target(call))
    found = await call.to.ask_store(AdminServiceStub(call.to.store).ListUserKeys, asked)
    return list(map(key, found.keys))


@routes.add("DELETE /admin/users/{id}/keys/{keyId}", Access.ADMIN, headers=[OPERATOR])
async def revoke_user_key(call: Call) -> None:
    """Revoke a user's personal key"""
    asked = pb.RevokeUserKeyRequest(**target(call), key_id=call.path["keyId"])
    await call.to.ask_store(AdminServiceStub(call.to.store).RevokeUserKey, asked)
    call.to.accounts.forget(asked.target_id)
