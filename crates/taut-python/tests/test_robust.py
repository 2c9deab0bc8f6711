"""`robust`."""

import json
from pathlib import Path

import numpy as np
import pytest

import taut
from support import DIGITS, command

SAMPLES, LABELS = np.array([[1, 0], [0.5, 0.25], [0, 1], [0, 1]]), [0, 0, 1, 0]


def test_each_sample_has_a_result_and_a_broken_one_a_counterexample(identity: taut.Network) -> None:
    found = taut.robust(identity, SAMPLES, LABELS, epsilon=0.25)
    assert found.results == ("robust", "not-robust", "robust", "misclassified")
    assert (found.accuracy, found.attacked_accuracy, found.certified_accuracy) == (0.75, 0.5, 0.5)
    [(index, moved)] = found.counterexamples.items()
    assert index == 1 and moved[1] >= moved[0] and abs(moved - SAMPLES[1]).max() < 0.2500001


def test_clipping_and_normalisation_change_the_question(identity: taut.Network) -> None:
    def result(**options: object) -> str:
        return taut.robust(identity, [[1, 1]], [0], epsilon=0.2, **options).results[0]

    assert result() == "misclassified"
    assert result(mean=[0, 0.3]) == "robust"
    assert result(mean=[0, 0.3], clip=None) == "not-robust"
    assert result(std=[1, 2], clip=None) == "robust"


def test_the_accuracies_are_the_command_s(tmp_path: Path) -> None:
    pictures = np.random.default_rng(0).random((12, 1, 8, 8), np.float32)
    labels = taut.Network(DIGITS)(pictures).argmax(axis=1)
    labels[0] = (labels[0] + 1) % 10
    np.savez(tmp_path / "data.npz", x=pictures, y=labels)
    words = ["--network", DIGITS, "--data", tmp_path / "data.npz", "--epsilon", 0.1, "--json"]
    printed = json.loads(command("robust", *words).stdout)
    found = taut.robust(DIGITS, pictures, labels, epsilon=0.1)
    assert 0 < found.certified_accuracy < found.accuracy < 1
    for name in "accuracy", "attacked_accuracy", "certified_accuracy":
        assert getattr(found, name) == printed[name]


@pytest.mark.parametrize(
    ("change", "phrase"),
    [
        ({"samples": SAMPLES * np.nan}, r"samples\[0, 0\] is not finite"),
        ({"samples": np.zeros((4, 3))}, r"a sample has the shape \(3,\)"),
        ({"samples": np.zeros((0, 2)), "labels": []}, "a row of samples"),
        ({"labels": [0, 1]}, "a row of samples"),
        ({"labels": [0, 0, 0, -1]}, r"labels\[3\] is no whole number"),
        ({"labels": [0, 0, 0, 2]}, "sample 3 has the label 2"),
        ({"epsilon": np.nan}, "epsilon"),
        ({"clip": (0, 0.5)}, "sample 0 holds the value 1, which is outside clip"),
        ({"clip": (1, 0)}, "clip: expected"),
        ({"std": 0}, "std is not above zero"),
        ({"mean": [0, 0, 0]}, "mean has the shape"),
    ],
)
def test_bad_data_is_refused(identity: taut.Network, change: dict, phrase: str) -> None:
    with pytest.raises(taut.InputError, match=phrase):
        taut.robust(identity, **{"samples": SAMPLES, "labels": LABELS, "epsilon": 0.1} | change)
