"""Living in an interpreter: threads, signals, forks, panics and imports."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import taut
from support import CRUISE, DIGITS, FAILS, HARD_WIDTH, HOLDS, SPECS, command, hard_property, python


def certify(network: taut.Network) -> object:
    samples = np.random.default_rng(0).normal(0, 9, (9, HARD_WIDTH))
    labels = network(samples).argmax(axis=1)
    return taut.robust(network, np.tile(samples, (9999, 1)), np.tile(labels, 9999), epsilon=0.1)


@pytest.mark.parametrize("work", [lambda network: taut.verify(network, hard_property()), certify])
def test_ctrl_c_from_another_thread_stops_endless_work(
    hard: Path, work: Callable[[taut.Network], object]
) -> None:
    network = taut.Network(hard)
    # The timer only fires if the GIL is free.
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            work(network)
    finally:
        timer.cancel()
    assert taut.verify(CRUISE, HOLDS).holds
    assert any(is_idle() for _ in range(300))


def is_idle() -> bool:
    before = time.process_time()
    time.sleep(0.1)
    return time.process_time() - before < 0.005


def test_threads_share_a_network() -> None:
    network = taut.Network(CRUISE)
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda query: taut.verify(network, query).verdict, [HOLDS, FAILS] * 8)
    assert list(results) == ["unsat", "sat"] * 8


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="threads are counted in /proc")
def test_calls_start_no_threads() -> None:
    taut.verify(CRUISE, HOLDS, threads=3)
    before = set(os.listdir("/proc/self/task"))
    taut.verify(CRUISE, HOLDS, threads=3)
    assert set(os.listdir("/proc/self/task")) <= before


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_other_processes_verify_while_this_one_does(method: str, hard: Path) -> None:
    query = SPECS / "digit-1-within-0.08.vnnlib"
    tasks = [(taut.Network(CRUISE), HOLDS), (taut.Network(DIGITS.read_bytes()), query)]
    with ThreadPoolExecutor() as threads:
        threads.submit(taut.verify, hard, hard_property(), timeout=0.3)
        assert taut.verify(CRUISE, HOLDS).holds
        with multiprocessing.get_context(method).Pool(2) as pool:
            results = pool.starmap_async(taut.verify, tasks).get(timeout=60)
            with pytest.raises(taut.InputError, match="64 inputs"):
                pool.apply_async(taut.verify, (DIGITS, HOLDS)).get(timeout=60)
    assert [result.verdict for result in results] == ["unsat", "sat"]


def test_a_panic_is_an_exception(identity: taut.Network) -> None:
    with pytest.raises(taut.InternalError, match="the number of inputs"):
        identity._model.evaluate(np.zeros((9, 3)))
    assert identity([1, 2]).tolist() == [1, 2]


def test_the_command_needs_no_numpy_and_the_package_no_torch() -> None:
    finished = python("-X", "importtime", "-m", "taut", "verify", HOLDS, "--network", CRUISE)
    assert finished.stdout == "unsat\n" and "numpy" not in finished.stderr
    finished = python("-c", "import sys; from taut import *; print('torch' in sys.modules)")
    assert finished.stdout == "False\n"


def test_the_command_starts_itself_again(tmp_path: Path) -> None:
    (tmp_path / "instances.csv").write_text(f"{CRUISE},{HOLDS},60\n")
    finished = command("run", tmp_path, "--out", tmp_path / "results")
    assert finished.returncode == 0, finished.stderr
    assert ",unsat," in (tmp_path / "results/results.csv").read_text()
