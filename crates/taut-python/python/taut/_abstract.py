"""Smaller networks that have every run of a model."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, overload

from . import _native
from ._arrays import Floats, brief
from ._network import Model, loaded
from ._task import Query, claim, task

Selection: TypeAlias = Literal["similar", "signs", "random"]


@dataclass(frozen=True, eq=False)
class Outline:
    """The size of a network, and a range for each of its outputs."""

    neurons: int
    inputs: int
    lower: Floats
    upper: Floats

    def __repr__(self) -> str:
        ends = f"lower={brief(self.lower)}, upper={brief(self.upper)}"
        return f"Outline(neurons={self.neurons}, inputs={self.inputs}, {ends})"


@dataclass(frozen=True, eq=False)
class Reduction:
    """A smaller query. If it holds, so does the original; its counterexamples may be spurious."""

    onnx: bytes = field(repr=False)
    """The network. Its free choices are further inputs."""
    vnnlib: str = field(repr=False)
    """The property for that network."""
    before: Outline
    after: Outline


@dataclass(frozen=True, eq=False)
class IntervalReduction:
    """An interval network that holds for all inputs. A final softmax is left off.

    The ranges of `before` and `after` are for inputs from -1 to 1.
    """

    layers: list[dict[str, Any]] = field(repr=False)
    """The `sources`, `rows` and `functions` of each layer, as `taut abstract` writes them."""
    before: Outline
    after: Outline


@overload
def abstract(
    network: Model,
    query: Query,
    *,
    size: int | str | None = None,
    selection: Selection | None = None,
    seed: int = 0,
) -> Reduction: ...


@overload
def abstract(
    network: Model,
    query: None = None,
    *,
    size: int | str | None = None,
    selection: Selection | None = None,
    seed: int = 0,
) -> IntervalReduction: ...


def abstract(
    network: Model,
    query: Query | None = None,
    *,
    size: int | str | None = None,
    selection: Selection | None = None,
    seed: int = 0,
) -> Reduction | IntervalReduction:
    """Merges neurons, for the inputs of `query` or without one for all inputs.

    `size` is what is left of each layer, such as `20` or `"25%"`; half by default.
    """
    merging = (None if size is None else str(size), selection, seed)
    if query is None:
        text, outlines = _native.reduce_for_all_inputs(loaded(network)._model, *merging)
        return IntervalReduction(json.loads(text)["layers"], *_outlines(outlines))
    onnx, vnnlib, outlines = _native.reduce(task(network, claim(query)), *merging)
    return Reduction(onnx, vnnlib.decode(), *_outlines(outlines))


def _outlines(both: _native.Outlines) -> list[Outline]:
    return [Outline(neurons, inputs, *ends) for neurons, inputs, ends in both]
