"""Runs a model's stored sample through its hardware, knowing only the manifest.

stored.py shapes MODEL_FOLDER        prints the options that give it the stored inputs' shapes
stored.py check MODEL_FOLDER DESIGN  compares, on the simulator that `verify -o DESIGN` has left
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

TOLERANCE = 0.02
Port = dict[str, Any]


def stored(folder: Path, kind: str) -> list[np.ndarray]:
    paths = sorted((folder / "test_data_set_0").glob(f"{kind}_*.pb"))
    return [numpy_helper.to_array(onnx.load_tensor(str(path))) for path in paths]


def print_shapes(folder: Path) -> None:
    graph = onnx.load(folder / "model.onnx", load_external_data=False).graph
    weights = {weight.name for weight in graph.initializer}
    ports = [port for port in graph.input if port.name not in weights]
    for port, x in zip(ports, stored(folder, "input"), strict=True):
        if any(dim.dim_value <= 0 for dim in port.type.tensor_type.shape.dim):
            print(f"--input-shape={port.name}={'x'.join(map(str, x.shape))}")


def to_words(port: Port, x: np.ndarray) -> np.ndarray:
    least = -(1 << (port["bits"] - 1)) if port["signed"] else 0
    q = np.rint(x.astype(np.float64) / port["scale"]) + port["zero"]
    q = q.clip(least, least + (1 << port["bits"]) - 1).astype(np.int64)
    return q.transpose(port["order"]).ravel() % (1 << port["bits"])


def from_words(port: Port, words: np.ndarray) -> np.ndarray:
    q = words.astype(np.int64)
    if port["signed"]:
        q -= q >> (port["bits"] - 1) << port["bits"]
    q = q.reshape([port["shape"][axis] for axis in port["order"]])
    return port["scale"] * (q.transpose(np.argsort(port["order"])) - port["zero"])


def check(folder: Path, design: Path) -> None:
    manifest = json.loads((design / "net.json").read_text())
    inputs = zip(manifest["inputs"], stored(folder, "input"), strict=True)
    np.concatenate([to_words(*pair) for pair in inputs]).astype(np.uint32).tofile(design / "in")
    subprocess.run(["build/harness", "in", "out", "1"], cwd=design, check=True)
    words = np.fromfile(design / "out", np.uint32)
    for port, expected in zip(manifest["outputs"], stored(folder, "output"), strict=True):
        own, words = np.split(words, [expected.size])
        wanted = expected.astype(np.float64)
        error = np.abs(from_words(port, own) - wanted).max() / np.abs(wanted).max()
        print(f"stored output: within {100 * error:.2g}% of its largest magnitude")
        assert error <= TOLERANCE


if sys.argv[1] == "shapes":
    print_shapes(Path(sys.argv[2]))
else:
    check(Path(sys.argv[2]), Path(sys.argv[3]))
