"""Small Keras models, written by `Model.export` on TensorFlow."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import keras
import numpy as np
from keras import layers

# The exact form becomes `Erfc`, which tf2onnx cannot convert.
GELU = partial(keras.activations.gelu, approximate=True)


def mlp() -> keras.Model:
    curves = ["relu", GELU, "silu", "elu", "selu", "softplus", "tanh", "leaky_relu", "softmax"]
    return keras.Sequential([keras.Input([6]), *(layers.Dense(8, curve) for curve in curves)])


def cnn() -> keras.Model:
    body = [layers.Conv2D(4, 3, activation="relu"), layers.MaxPooling2D(), layers.UpSampling2D()]
    body += [layers.DepthwiseConv2D(3, strides=2, padding="same"), layers.AveragePooling2D(2)]
    return keras.Sequential([keras.Input([8, 8, 3]), *body, layers.Flatten(), layers.Dense(3)])


def resnet() -> keras.Model:
    image = keras.Input([8, 8, 3])
    x = layers.Conv2D(4, 3)(image)
    for _ in range(2):
        y = layers.ReLU()(layers.BatchNormalization()(layers.Conv2D(4, 3, padding="same")(x)))
        y = layers.BatchNormalization()(layers.Conv2D(4, 3, padding="same")(y))
        x = layers.ReLU()(layers.Add()([x, y]))
    return keras.Model(image, layers.Dense(3, "softmax")(layers.GlobalAveragePooling2D()(x)))


def transformer() -> keras.Model:
    tokens = keras.Input([5, 8])
    x = layers.LayerNormalization()(tokens + layers.MultiHeadAttention(2, 4)(tokens, tokens))
    x = layers.LayerNormalization()(x + layers.Dense(8)(layers.Dense(16, GELU)(x)))
    return keras.Model(tokens, x)


def export(folder: Path) -> Iterator[Path]:
    """Writes each model."""
    print(f"keras {keras.__version__} on {keras.backend.backend()}")
    keras.utils.set_random_seed(0)
    for build in (mlp, cnn, resnet, transformer):
        model, path = build(), folder / f"keras-{build.__name__}.onnx"
        # A run in training mode gives batch normalisation some statistics.
        model(np.random.default_rng(0).normal(size=[4, *model.input_shape[1:]]), training=True)
        model.export(str(path), format="onnx", verbose=False)
        yield path
