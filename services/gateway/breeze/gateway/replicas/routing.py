"""Chooses the replica for a turn."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from math import inf
from typing import Protocol, TypeVar

from breeze.common.roles import Role

# A conversation leaves its replica when that has this many more turns than another.
MUCH_BUSIER = 3


class Fit(IntEnum):
    """How well a replica fills a role, or serves a model."""

    NONE = 0
    STAND_IN = 1
    INSTALLED = 2
    LOADED = 3


class Candidate(Protocol):
    @property
    def address(self) -> str: ...
    @property
    def load(self) -> int: ...
    @property
    def fits(self) -> Mapping[str, Fit]: ...
    @property
    def served(self) -> Mapping[str, float]:
        """When it last served each of its recent conversations."""


C = TypeVar("C", bound=Candidate)


@dataclass(frozen=True)
class Need:
    # The same for every turn of a conversation.
    key: str
    role: Role
    # False for an opening message, which has no prompt cache to go back to.
    cached: bool = True
    # Where the caller names one, it counts in place of the role.
    model: str = ""


def model_key(name: str) -> str:
    """A model among a replica's `fits`, however its name is spelt."""
    return f"model {name.strip().lower().removesuffix(':latest')}"


def conversation_key(name: str) -> str:
    """`name` may be a user's words, which stay out of status reports."""
    return hashlib.blake2b(name.encode(), digest_size=8).hexdigest()


def choose(need: Need, replicas: Iterable[C]) -> C | None:
    """A conversation goes back to where it was served last. A new one goes to the idlest replica,
    and among equals to the one whose prompt cache is oldest: by a hash alone, two chats would
    often evict each other on one GPU while another stood idle."""
    wanted = model_key(need.model) if need.model else need.role
    fits = {r: r.fits.get(wanted, Fit.NONE) for r in replicas}
    if len(fits) <= 1:
        return next(iter(fits), None)
    needed = min(max(fits.values()), Fit.INSTALLED)
    able = [replica for replica in fits if fits[replica] >= needed]
    idlest = min(
        able,
        key=lambda r: (r.load, -fits[r], max(r.served.values(), default=-inf), _rank(need, r)),
    )
    homes = (replica for replica in able if need.key in replica.served)
    home = max(homes, key=lambda replica: replica.served[need.key], default=idlest)
    return idlest if home.load - idlest.load >= (MUCH_BUSIER if need.cached else 1) else home


def _rank(need: Need, replica: Candidate) -> str:
    return conversation_key(f"{replica.address} {need.key}")
