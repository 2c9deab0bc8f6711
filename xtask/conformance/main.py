"""Checks taut's ONNX reader against others. `cargo xtask conformance` runs this."""

import argparse
import importlib
import subprocess
import sys
import warnings
from pathlib import Path

import exports
import operators
from judge import Judge

SUITES = ["operators", "torch", "keras", "sklearn"]


def main() -> bool:
    """Whether every suite passes."""
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("evaluator", "folder", "manual"):
        parser.add_argument(name, type=Path)
    parser.add_argument("suites", nargs="*", help=f"some of {', '.join(SUITES)}; by default all")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no suite is called {min(unknown)}; there are {', '.join(SUITES)}")
    if len(options.suites) != 1:
        # The frameworks' native libraries can clash, so each suite has a process of its own.
        command = [sys.executable, __file__, options.evaluator, options.folder, options.manual]
        suites = options.suites or SUITES
        failed = [suite for suite in suites if subprocess.run([*command, suite]).returncode]
        print(f"Failed: {', '.join(failed)}" if failed else "All suites passed.")
        return not failed
    warnings.simplefilter("ignore")
    options.folder.mkdir(parents=True, exist_ok=True)
    judge = Judge(options.evaluator, options.folder)
    if options.suites == ["operators"]:
        return operators.check(judge, options.manual)
    framework = importlib.import_module(f"{options.suites[0]}_models")
    return exports.check(judge, framework.export(judge.folder))


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
