"""Writes a model with its inputs and expected outputs, in ONNX's test layout."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper


def save_case(
    folder: Path, model: onnx.ModelProto, inputs: Iterable[Any], outputs: Iterable[Any]
) -> None:
    """Values that are not tensors, such as sequences, get no file."""
    data = folder / "test_data_set_0"
    data.mkdir(parents=True, exist_ok=True)
    onnx.save(model, folder / "model.onnx")
    for kind, values in (("input", inputs), ("output", outputs)):
        for index, value in enumerate(values):
            if isinstance(value, (np.ndarray, np.generic)):
                value = numpy_helper.from_array(np.asarray(value))
            if isinstance(value, onnx.TensorProto):
                onnx.save_tensor(value, data / f"{kind}_{index}.pb")
