"""`verify` and `bounds` on files, text and bytes, against the command."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import taut
from support import CRUISE, DIGITS, FAILS, HOLDS, ROOT, SPECS, command, hard_property


def test_every_form_of_model_and_query_gives_the_same_witness() -> None:
    query = SPECS / "digit-1-within-0.08.vnnlib"
    network = taut.Network(DIGITS)
    text = "\ufeff" + query.read_text().replace("\n", "\r\n")
    models = [DIGITS, str(DIGITS), DIGITS.read_bytes(), network, {"any": network}]
    witnesses = [
        taut.verify(model, form, threads=1).witness
        for model in models
        for form in (query, str(query), text)
    ]
    for witness in witnesses:
        assert witness.x.shape == network.input_shape and witness.x.dtype == np.float32
        assert np.array_equal(witness.x, witnesses[0].x)
        assert np.array_equal(network(witness.x).ravel(), witness.y)


def test_a_result_says_what_it_is_and_is_no_truth_value() -> None:
    result = taut.verify(CRUISE, HOLDS)
    assert result.holds and result.witness is None
    assert repr(result).startswith("Result('unsat', rigor='exact', ")
    with pytest.raises(TypeError, match="holds"):
        bool(result)
    copy = pickle.loads(pickle.dumps(taut.verify(CRUISE, FAILS)))
    assert not copy.holds and copy.witness.y[0] >= 0


def test_options_reach_the_verifier() -> None:
    assert taut.verify(CRUISE, HOLDS, size=4, selection="random", seed=3).refinements > 0
    assert taut.verify(CRUISE, FAILS, backend="sip,milp", attack=False).verdict == "sat"


def test_a_timeout_is_a_verdict(hard: Path) -> None:
    result = taut.verify(hard, hard_property(), timeout=0.1)
    assert result.verdict == "timed-out" and not result.holds


def test_networks_are_given_by_name() -> None:
    query, original = SPECS / "copy-within-1.vnnlib", taut.Network(CRUISE)
    models = {"copy": SPECS / "cruise-pruned.nnet", "original": original}
    tensors = taut.verify(models, query).witness.tensors
    assert np.array_equal(tensors["X"], tensors["U"])
    assert np.array_equal(original(tensors["X"]), tensors["Y"])
    with pytest.raises(taut.InputError, match="`copy` has no model"):
        taut.verify({"original": original}, query)


def test_a_loaded_network_is_never_swapped_for_a_newer_file(tmp_path: Path) -> None:
    path = Path(shutil.copy(CRUISE, tmp_path))
    network = taut.Network(path)
    shutil.copy(SPECS / "cruise-pruned.nnet", path)
    assert np.array_equal(network([9, 9, 9]), taut.Network(CRUISE)([9, 9, 9]))
    with pytest.raises(taut.InputError, match="changed since it was loaded"):
        taut.verify(network, SPECS / "wider-gap-within-2.vnnlib")
    with pytest.raises(taut.InputError, match="changed since it was loaded"):
        pickle.loads(pickle.dumps(network))


def test_bounds_are_the_command_s_and_hold_every_run() -> None:
    printed = json.loads(command("bounds", HOLDS, "--network", CRUISE, "--json").stdout)
    network, box = taut.Network(CRUISE), taut.Box([0, 15, 0], [20, 30, 15])
    for found in taut.bounds(CRUISE, HOLDS), taut.bounds(network, box):
        row = {"name": found.names[0], "lower": found.lower[0], "upper": found.upper[0]}
        assert printed["outputs"] == [row]
    runs = network(np.random.default_rng(0).uniform(box.lower, box.upper, (200, 3)))
    assert runs.shape == (200, 1) and (found.lower <= runs).all() and (runs <= found.upper).all()
    assert taut.bounds(network, box, method="interval").upper > found.upper


@pytest.mark.parametrize(
    ("model", "query"),
    [
        (SPECS / "missing.onnx", HOLDS),
        (CRUISE, SPECS / "missing.vnnlib"),
        (DIGITS, HOLDS),
        (CRUISE, ROOT / "crates/taut/tests/cases/truncated-property.vnnlib"),
        (ROOT / "crates/taut/tests/cases/operator-from-unknown-domain.onnx", HOLDS),
    ],
)
def test_errors_have_the_command_s_messages(model: Path, query: Path) -> None:
    with pytest.raises(taut.InputError) as caught:
        taut.verify(model, query)
    assert command("verify", query, "--network", model).stderr == f"error: {caught.value}\n"


def test_errors_in_bytes_and_text_name_no_file() -> None:
    with pytest.raises(taut.InputError, match="^<model>: truncated"):
        taut.Network(DIGITS.read_bytes()[:99])
    with pytest.raises(taut.InputError, match="^<query>: line 2"):
        taut.verify(CRUISE, "(declare-const X_0 Real)\n(assert (<= Z 1))")


@pytest.mark.parametrize(
    ("option", "phrase"),
    [
        ({"timeout": 0}, "positive"),
        ({"timeout": float("nan")}, "positive"),
        ({"threads": 0}, "1 to 4096"),
        ({"backend": "best"}, "no backend is called"),
        ({"abstraction": "some"}, "auto, inn, lossless, none"),
        ({"abstraction": "none", "size": 3}, "need abstraction"),
        ({"size": 0.5}, "such as 25%"),
    ],
)
def test_bad_options_are_named(option: dict[str, object], phrase: str) -> None:
    with pytest.raises(taut.InputError, match=phrase):
        taut.verify(CRUISE, HOLDS, **option)
