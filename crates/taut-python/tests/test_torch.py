"""PyTorch modules as models. `cargo xtask conformance` runs this where torch is installed."""

import copy

import numpy as np
import pytest

import taut

torch = pytest.importorskip("torch")
pytest.importorskip("onnxscript")
nn = torch.nn


def test_a_module_is_verified_in_eval_mode_and_left_as_it_was() -> None:
    torch.manual_seed(0)
    layers = [nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.ReLU(), nn.Dropout(), nn.Flatten()]
    module = nn.Sequential(*layers, nn.Linear(8, 3))
    module(torch.randn(9, 1, 4, 4))
    module[2].eval()
    before, x = copy.deepcopy(module), torch.rand(1, 1, 4, 4, requires_grad=True)
    y = copy.deepcopy(module).eval()(x)[0].detach().numpy()

    claim = taut.largest(y.argmax(), of=3)
    witness = taut.verify(module, taut.Property(taut.Box.around(x, 9), must_hold=claim)).witness
    assert [it.training for it in module.modules()] == [it.training for it in before.modules()]
    assert all(map(torch.equal, module.state_dict().values(), before.state_dict().values()))
    assert before.eval()(torch.from_numpy(witness.x)).argmax() != y.argmax()
    assert np.allclose(taut.Network(module, input_shape=x.shape)(x), y, atol=1e-5)


def test_a_branch_on_the_input_is_refused() -> None:
    class Branch(nn.Module):
        def forward(self, x: torch.Tensor) -> torch.Tensor:
            return x + 9 if x.sum() > 1 else x

    module = Branch()
    with pytest.raises(taut.InputError, match="cannot export Branch"):
        taut.bounds(module, taut.Box([0, 0], 1))
    assert module.training
    with pytest.raises(taut.InputError, match="input_shape"):
        taut.Network(module)
