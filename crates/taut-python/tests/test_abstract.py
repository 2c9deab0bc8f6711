"""`abstract`, against the command."""

import json
from pathlib import Path

import taut
from support import CRUISE, FAILS, command


def test_a_reduction_is_the_command_s_and_keeps_a_violation(tmp_path: Path) -> None:
    onnx, vnnlib = tmp_path / "small.onnx", tmp_path / "small.vnnlib"
    files = ["--output", onnx, "--output-query", vnnlib]
    command("abstract", FAILS, "--network", CRUISE, "--size", 4, *files)
    small = taut.abstract(CRUISE, FAILS, size=4)
    assert (small.onnx, small.vnnlib) == (onnx.read_bytes(), vnnlib.read_text())
    assert small.after.neurons < small.before.neurons
    assert taut.verify(small.onnx, small.vnnlib).verdict == "sat"


def test_without_a_query_the_network_has_intervals(tmp_path: Path) -> None:
    command("abstract", "--network", CRUISE, "--size", "25%", "--output", tmp_path / "small.json")
    small = taut.abstract(CRUISE, size="25%")
    assert small.layers == json.loads((tmp_path / "small.json").read_text())["layers"]
    assert small.after.lower <= small.before.lower <= small.before.upper <= small.after.upper
