"""Properties from arrays."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np
import pytest

import taut
from support import DIGITS
from taut import Box, Linear, Property

UNIT = Box([0, 0], [1, 1])
GRID = np.array([[x, y] for x in np.linspace(0, 1, 17) for y in np.linspace(0, 1, 17)])


def random_set(
    rng: np.random.Generator, depth: int
) -> tuple[taut.Constraint, Callable[[np.ndarray], bool]]:
    """A constraint, and its meaning. On the unit square any part of it holds a point of GRID."""
    kind = rng.integers(4) if depth else 0
    if kind == 0:
        A = np.array([[1, 0], [0, 1], [-1, 0], [0, -1], [0, 0]])[rng.integers(5, size=2)]
        b, strict = rng.integers(-2, 5, size=2) / 4, bool(rng.integers(2))
        return Linear(A, b, strict=strict), lambda y: all(A @ y < b if strict else A @ y <= b)
    (first, has), (second, also_has) = random_set(rng, depth - 1), random_set(rng, depth - 1)
    return [
        (first & second, lambda y: has(y) and also_has(y)),
        (first | second, lambda y: has(y) or also_has(y)),
        (~first, lambda y: not has(y)),
    ][kind - 1]


def test_random_sets_mean_what_they_say(identity: taut.Network) -> None:
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(100):
        constraint, has = random_set(rng, 3)
        for claim, is_inside in ("unsafe", True), ("must_hold", False):
            result = taut.verify(identity, Property(UNIT, **{claim: constraint}))
            is_violated = any(has(point) == is_inside for point in GRID)
            assert result.verdict in ("sat" if is_violated else "unsat", "unknown"), constraint
            assert result.witness is None or has(result.witness.y) == is_inside
            verdicts.append(result.verdict)
    assert min(verdicts.count("sat"), verdicts.count("unsat")) > 40


def test_floats_are_taken_at_their_exact_values(identity: taut.Network) -> None:
    # The float32 that is printed as 0.1 lies above the float64 that is.
    tenth = Property(Box(0, np.full(2, 0.1, np.float32)), must_hold=Linear([1, 0], 0.1))
    assert taut.verify(identity, tenth).witness.x[0] > 0.1


def test_a_ball_is_rounded_outward_by_less_than_a_float() -> None:
    centre = np.random.default_rng(0).normal(size=200)
    box = Box.around(centre, 0.1)
    for middle, lower, upper in zip(centre, box.lower, box.upper, strict=True):
        low, high = Fraction(middle) - Fraction(0.1), Fraction(middle) + Fraction(0.1)
        assert Fraction(lower) <= low < Fraction(np.nextafter(lower, 9))
        assert Fraction(np.nextafter(upper, -9)) < high <= Fraction(upper)
    assert Box.around([0.25, 1], 0.5, clip=(0, 1)).lower.tolist() == [0, 0.5]


def test_memory_layout_and_later_changes_do_not_matter() -> None:
    network = taut.Network(DIGITS)
    picture = np.random.default_rng(0).random((8, 8), np.float32).T
    expected, box = network(picture.copy()), Box(picture, picture)
    picture[:] = 0
    found = taut.bounds(network, box)
    assert np.allclose(found.lower, expected, atol=1e-4)
    claim = taut.largest(expected.argmax(), of=network.outputs)
    assert taut.verify(network, Property(box, must_hold=claim)).holds


def test_a_tie_is_not_the_largest(identity: taut.Network) -> None:
    tie = Property(Box([1, 0], [2, 1]), must_hold=taut.largest(0, of=2))
    assert taut.verify(identity, tie).witness.y.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("make", "phrase"),
    [
        (lambda _: Box([0, np.nan], 1), r"lower\[1\] is not finite"),
        (lambda _: Box(0, [1, np.inf]), r"upper\[1\] is not finite"),
        (lambda _: Box([[0, 2]], 1), r"lower\[0, 1\] is above upper"),
        (lambda _: Box([0, 0], [[1], [1]]), "differ in shape"),
        (lambda _: Box([0, [0]], 1), "no array"),
        (lambda _: Box(["0"], 1), "must hold floats"),
        (lambda _: Box(0, [2**53 + 1]), "no exact float64"),
        (lambda _: Box.around([0], -1), "radius is negative"),
        (lambda _: Box.around([255], 1, clip=(0, 1)), "outside clip"),
        (lambda _: Linear([[1, np.nan]], 0), r"A\[0, 1\] is not finite"),
        (lambda _: Linear([1, 1], [0, 0]), "A has 1 rows"),
        (lambda _: Linear(np.zeros((0, 2)), 0), "a row or a matrix"),
        (lambda _: taut.any_of([]), "at least one"),
        (lambda _: taut.largest(2, of=2), "not 2 of 2"),
        (lambda net: net([1, 2, 3]), r"x has the shape \(3,\)"),
        (lambda net: taut.bounds(net, Box(0, 1)), r"the box has the shape \(\)"),
        (lambda net: taut.verify(net, Property(UNIT, unsafe=Linear([1], 0))), "1 columns"),
    ],
)
def test_bad_arrays_are_refused(
    identity: taut.Network, make: Callable[[taut.Network], object], phrase: str
) -> None:
    with pytest.raises(taut.InputError, match=phrase):
        make(identity)


def test_a_claim_is_never_guessed(identity: taut.Network) -> None:
    half = Linear([1, 0], 0)
    for slip in (
        lambda: Property(UNIT),
        lambda: Property(UNIT, half),
        lambda: Property(UNIT, must_hold=half, unsafe=half),
        lambda: Property(UNIT, unsafe=[half, half]),
        lambda: half or half,
        lambda: taut.verify(identity, UNIT),
    ):
        with pytest.raises(TypeError):
            slip()
