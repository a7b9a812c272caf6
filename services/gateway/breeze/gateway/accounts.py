"""What the gateway knows of its callers: who owns a personal key, and who is disabled."""

from collections.abc import Mapping

import grpc

from breeze.common.channels import call_options
from breeze.common.errors import Unauthenticated, calling
from breeze.common.fairness import Shares
from breeze.common.people import account_disabled, is_account_id, plain_id, secret_hash
from breeze.common.settings import ServiceSettings
from breeze.common.watch import Watch
from breeze.v1.people_pb2 import GetStandingsRequest, KeyOwner, ResolveKeysRequest, Standing
from breeze.v1.people_pb2_grpc import AccessServiceStub

CALL_SECONDS = 5


class Accounts:
    def __init__(self, store: grpc.aio.Channel, settings: ServiceSettings) -> None:
        self._store = AccessServiceStub(store)
        self._settings = settings
        self._owners = Watch(self._resolve)
        self._standings = Watch(self._fetch)
        self._used: set[str] = set()
        # Anyone can invent keys, and each costs the store a query.
        self._look_ups = Shares("keys to check", size=8, share=4, waiting=2048)

    async def owner(self, key: str, address: str) -> str:
        hashed = secret_hash(key)
        if (owner := self._owners.known(hashed)) is not None:
            self._used.add(hashed)
        else:
            async with self._look_ups.hold(address):
                owner = self._owners.known(hashed) or await self._first_use(hashed)
        if owner is None:
            raise Unauthenticated("invalid_api_key", "This key is wrong, or has been revoked.")
        if owner.disabled:
            raise account_disabled()
        return owner.user_id

    async def refuse_disabled(self, user_id: str) -> None:
        if is_account_id(user_id):
            standing = await self._standings.guess(user_id)
            if standing and standing.disabled:
                raise account_disabled()

    def forget(self, user_id: str) -> None:
        """After a change, so that it holds at once on the gateway that it went through."""
        user = plain_id(user_id)
        self._standings.forget(user)
        self._owners.forget_where(lambda owner: owner.user_id == user)

    async def refresh(self) -> None:
        await self._owners.refresh()
        await self._standings.refresh()

    async def _first_use(self, hashed: str) -> KeyOwner | None:
        self._used.add(hashed)
        return await self._owners.look_up(hashed)

    async def _resolve(self, hashes: list[str]) -> Mapping[str, KeyOwner]:
        request = ResolveKeysRequest(keys={hashed: hashed in self._used for hashed in hashes})
        self._used.difference_update(hashes)
        with calling("store"):
            options = call_options(self._settings, CALL_SECONDS)
            return (await self._store.ResolveKeys(request, **options)).owners

    async def _fetch(self, users: list[str]) -> Mapping[str, Standing]:
        request = GetStandingsRequest(user_ids=users)
        with calling("store"):
            options = call_options(self._settings, CALL_SECONDS)
            return (await self._store.GetStandings(request, **options)).standings
