"""From a `torch.nn.Module` to ONNX. Imported only once there is a module."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch

from ._native import InputError


@contextmanager
def _quietly() -> Iterator[None]:
    """Hides what the exporter says of its own deprecations and of packages that it does without."""
    log = logging.getLogger("torch.onnx")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)
            yield
    finally:
        log.setLevel(level)


@_quietly()
def export(module: torch.nn.Module, input_shape: Sequence[int]) -> bytes:
    """What `module` computes in eval mode, on one tensor of `input_shape`."""
    stored = (it for it in (*module.parameters(), *module.buffers()) if it.is_floating_point())
    example = next(stored, torch.empty(0)).new_zeros(tuple(input_shape))
    modes = [(part, part.training) for part in module.modules()]
    try:
        # Unlike a trace, this refuses a branch on the input instead of following one side of it.
        program = torch.export.export(module.eval(), (example,))
        # The optimiser would fold layers together, which rounds their weights.
        model = torch.onnx.export(program, dynamo=True, optimize=False, verbose=False)
    except ImportError as error:
        raise ImportError(f"{error}; exporting a module needs `pip install onnxscript`") from error
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        what = f"{type(module).__name__} for an input of shape {tuple(input_shape)}"
        raise InputError(f"torch cannot export {what}: {cause}") from error
    finally:
        for part, was_training in modes:
            part.training = was_training
    return bytes(model.model_proto.SerializeToString())
