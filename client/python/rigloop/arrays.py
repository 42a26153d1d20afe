"""Callers' numbers as arrays."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rigloop.errors import InputError

Doubles = NDArray[np.float64]


def as_actions(values: ArrayLike, shape: tuple[int, ...]) -> Doubles:
    """The wire carries a flat list, so only the client can see a wrong shape."""
    try:
        array = np.asarray(values, dtype="<f8")
    except (TypeError, ValueError) as error:
        raise InputError(f"the action must be an array of numbers: {error}") from None
    if array.shape != shape:
        raise InputError(f"the action has shape {array.shape}, but it must have shape {shape}")
    return array
