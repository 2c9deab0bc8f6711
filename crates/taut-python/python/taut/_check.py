"""Checking a stored certificate or counterexample."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from numpy.typing import ArrayLike

from . import _native
from ._arrays import exact
from ._task import Models, Query, claim, task
from ._verify import Witness


@dataclass(frozen=True)
class Check:
    """What `check` found. It is true just if the evidence is valid."""

    valid: bool
    reason: str | None
    """Why it is not."""
    arithmetic: Literal["real", "float32", "float64"] | None
    """The runs that a valid certificate covers."""

    def __bool__(self) -> bool:
        return self.valid


def check(
    network: Models,
    query: Query,
    *,
    proof: bytes | str | os.PathLike[str] | None = None,
    witness: Witness | ArrayLike | str | os.PathLike[str] | None = None,
    arithmetic: Literal["real", "float32", "float64"] | None = None,
    threads: int | None = None,
) -> Check:
    """Checks, without any search, either that `query` holds or that it is violated.

    `proof` is a certificate from `verify`, or its path. It must cover `arithmetic`, or without one
    the type that the query declares. `witness` is an input, read in row-major order, or the path of
    a counterexample that the `taut` command has written.
    """
    if proof is not None and witness is None:
        stored = proof if isinstance(proof, bytes) else Path(proof)
        reason, covered = _native.check(task(network, claim(query)), stored, arithmetic, threads)
        return Check(reason is None, reason, covered)
    if witness is None or proof is not None or arithmetic is not None:
        raise TypeError("give either proof, perhaps with arithmetic, or witness")
    given = witness.x if isinstance(witness, Witness) else witness
    inputs = Path(given) if isinstance(given, str | os.PathLike) else exact(given, "witness")
    reason = _native.replay(task(network, claim(query)), inputs)
    return Check(reason is None, reason, None)
