"""A query with its models, in the form that the native half reads."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TypeAlias

from . import _native
from ._native import InputError
from ._network import Model, loaded
from ._property import Box, Property

Models: TypeAlias = Model | Mapping[str, Model]
"""One model, or one for each network of a VNN-LIB 2.0 query, by its name."""

Query: TypeAlias = Property | str | os.PathLike[str]
"""A property from arrays, the path of a VNN-LIB file, or VNN-LIB text."""

_TEXT = re.compile(r"[\s\ufeff]*[(;]")


def task(models: Models, query: Query | Box) -> _native.Task:
    """Checks arrays against the model. Files and text are left to the readers."""
    named: list[tuple[str | None, Model]]
    named = [*models.items()] if isinstance(models, Mapping) else [(None, models)]
    if isinstance(query, Property | Box):
        if len(named) != 1:
            raise InputError(f"a property from arrays takes one model, not {len(named)}")
        return _from_arrays(named[0][1], query)
    if not isinstance(query, str | os.PathLike):
        kind = type(query).__name__
        raise TypeError(f"expected a taut.Property, a path or VNN-LIB text as a query, not {kind}")
    sources = [
        (name, Path(model) if isinstance(model, str | os.PathLike) else loaded(model)._model)
        for name, model in named
    ]
    if isinstance(query, str) and _TEXT.match(query) and not os.path.exists(query):
        return query, sources
    return Path(query), sources


def claim(query: Query) -> Query:
    """Refuses a bare box, which says nothing of the outputs."""
    if isinstance(query, Box):
        raise TypeError("a Box makes no claim; pass taut.Property(box, must_hold=...)")
    return query


def warn(warning: str | None) -> None:
    """Passes on a reader's warning to the caller of the caller."""
    if warning:
        warnings.warn(warning, stacklevel=3)


def _from_arrays(model: Model, query: Property | Box) -> _native.Task:
    box = query if isinstance(query, Box) else query.box
    network = loaded(model, box.lower.shape)
    network._check_fit("the box has the shape", box.lower.shape)
    unsafe: _native.Constraint = (False, [])
    if isinstance(query, Property):
        unsafe = query._unsafe_set()._lowered(network.outputs, negated=False)
    return (box.lower.ravel(), box.upper.ravel(), network.outputs, unsafe), [(None, network._model)]
