"""Writes the installed onnx package's node tests into a folder, in ONNX's test layout."""

import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case import node


def write_tensors(folder: Path, kind: str, values: list[object]) -> None:
    """Sequences and optional values get no file: bmcc refuses the models that have them."""
    for index, value in enumerate(values):
        if isinstance(value, (np.ndarray, np.generic)):
            value = numpy_helper.from_array(np.asarray(value))
        if isinstance(value, onnx.TensorProto):
            onnx.save_tensor(value, folder / f"{kind}_{index}.pb")


def main() -> None:
    warnings.simplefilter("ignore")  # the cases overflow on purpose
    for case in node.collect_testcases():
        if case.model is None or not case.data_sets:
            continue
        data = Path(sys.argv[1], case.name, "test_data_set_0")
        data.mkdir(parents=True, exist_ok=True)
        onnx.save(case.model, data.parent / "model.onnx")
        inputs, outputs = case.data_sets[0]
        write_tensors(data, "input", list(inputs))
        write_tensors(data, "output", list(outputs))


if __name__ == "__main__":
    main()
