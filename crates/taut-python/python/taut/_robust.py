"""Certified accuracy on labelled samples."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import Floats, exact, numbers, require
from ._native import InputError
from ._network import Model, loaded


@dataclass(frozen=True, eq=False)
class Certification:
    """What `robust` found. The true robust accuracy lies between certified and attacked."""

    epsilon: float
    accuracy: float
    """The share of samples that are classified correctly as they stand."""
    attacked_accuracy: float
    """The share that is also without a known counterexample."""
    certified_accuracy: float
    """The share that is proved robust."""
    results: tuple[Literal["robust", "not-robust", "misclassified", "timed-out", "unknown"], ...]
    """The result of each sample."""
    counterexamples: Mapping[int, Floats]
    """By the index of each `not-robust` sample: a perturbed one, in the same shape and units."""
    seconds: float

    def __repr__(self) -> str:
        names = ("epsilon", "accuracy", "attacked_accuracy", "certified_accuracy", "seconds")
        figures = ", ".join(f"{name}={getattr(self, name):.4g}" for name in names)
        return f"Certification({len(self.results)} samples, {figures})"


def robust(
    network: Model,
    samples: ArrayLike,
    labels: ArrayLike,
    *,
    epsilon: float,
    clip: tuple[float, float] | Literal["auto"] | None = "auto",
    mean: ArrayLike | None = None,
    std: ArrayLike | None = None,
    timeout: float | None = 10,
    threads: int | None = None,
    seed: int = 0,
) -> Certification:
    """Decides for each sample whether its label wins when every value moves by up to `epsilon`.

    `samples` has a row for each label, laid out as the network takes it. It is rounded to
    `float32` and never scaled. Perturbed samples stay inside `clip`; `"auto"` is `(0, 1)` if all
    samples lie there, and otherwise `None`. The network sees `(sample - mean) / std`, with one
    number, one for each channel, or an array that broadcasts. `timeout` is for each sample.
    """
    start = time.perf_counter()
    rows, classes = _data(samples, labels)
    shape = rows.shape[1:]
    if not 0 <= epsilon < math.inf:
        raise InputError("epsilon: expected a finite number, zero or more")
    is_auto = isinstance(clip, str) and clip == "auto"
    ends: Any = None if is_auto else (-math.inf, math.inf) if clip is None else clip
    if ends is not None and not (len(ends) == 2 and ends[0] <= ends[1]):
        raise InputError('clip: expected (low, high), "auto" or None')
    normalise = None
    if mean is not None or std is not None:
        centre = exact(0 if mean is None else mean, "mean")
        spread = exact(1 if std is None else std, "std")
        require(spread > 0, "std", "is not above zero")
        normalise = _per_value(centre, "mean", shape), _per_value(spread, "std", shape)
    model = loaded(network, (1, *shape))
    model._check_fit("a sample has the shape", shape)
    settings: _native.RobustSettings = {
        "epsilon": epsilon,
        "clip": None if ends is None else (ends[0], ends[1]),
        "normalise": normalise,
        "timeout": timeout,
        "threads": threads,
        "seed": seed,
    }
    shares, each = _native.robust(model._model, rows.reshape(len(rows), -1), classes, settings)
    accuracy, attacked, certified = shares
    results = tuple(result for result, _ in each)
    found = {at: values.reshape(shape) for at, (_, values) in enumerate(each) if values is not None}
    seconds = time.perf_counter() - start
    return Certification(float(epsilon), accuracy, attacked, certified, results, found, seconds)


def _data(samples: ArrayLike, labels: ArrayLike) -> tuple[NDArray[np.float32], NDArray[np.uint32]]:
    with np.errstate(over="ignore"):
        rows = numbers(samples, "samples").astype(np.float32, order="C", copy=False)
    require(np.isfinite(rows), "samples", "is not finite")
    classes = exact(labels, "labels")
    if rows.ndim < 2 or not rows.size or classes.shape != rows.shape[:1]:
        shapes = f"the shapes are {rows.shape} and {classes.shape}"
        raise InputError(f"expected a row of samples for each of labels, but {shapes}")
    is_class = (classes >= 0) & (classes < 2**32) & (classes % 1 == 0)
    require(is_class, "labels", "is no whole number from 0")
    return rows, classes.astype(np.uint32)


def _per_value(given: Floats, name: str, shape: tuple[int, ...]) -> list[float]:
    is_per_channel = len(shape) == 3 and given.shape == shape[:1]
    try:
        spread = np.broadcast_to(given[:, None, None] if is_per_channel else given, shape)
    except ValueError:
        raise InputError(f"{name} has the shape {given.shape}, but a sample {shape}") from None
    return list(spread.ravel().tolist())
