"""Users' arrays, checked and taken at their exact values."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._native import InputError

Floats: TypeAlias = NDArray[np.float64]


def numbers(value: ArrayLike, name: str) -> NDArray[np.generic]:
    """`value` as an array of real numbers, of any type."""
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        value = value.detach().cpu()
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise InputError(f"{name} is no array: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold floats or integers, not {array.dtype}")
    return array


def exact(value: ArrayLike, name: str) -> Floats:
    """A read-only copy of `value` in `float64`, which must hold it without rounding."""
    given = numbers(value, name)
    require(np.isfinite(given), name, "is not finite")
    with np.errstate(all="ignore"):
        array = given.astype(np.float64, order="C")
        if given.dtype != np.float64:
            require(array.astype(given.dtype) == given, name, "has no exact float64 value")
    array.flags.writeable = False
    return array


def require(is_fine: NDArray[np.bool_], name: str, complaint: str) -> None:
    """Names the first element of the array `name` that is not fine."""
    if not is_fine.all():
        index = np.argwhere(~is_fine)[0].tolist() or ""
        raise InputError(f"{name}{index} {complaint}")


def fits(shape: Sequence[int], wanted: Sequence[int]) -> bool:
    """Whether the shapes differ only by sizes of 1, or by one of them being flat."""
    own, other = ([size for size in sizes if size != 1] for sizes in (shape, wanted))
    is_flat = len(own) <= 1 or len(other) <= 1
    return own == other or (is_flat and math.prod(own) == math.prod(other))


def brief(array: NDArray[np.generic]) -> str:
    """The values of a small array, or else its shape."""
    if array.size > 10:
        return f"<array of shape {array.shape}>"
    return " ".join(np.array2string(array, separator=", ").split())
