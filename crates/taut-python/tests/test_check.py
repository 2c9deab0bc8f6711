"""Certificates, counterexamples and float arithmetic."""

from pathlib import Path

import pytest

import taut
from support import CRUISE, DIGITS, FAILS, HOLDS, SPECS, command


def test_a_certificate_is_valid_for_its_own_query_and_model_only(tmp_path: Path) -> None:
    proof = tmp_path / "proof"
    assert taut.verify(taut.Network(CRUISE), HOLDS.read_text(), proof=proof).holds
    assert command("check", HOLDS, "--network", CRUISE, "--proof", proof).stdout == "valid\n"
    for form in proof, str(proof), proof.read_bytes():
        assert taut.check(CRUISE, HOLDS, proof=form) == taut.Check(True, None, "real")
    assert "another query" in taut.check(CRUISE, FAILS, proof=proof).reason
    assert "another model" in taut.check(SPECS / "cruise-int8.nnet", HOLDS, proof=proof).reason
    assert not taut.check(CRUISE, HOLDS, proof=proof.read_bytes()[:-9])


def test_arrays_have_certificates_too(tmp_path: Path) -> None:
    def claim(gap: float) -> taut.Property:
        return taut.Property(taut.Box([0, 15, 0], [gap, 30, 15]), must_hold=taut.Linear([1], 0))

    assert taut.verify(CRUISE, claim(20), proof=tmp_path / "proof").holds
    assert taut.check(CRUISE, claim(20), proof=tmp_path / "proof")
    assert not taut.check(CRUISE, claim(30), proof=tmp_path / "proof")


def test_only_a_proof_leaves_a_file(tmp_path: Path) -> None:
    assert taut.verify(CRUISE, FAILS, proof=tmp_path / "proof").verdict == "sat"
    with pytest.raises(taut.InputError, match="needs the sip backend"):
        taut.verify(CRUISE, HOLDS, proof=tmp_path / "proof", backend="milp")
    with pytest.raises(taut.InputError, match="missing"):
        taut.verify(CRUISE, HOLDS, proof=tmp_path / "missing/proof")
    assert not any(tmp_path.iterdir())


def test_a_real_proof_does_not_pass_for_one_in_floats(tmp_path: Path) -> None:
    query, proof = SPECS / "digit-6-within-0.12.vnnlib", tmp_path / "proof"
    for arithmetic in "real", "float32":
        result = taut.verify(DIGITS, query, arithmetic=arithmetic, proof=proof)
        assert result.holds and result.arithmetic == arithmetic
        checked = taut.check(DIGITS, query, proof=proof, arithmetic="float32")
        assert checked.valid == (arithmetic == "float32")


def test_a_witness_is_replayed_in_every_form(tmp_path: Path) -> None:
    witness, file = taut.verify(CRUISE, FAILS).witness, tmp_path / "result"
    command("verify", FAILS, "--network", CRUISE, "--result-file", file)
    for form in witness, witness.x, witness.x.tolist(), file, str(file):
        assert taut.check(CRUISE, FAILS, witness=form)
        assert not taut.check(CRUISE, HOLDS, witness=form)
    assert "2 inputs" in taut.check(CRUISE, FAILS, witness=[1, 2]).reason
    with pytest.raises(TypeError, match="either"):
        taut.check(CRUISE, FAILS)
