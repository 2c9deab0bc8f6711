"""Runs taut's reader on a model and compares its outputs with the expected ones."""

import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Outcome:
    """What became of one model."""

    verdict: Literal["agrees", "refused", "wrong"]
    detail: str = ""


def flat(arrays: Sequence[Array]) -> Array:
    """The arrays end to end, as taut numbers inputs and outputs."""
    return np.concatenate([np.asarray(array).astype(np.float64).ravel() for array in arrays])


@dataclass(frozen=True)
class Judge:
    """The program that evaluates models, and the folder in which they are kept."""

    evaluator: Path
    folder: Path

    def compare(
        self, model: Path, inputs: Sequence[Array], outputs: Sequence[Array], tolerance: float
    ) -> Outcome:
        """Whether `model` gives `outputs`, each within `tolerance` times its size plus a little."""
        text = " ".join(map(repr, flat(inputs).tolist()))
        run = subprocess.run([self.evaluator, model], input=text, text=True, capture_output=True)
        if run.returncode == 1:
            return Outcome("refused", run.stderr.strip().removeprefix(f"{model}: "))
        if run.returncode != 0:
            return Outcome("wrong", f"the reader crashed: {run.stderr}")
        found, expected = np.array(run.stdout.split(), dtype=np.float64), flat(outputs)
        if found.shape != expected.shape:
            return Outcome("wrong", f"{found.size} outputs, not {expected.size}")
        close = np.isclose(found, expected, rtol=tolerance, atol=1e-5, equal_nan=True)
        if not close.all():
            at = int(close.argmin())
            return Outcome("wrong", f"output {at} is {found[at]}, not {expected[at]}")
        return Outcome("agrees")
