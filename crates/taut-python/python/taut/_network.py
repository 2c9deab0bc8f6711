"""Models, in the forms that users hold them in."""

from __future__ import annotations

import math
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import exact, fits
from ._native import InputError


class Module(Protocol):
    """A `torch.nn.Module`, for type checkers that have no torch."""

    training: bool

    def eval(self) -> object: ...


Source: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | Module


class Network:
    """A model that is read once, for any number of queries.

    `source` is the path of an ONNX or NNet file, the bytes of an ONNX file, or a
    `torch.nn.Module`. A module is exported as it is now, for one tensor of `input_shape`.
    `normalise` applies the input clamping and the scaling in an NNet file's header.
    """

    def __init__(
        self, source: Source, *, input_shape: Sequence[int] | None = None, normalise: bool = False
    ) -> None:
        self._file = None
        if isinstance(source, str | os.PathLike):
            self._model = _native.Model.open(Path(source), normalise)
            self._file = Path(source).absolute(), normalise, _stamp(Path(source))
        elif normalise:
            raise InputError("only NNet files have a normalisation to apply")
        else:
            self._model = _native.Model.from_onnx(_onnx(source, input_shape))
        self._input_shape = tuple(self._model.input_shape)
        if input_shape is not None:
            self._check_fit("input_shape is", input_shape)

    @property
    def input_shape(self) -> tuple[int, ...]:
        """The shape of the input, with 1 for an open size. Several inputs count as one flat one."""
        return self._input_shape

    @property
    def outputs(self) -> int:
        """The number of outputs."""
        return self._model.outputs

    @property
    def neurons(self) -> int:
        """The number of non-linear neurons."""
        return self._model.neurons

    @property
    def dtype(self) -> np.dtype[np.floating[Any]]:
        """The float type in which the model runs."""
        return np.dtype(np.float32 if self._model.is_single else np.float64)

    def __call__(self, x: ArrayLike) -> NDArray[np.floating[Any]]:
        """The outputs for one input, in the shape `(outputs,)`, or for a batch, `(n, outputs)`.

        An array that can be either, with a first size of 1, is a batch.
        """
        inputs = exact(x, "x")
        is_batch = inputs.ndim > 1 and fits(inputs.shape[1:], self._input_shape)
        if not is_batch:
            self._check_fit("x has the shape", inputs.shape)
        rows = inputs.reshape(-1, math.prod(self._input_shape))
        outputs = self._model.evaluate(rows.astype(self.dtype).astype(np.float64))
        return outputs.astype(self.dtype).reshape((-1, self.outputs) if is_batch else -1)

    def _check_fit(self, subject: str, shape: Sequence[int]) -> None:
        if not fits(shape, self._input_shape):
            wanted = f"{self._model.label} takes {self._input_shape}"
            raise InputError(f"{subject} {tuple(shape)}, but {wanted}")

    def __reduce__(self) -> tuple[Callable[..., Network], tuple[object, ...]]:
        return (_reopen, self._file) if self._file else (Network, (self._model.onnx,))

    def __repr__(self) -> str:
        sizes = f"input_shape={self._input_shape}, outputs={self.outputs}, neurons={self.neurons}"
        return f"Network({str(self._model.label)!r}, {sizes}, dtype={self.dtype})"


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _reopen(path: Path, normalise: bool, stamp: tuple[int, int]) -> Network:
    network = Network(path, normalise=normalise)
    if _stamp(path) != stamp:
        raise InputError(f"{path}: the file has changed since it was loaded")
    return network


Model: TypeAlias = Network | Source


def loaded(model: Model, input_shape: Sequence[int] | None = None) -> Network:
    """`model` as a network. Only a module has a use for `input_shape`."""
    if isinstance(model, Network):
        return model
    return Network(model, input_shape=input_shape if _is_module(model) else None)


def _is_module(source: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(source, torch.nn.Module)


def _onnx(source: Source, input_shape: Sequence[int] | None) -> bytes:
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if not _is_module(source):
        kind = type(source).__name__
        raise TypeError(f"expected a path, ONNX bytes or a torch.nn.Module as a model, not {kind}")
    if input_shape is None:
        raise InputError("a module has no input shape; pass taut.Network(module, input_shape=...)")
    from ._torch import export

    return export(source, input_shape)
