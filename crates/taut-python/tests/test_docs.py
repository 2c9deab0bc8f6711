"""The Python examples in the README and in docs/python.md run as they stand."""

import re
from importlib.util import find_spec

import pytest

from support import ROOT


def test_the_examples_run(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(ROOT)
    count = 0
    for page in ROOT / "README.md", ROOT / "docs/python.md":
        names: dict[str, object] = {}
        for example in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
            if "import torch" not in example or (find_spec("torch") and find_spec("onnxscript")):
                exec(compile(example, page.name, "exec"), names)
                count += 1
    assert count >= 5
