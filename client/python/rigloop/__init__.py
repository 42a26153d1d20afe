"""Gymnasium environments on rigloop's simulated plants and real-time rigs."""

from typing import TYPE_CHECKING, Any

from rigloop.connection import Connection
from rigloop.errors import CredentialsError, Error, InputError, RigError, ServerError
from rigloop.lockstep import Lockstep
from rigloop.program import LocalServer, resolve
from rigloop.rig_control import RigControl

if TYPE_CHECKING:
    from rigloop.environments import make, make_vec

__all__ = [
    "Connection",
    "CredentialsError",
    "Error",
    "InputError",
    "LocalServer",
    "Lockstep",
    "RigControl",
    "RigError",
    "ServerError",
    "make",
    "make_vec",
    "resolve",
]


def __getattr__(name: str) -> Any:
    # Only these two need Gymnasium, which Debian does not package.
    if name in ("make", "make_vec"):
        from rigloop import environments

        return getattr(environments, name)
    raise AttributeError(f"module 'rigloop' has no attribute {name!r}")
