"""Networks that many tests use."""

from pathlib import Path

import numpy as np
import pytest

import taut
from support import HARD_WIDTH, nnet


@pytest.fixture(scope="session")
def identity(tmp_path_factory: pytest.TempPathFactory) -> taut.Network:
    """y = x, for two values."""
    return taut.Network(nnet(tmp_path_factory.mktemp("nets") / "identity.nnet", [np.eye(2)]))


@pytest.fixture(scope="session")
def hard(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The network of `hard_property`."""
    weights = np.random.default_rng(0).normal(0, 0.18, (8, HARD_WIDTH, HARD_WIDTH)).round(3)
    return nnet(tmp_path_factory.mktemp("nets") / "hard.nnet", list(weights))
