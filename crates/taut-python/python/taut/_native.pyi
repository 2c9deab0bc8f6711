from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NoReturn, TypeAlias, TypedDict, final

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Constraint: TypeAlias = tuple[bool, Floats, Floats, bool] | tuple[bool, Sequence[Constraint]]
Query: TypeAlias = str | Path | tuple[Floats, Floats, int, Constraint]
Task: TypeAlias = tuple[Query, Sequence[tuple[str | None, Model | Path]]]
Outlines: TypeAlias = list[tuple[int, int, tuple[Floats, Floats]]]
Robustness: TypeAlias = Literal["robust", "not-robust", "misclassified", "timed-out", "unknown"]
Arithmetic: TypeAlias = Literal["real", "float32", "float64"]

VERSION: str

class InputError(ValueError):
    """A model, a query or an option is at fault."""

class InternalError(RuntimeError):
    """taut itself has failed."""

@final
class Model:
    @staticmethod
    def open(path: Path, normalise: bool) -> Model: ...
    @staticmethod
    def from_onnx(bytes: bytes) -> Model: ...
    @property
    def label(self) -> Path: ...
    @property
    def input_shape(self) -> list[int]: ...
    @property
    def outputs(self) -> int: ...
    @property
    def neurons(self) -> int: ...
    @property
    def is_single(self) -> bool: ...
    @property
    def onnx(self) -> bytes | None: ...
    def evaluate(self, inputs: Floats) -> Floats: ...

class Settings(TypedDict):
    timeout: float | None
    backend: str
    arithmetic: str | None
    proof: Path | None
    abstraction: str | None
    size: str | None
    selection: str | None
    threads: int | None
    seed: int
    attack: bool

class Outcome(TypedDict):
    verdict: Literal["sat", "unsat", "unknown", "timed-out"]
    reason: str | None
    rigor: Literal["exact", "tolerance"] | None
    arithmetic: Arithmetic | None
    tensors: list[tuple[str, Literal["input", "hidden", "output"], list[int], Floats]]
    is_single: bool
    backend: str
    refinements: int
    domains: int
    warning: str | None

class RobustSettings(TypedDict):
    epsilon: float
    clip: tuple[float, float] | None
    normalise: tuple[list[float], list[float]] | None
    timeout: float | None
    threads: int | None
    seed: int

def main(words: Sequence[str], interpreter: str, code: str) -> NoReturn: ...
def verify(task: Task, settings: Settings) -> Outcome: ...
def check(
    task: Task, proof: bytes | Path, arithmetic: str | None, threads: int | None
) -> tuple[str | None, Arithmetic | None]: ...
def replay(task: Task, stored: Floats | Path) -> str | None: ...
def bounds(task: Task, method: str) -> tuple[list[str], tuple[Floats, Floats], str | None]: ...
def reduce(
    task: Task, size: str | None, selection: str | None, seed: int
) -> tuple[bytes, bytes, Outlines]: ...
def reduce_for_all_inputs(
    model: Model, size: str | None, selection: str | None, seed: int
) -> tuple[str, Outlines]: ...
def robust(
    model: Model, samples: NDArray[np.float32], labels: NDArray[np.uint32], settings: RobustSettings
) -> tuple[list[float], list[tuple[Robustness, Floats | None]]]: ...
