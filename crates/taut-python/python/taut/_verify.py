"""Deciding a property, and bounding a network's outputs."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NoReturn

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import Floats, brief
from ._property import Box
from ._task import Models, Query, claim, task, warn


@dataclass(frozen=True, eq=False)
class Witness:
    """A counterexample that has been replayed on the model, in the model's float type."""

    x: NDArray[np.floating[Any]]
    """The input, shaped like the model's. Several inputs are flat and end to end."""
    y: NDArray[np.floating[Any]]
    """The outputs, flat."""
    tensors: Mapping[str, NDArray[np.floating[Any]]]
    """Each tensor that a VNN-LIB 2.0 query declares, by its name; otherwise `X` and `Y`."""

    def __repr__(self) -> str:
        return f"Witness(x={brief(self.x)}, y={brief(self.y)})"


@dataclass(frozen=True, eq=False)
class Result:
    """What `verify` found."""

    verdict: Literal["sat", "unsat", "unknown", "timed-out"]
    """`unsat`: the property holds. `sat`: `witness` violates it."""
    witness: Witness | None
    """The counterexample, after `sat`."""
    rigor: Literal["exact", "tolerance"] | None
    """After `unsat`: `tolerance` if the proof rests on a floating-point solver that you named."""
    arithmetic: Literal["real", "float32", "float64"] | None
    """After `unsat`: the runs that the proof covers, beside those in exact arithmetic."""
    reason: str | None
    """Why the verdict is `unknown`."""
    backend: str
    """The backend that ran."""
    refinements: int
    """How often the abstraction was refined."""
    domains: int
    """How many parts of the search space were bounded."""
    seconds: float
    """The time of the call."""

    @property
    def holds(self) -> bool:
        """Whether the property is proved. It is not when the verdict is open."""
        return self.verdict == "unsat"

    def __bool__(self) -> NoReturn:
        raise TypeError("a Result is neither true nor false; use .holds or .verdict")

    def __repr__(self) -> str:
        details = {it: getattr(self, it) for it in ("witness", "rigor", "arithmetic", "reason")}
        known = "".join(f"{name}={value!r}, " for name, value in details.items() if value)
        return f"Result({self.verdict!r}, {known}seconds={self.seconds:.3g})"


def verify(
    network: Models,
    query: Query,
    *,
    timeout: float | None = None,
    arithmetic: Literal["real", "float32", "float64"] | None = None,
    proof: str | os.PathLike[str] | None = None,
    backend: str = "auto",
    abstraction: Literal["auto", "inn", "lossless", "none"] | None = None,
    size: int | str | None = None,
    selection: Literal["similar", "signs", "random"] | None = None,
    threads: int | None = None,
    seed: int = 0,
    attack: bool = True,
) -> Result:
    """Proves `query` of `network`, or finds a counterexample.

    The options are those of `taut verify`. `timeout` is in seconds. `arithmetic` makes a proof
    cover the model's own rounding; by default it is the type that the query declares, or `real`.
    After `unsat`, the file `proof` holds a certificate for `check`. `backend` is `auto`, `sip`,
    `milp` or `smt`, or a list such as `"sip,milp"` to race them. `size`, such as `20` or `"25%"`,
    and `selection` say what the abstraction `inn` merges, and imply it.
    """
    start = time.perf_counter()
    settings: _native.Settings = {
        "timeout": timeout,
        "backend": backend,
        "arithmetic": arithmetic,
        "proof": None if proof is None else Path(proof),
        "abstraction": abstraction,
        "size": None if size is None else str(size),
        "selection": selection,
        "threads": threads,
        "seed": seed,
        "attack": attack,
    }
    outcome = _native.verify(task(network, claim(query)), settings)
    warn(outcome["warning"])
    return Result(
        verdict=outcome["verdict"],
        witness=_witness(outcome) if outcome["verdict"] == "sat" else None,
        rigor=outcome["rigor"],
        arithmetic=outcome["arithmetic"],
        reason=outcome["reason"],
        backend=outcome["backend"],
        refinements=outcome["refinements"],
        domains=outcome["domains"],
        seconds=time.perf_counter() - start,
    )


def _witness(outcome: _native.Outcome) -> Witness:
    dtype: type[np.floating[Any]] = np.float32 if outcome["is_single"] else np.float64
    found = outcome["tensors"]
    tensors = {name: values.astype(dtype).reshape(shape) for name, _, shape, values in found}
    inputs, outputs = (
        [tensors[name] for name, role, _, _ in found if role == wanted]
        for wanted in ("input", "output")
    )
    x = inputs[0] if len(inputs) == 1 else np.concatenate(inputs, axis=None)
    return Witness(x, np.concatenate(outputs, axis=None), tensors)


@dataclass(frozen=True, eq=False)
class Bounds:
    """A range for each flat output, with rounding accounted for. Empty if no input is allowed."""

    lower: Floats
    upper: Floats
    names: tuple[str, ...]
    """What the query calls each. Hidden tensors that it declares have ranges too."""

    def __repr__(self) -> str:
        return f"Bounds(lower={brief(self.lower)}, upper={brief(self.upper)})"


def bounds(
    network: Models, query: Box | Query, *, method: Literal["symbolic", "interval"] = "symbolic"
) -> Bounds:
    """Ranges for the outputs over a box, or over the inputs that a query allows, without search."""
    names, (lower, upper), warning = _native.bounds(task(network, query), method)
    warn(warning)
    return Bounds(lower, upper, tuple(names))
