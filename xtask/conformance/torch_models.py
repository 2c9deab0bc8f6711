"""Small PyTorch models, written by both exporters."""

import logging
from collections.abc import Iterator
from pathlib import Path

import torch
from torch import nn


class Residual(nn.Module):
    """Two convolutions with a connection around them."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(channels, channels, 3, padding=1, bias=False),
            nn.BatchNorm2d(channels),
            nn.ReLU(),
            nn.Conv2d(channels, channels, 3, padding=1, bias=False),
            nn.BatchNorm2d(channels),
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.relu(x + self.body(x))


def models() -> Iterator[tuple[str, list[int], list[nn.Module]]]:
    """The name, input shape and layers of each model."""
    curves = [nn.ReLU(), nn.GELU(), nn.GELU("tanh"), nn.SiLU(), nn.ELU(), nn.SELU(), nn.Tanh()]
    curves += [nn.Softplus(), nn.Hardswish(), nn.Hardsigmoid(), nn.LeakyReLU(), nn.PReLU()]
    for curve in curves:
        name = f"mlp-{curves.index(curve)}-{type(curve).__name__}"
        yield name, [1, 6], [nn.Linear(6, 16), curve, nn.Linear(16, 3), nn.LogSoftmax(-1)]
    layers = [nn.Conv2d(3, 4, 3), nn.ReLU6(), nn.MaxPool2d(2), nn.GroupNorm(2, 4)]
    layers += [nn.Upsample(scale_factor=2, mode="bilinear"), nn.Conv2d(4, 4, 3, stride=2)]
    yield "cnn", [1, 3, 8, 8], [*layers, nn.Flatten(), nn.Dropout(), nn.Linear(16, 3)]
    layers = [nn.Conv2d(3, 4, 3), Residual(4), Residual(4), nn.AdaptiveAvgPool2d(1)]
    yield "resnet", [1, 3, 8, 8], [*layers, nn.Flatten(), nn.Linear(4, 3), nn.Softmax(-1)]
    block = nn.TransformerEncoderLayer(8, 2, 16, activation="gelu", batch_first=True)
    yield "transformer", [1, 5, 8], [block]


def export(folder: Path) -> Iterator[Path]:
    """Writes each model with each exporter."""
    print(f"torch {torch.__version__}")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    torch.manual_seed(0)
    for name, shape, layers in models():
        model = nn.Sequential(*layers)
        # A run in training mode gives batch normalisation some statistics.
        model(torch.randn(4, *shape[1:]))
        for exporter in ("script", "dynamo"):
            path = folder / f"torch-{exporter}-{name}.onnx"
            example, is_dynamo = (torch.randn(shape),), exporter == "dynamo"
            torch.onnx.export(model.eval(), example, path, dynamo=is_dynamo, verbose=False)
            yield path
