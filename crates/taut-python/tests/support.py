"""The bundled examples, and small networks written as NNet."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import taut

ROOT = Path(__file__).parents[3]
SPECS = ROOT / "specs"
CRUISE = SPECS / "cruise.nnet"
DIGITS = SPECS / "digits-relu.onnx"
HOLDS = SPECS / "brakes-within-20m.vnnlib"
FAILS = SPECS / "brakes-within-30m.vnnlib"

HARD_WIDTH = 60


def nnet(path: Path, weights: Sequence[np.ndarray]) -> Path:
    """Writes a ReLU network without biases."""
    sizes = [weights[0].shape[1], *map(len, weights)]
    inputs = sizes[0]
    rows = [[len(weights), inputs, sizes[-1], max(sizes)], sizes, [0]]
    rows += [[-9] * inputs, [9] * inputs, [1] * (inputs + 1), [2] * (inputs + 1)]
    for matrix in weights:
        rows += matrix.tolist() + [[0]] * len(matrix)
    path.write_text("".join(",".join(map(str, row)) + ",\n" for row in rows))
    return path


def hard_property() -> taut.Property:
    """True of the fixture `hard`, but no search settles it in a test's time."""
    box = taut.Box(-np.ones(HARD_WIDTH), 1)
    return taut.Property(box, must_hold=taut.Linear(np.eye(HARD_WIDTH)[0], 100))


def python(*words: object) -> subprocess.CompletedProcess[str]:
    """Runs another interpreter."""
    command = [sys.executable, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def command(*words: object) -> subprocess.CompletedProcess[str]:
    """Runs the `taut` command."""
    return python("-m", "taut", *words)
