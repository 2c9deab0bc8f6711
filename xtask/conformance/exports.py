"""Fresh exports of small models, compared with onnxruntime."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnxruntime

from judge import Judge, Outcome

SAMPLES = 3
TOLERANCE = 1e-4

onnxruntime.set_default_logger_severity(3)


def outcome(judge: Judge, model: Path) -> Outcome:
    """The first disagreement on some random inputs, if there is one."""
    session, random = onnxruntime.InferenceSession(model), np.random.default_rng(0)
    for _ in range(SAMPLES):
        inputs = {}
        for info in session.get_inputs():
            shape = [size if isinstance(size, int) else 1 for size in info.shape]
            kind = np.float64 if info.type == "tensor(double)" else np.float32
            inputs[info.name] = random.normal(size=shape).astype(kind)
        result = judge.compare(model, list(inputs.values()), session.run(None, inputs), TOLERANCE)
        if result.verdict != "agrees":
            break
    return result


def check(judge: Judge, models: Iterable[Path]) -> bool:
    """Whether every model is read and agrees."""
    passed = True
    for model in models:
        result = outcome(judge, model)
        print(f"{model.stem}: {result.verdict} {result.detail}".rstrip())
        passed &= result.verdict == "agrees"
    return passed
