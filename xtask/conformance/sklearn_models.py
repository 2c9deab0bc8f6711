"""The multi-layer perceptrons of scikit-learn, which has no other networks."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import sklearn
from skl2onnx import to_onnx
from skl2onnx.helpers.onnx_helper import select_model_inputs_outputs
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def export(folder: Path) -> Iterator[Path]:
    """Writes regressors, and classifiers cut down to their probabilities."""
    print(f"scikit-learn {sklearn.__version__}")
    rows = np.random.default_rng(0).normal(1, 2, size=[40, 6])
    singles = rows.astype(np.float32)
    settings = {"hidden_layer_sizes": [8], "max_iter": 20, "random_state": 0}
    scaled = make_pipeline(StandardScaler(), MLPRegressor(**settings))
    models = {
        "regressor": to_onnx(scaled.fit(singles, rows[:, 0]), singles),
        "double": to_onnx(MLPRegressor(**settings).fit(rows, rows[:, 0]), rows),
    }
    for classes in (2, 3):
        labels = rows[:, :classes].argmax(axis=1)
        classifier = MLPClassifier(activation="tanh", **settings).fit(singles, labels)
        whole = to_onnx(classifier, singles, options={"zipmap": False})
        models[f"{classes}-classes"] = select_model_inputs_outputs(whole, "probabilities")
    for name, model in models.items():
        path = folder / f"sklearn-{name}.onnx"
        onnx.save(model, path)
        yield path
