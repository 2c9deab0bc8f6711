"""Properties from arrays: a box of inputs, and linear constraints on the outputs."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Floats, brief, exact, require
from ._native import InputError


@dataclass(frozen=True, eq=False, init=False)
class Box:
    """The inputs with `lower <= x <= upper`. Either end may be one number for all."""

    lower: Floats
    upper: Floats

    def __init__(self, lower: ArrayLike, upper: ArrayLike) -> None:
        low, high = _paired(exact(lower, "lower"), exact(upper, "upper"), "lower and upper")
        require(low <= high, "lower", "is above upper")
        vars(self).update(lower=low, upper=high)

    @classmethod
    def around(
        cls, centre: ArrayLike, radius: ArrayLike, clip: tuple[float, float] | None = None
    ) -> Box:
        """The inputs within `radius` of `centre` and inside `clip`. Ends are rounded outward."""
        point, reach = exact(centre, "centre"), exact(radius, "radius")
        require(reach >= 0, "radius", "is negative")
        point, reach = _paired(point, reach, "centre and radius")
        lower, upper = -_sum_upward(-point, reach), _sum_upward(point, reach)
        if clip is not None:
            require((clip[0] <= point) & (point <= clip[1]), "centre", "is outside clip")
            lower, upper = np.maximum(lower, clip[0]), np.minimum(upper, clip[1])
        return cls(lower, upper)

    def __repr__(self) -> str:
        return f"Box(lower={brief(self.lower)}, upper={brief(self.upper)})"


def _paired(first: Floats, second: Floats, names: str) -> tuple[Floats, Floats]:
    if first.shape == second.shape:
        return first, second
    if first.ndim and second.ndim:
        raise InputError(f"{names} differ in shape: {first.shape} and {second.shape}")
    shape = first.shape or second.shape
    return np.broadcast_to(first, shape), np.broadcast_to(second, shape)


def _sum_upward(a: Floats, b: Floats) -> Floats:
    """The least float that is at least `a + b`. Knuth's two-sum gives the exact rounding error."""
    with np.errstate(all="ignore"):
        total = a + b
        part = total - a
        error = (a - (total - part)) + (b - part)
        return np.where(error <= 0, total, np.nextafter(total, np.inf))


class Constraint(ABC):
    """A set of outputs. `&`, `|` and `~` give intersections, unions and complements."""

    def __and__(self, other: Constraint) -> Constraint:
        return all_of([self, other])

    def __or__(self, other: Constraint) -> Constraint:
        return any_of([self, other])

    def __invert__(self) -> Constraint:
        return _Complement(self)

    def __bool__(self) -> NoReturn:
        raise TypeError("combine constraints with &, | and ~, not with `and`, `or` and `not`")

    @abstractmethod
    def _lowered(self, outputs: int, negated: bool) -> _native.Constraint:
        """The set or its complement, for a network with so many `outputs`."""


@dataclass(frozen=True, eq=False, init=False)
class Linear(Constraint):
    """The flat outputs `y` for which every row of `A @ y <= b` holds, with `<` if `strict`.

    `A` may be a single row, and `b` one number for all rows.
    """

    A: Floats
    b: Floats
    strict: bool

    def __init__(self, A: ArrayLike, b: ArrayLike, *, strict: bool = False) -> None:
        matrix, bounds = np.atleast_2d(exact(A, "A")), exact(b, "b")
        if matrix.ndim > 2 or not matrix.size:
            raise InputError(f"A must be a row or a matrix, but has the shape {matrix.shape}")
        if bounds.shape not in ((), matrix.shape[:1]):
            raise InputError(f"A has {len(matrix)} rows, but b has the shape {bounds.shape}")
        vars(self).update(A=matrix, b=np.broadcast_to(bounds, len(matrix)), strict=bool(strict))

    def _lowered(self, outputs: int, negated: bool) -> _native.Constraint:
        if (columns := self.A.shape[1]) != outputs:
            raise InputError(f"A has {columns} columns, but the model has {outputs} outputs")
        if negated:
            return True, -self.A, -self.b, not self.strict
        return False, self.A, self.b, self.strict

    def __repr__(self) -> str:
        return f"Linear({brief(self.A)} @ y {'<' if self.strict else '<='} {brief(self.b)})"


@dataclass(frozen=True, eq=False)
class _Junction(Constraint):
    is_any: bool
    parts: tuple[Constraint, ...]

    def _lowered(self, outputs: int, negated: bool) -> _native.Constraint:
        return self.is_any != negated, [part._lowered(outputs, negated) for part in self.parts]

    def __repr__(self) -> str:
        return f"({(' | ' if self.is_any else ' & ').join(map(repr, self.parts))})"


@dataclass(frozen=True, eq=False)
class _Complement(Constraint):
    inner: Constraint

    def _lowered(self, outputs: int, negated: bool) -> _native.Constraint:
        return self.inner._lowered(outputs, not negated)

    def __repr__(self) -> str:
        return f"~{self.inner!r}"


def all_of(constraints: Iterable[Constraint]) -> Constraint:
    """The outputs that meet every one of `constraints`."""
    return _joined(False, constraints)


def any_of(constraints: Iterable[Constraint]) -> Constraint:
    """The outputs that meet at least one of `constraints`."""
    return _joined(True, constraints)


def _joined(is_any: bool, constraints: Iterable[Constraint]) -> Constraint:
    parts: list[Constraint] = []
    for part in map(_checked, constraints):
        parts += part.parts if isinstance(part, _Junction) and part.is_any == is_any else [part]
    # An empty list is far more often a slip than a way to get `unsat` for nothing.
    if not parts:
        raise InputError("at least one constraint is needed")
    return _Junction(is_any, tuple(parts))


def _checked(constraint: object) -> Constraint:
    if not isinstance(constraint, Constraint):
        kind = type(constraint).__name__
        raise TypeError(f"expected a constraint such as taut.Linear(A, b), not {kind}")
    return constraint


def largest(index: int, *, of: int) -> Linear:
    """The outputs in which the one at `index`, out `of` so many, is above all others."""
    if not 0 <= (index := operator.index(index)) < of or of < 2:
        raise InputError(f"expected an index from 0 into two or more outputs, not {index} of {of}")
    rows = np.delete(np.eye(of), index, axis=0)
    rows[:, index] = -1
    return Linear(rows, 0, strict=True)


@dataclass(frozen=True, eq=False)
class Property:
    """A claim about the outputs for all inputs in `box`. Give exactly one of:

    `must_hold`: every output lies in this set.
    `unsafe`: no output lies in this set. This is what the asserts of VNN-LIB describe.

    Either way `unsat` means that the claim is true, and `sat` that it is false.
    """

    box: Box
    must_hold: Constraint | None = field(default=None, kw_only=True)
    unsafe: Constraint | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.box, Box):
            raise TypeError(f"expected a taut.Box(lower, upper), not {type(self.box).__name__}")
        if (self.must_hold is None) == (self.unsafe is None):
            raise TypeError("give either must_hold or unsafe")
        self._unsafe_set()

    def _unsafe_set(self) -> Constraint:
        return ~_checked(self.must_hold) if self.unsafe is None else _checked(self.unsafe)

    def __repr__(self) -> str:
        claim = f"must_hold={self.must_hold}" if self.unsafe is None else f"unsafe={self.unsafe}"
        return f"Property({self.box}, {claim})"
