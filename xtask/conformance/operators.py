"""The operator tests of the `onnx` package, for the operators that the manual lists."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases

from judge import Array, Judge, Outcome


def listed(manual: Path) -> set[str]:
    """The standard operators in the first column of the manual's table."""
    table = manual.read_text(encoding="utf-8").split("| Operators |")[1].split("\n\n")[0]
    rows = table.splitlines()[1:]
    return {name for row in rows for name in re.findall(r"`(\w+)`", row.split("|")[1])}


def as_array(value: object) -> Array:
    is_stored = isinstance(value, TensorProto)
    return np.asarray(numpy_helper.to_array(value) if is_stored else value)


def restated(model: onnx.ModelProto, inputs: list[Array], free: list[int]) -> onnx.ModelProto:
    """`model` with float outputs, and with all inputs but those in `free` made constant."""
    graph = model.graph
    stored = [
        numpy_helper.from_array(value, info.name)
        for at, (info, value) in enumerate(zip(graph.input, inputs, strict=True))
        if at not in free
    ]
    unread = helper.make_tensor_value_info("unread input", TensorProto.FLOAT, [1])
    names = [(output.name, f"{output.name} as double") for output in graph.output]
    casts = [helper.make_node("Cast", [old], [new], to=TensorProto.DOUBLE) for old, new in names]
    changed = helper.make_graph(
        [*graph.node, *casts],
        graph.name,
        [graph.input[at] for at in free] or [unread],
        [helper.make_tensor_value_info(new, TensorProto.DOUBLE, None) for _, new in names],
        [*graph.initializer, *stored],
    )
    return helper.make_model(changed, opset_imports=model.opset_import)


def outcomes(judge: Judge, case: Any) -> Iterator[tuple[bool, Outcome]]:  # noqa: ANN401
    """Runs `case` with every float input free, with only the first, and with none.

    Each outcome comes with whether an input was free.
    """
    inputs, outputs = ([as_array(value) for value in part] for part in case.data_sets[0])
    floats = [
        at
        for at, value in enumerate(inputs)
        if value.dtype in (np.float32, np.float64) and value.size and np.isfinite(value).all()
    ]
    for count in sorted({len(floats), min(len(floats), 1), 0}, reverse=True):
        free, path = floats[:count], judge.folder / f"{case.name}.{count}.onnx"
        onnx.save(restated(case.model, inputs, free), path)
        given = [inputs[at] for at in free] or [np.zeros(1)]
        is_half = any(output.dtype.name in ("float16", "bfloat16") for output in outputs)
        yield count > 0, judge.compare(path, given, outputs, 2e-2 if is_half else case.rtol)


def check(judge: Judge, manual: Path) -> bool:
    """Whether no case is wrong, and each operator agrees in some case. A case may be refused."""
    names = listed(manual)
    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases()
    counts, refusals, confirmed = Counter[str](), Counter[str](), set[str]()
    for case in cases:
        graph = case.model.graph
        used = {node.op_type for node in graph.node}
        takes_tensors = all(info.type.HasField("tensor_type") for info in graph.input)
        if not (used <= names and takes_tensors):
            continue
        results = list(outcomes(judge, case))
        wrong = [outcome for _, outcome in results if outcome.verdict == "wrong"]
        agreeing = [is_free for is_free, outcome in results if outcome.verdict == "agrees"]
        if wrong:
            counts["wrong"] += 1
            print(f"WRONG {case.name}: {wrong[0].detail}")
        elif agreeing:
            counts["agree" if any(agreeing) else "agree as constants"] += 1
            confirmed |= used
        else:
            counts["refused"] += 1
            refusals[results[-1][1].detail.rsplit(": ", 1)[-1]] += 1
    for reason, count in refusals.most_common():
        print(f"{count:4} refused: {reason}")
    for name in sorted(names - confirmed):
        print(f"UNCONFIRMED {name}: no case agrees")
    summary = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
    print(f"onnx {onnx.__version__}, {len(names)} operators: {summary}")
    return not counts["wrong"] and names <= confirmed
