"""The layers of bmcc's int8 model of a plain chain, for the peers, and what they compute."""

import gzip
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from onnx import numpy_helper


class Layer(NamedTuple):
    """A conv that keeps its size, or an fc. A ReLU follows all but the last."""

    weights: np.ndarray  # [rows, columns, channels, filters] or [inputs, filters]
    bias: np.ndarray
    shift: np.ndarray
    pool: int = 1  # the size and stride of a max pool after it


def layers_of(model: Path) -> list[Layer]:
    graph = onnx.load(model).graph
    tensors = {t.name: numpy_helper.to_array(t).astype(np.int64) for t in graph.initializer}
    layers: list[Layer] = []
    for node in graph.node:
        if node.op_type.startswith("qconv"):
            weights, bias, multiplier, shift = (tensors[name] for name in node.input[1:])
            assert (multiplier == 1).all() and (shift > 0).all()
            layers.append(Layer(weights, bias, shift))
        elif node.op_type.startswith("pool_max"):
            layers[-1] = layers[-1]._replace(pool=next(a.ints[0] for a in node.attribute if a.name == "kernel"))
    return layers


def scores_of(layers: list[Layer], x: np.ndarray, largest: int) -> np.ndarray:
    """Images are channels-last. Words between layers saturate at `largest`."""
    for layer in layers:
        weights = layer.weights.astype(float)
        if weights.ndim == 4:
            size = len(weights)
            padded = np.pad(x, [(0, 0), (size // 2,) * 2, (size // 2,) * 2, (0, 0)])
            windows = sliding_window_view(padded, (size, size), axis=(1, 2))
            x = np.tensordot(windows, weights, ((4, 5, 3), (0, 1, 2)))
        else:
            x = x.reshape(len(x), -1) @ weights
        x = np.floor((x + layer.bias) / 2**layer.shift + 0.5)
        if layer is not layers[-1]:
            x = x.clip(0, largest)
        if layer.pool > 1:
            windows = sliding_window_view(x, (layer.pool, layer.pool), axis=(1, 2))
            x = windows[:, :: layer.pool, :: layer.pool].max(axis=(4, 5))
    return x


def percent_right(layers: list[Layer], x: np.ndarray, labels: np.ndarray, largest: int) -> float:
    classes = [scores_of(layers, part, largest).argmax(axis=1) for part in np.array_split(x, 50)]
    return float(100 * np.mean(np.concatenate(classes) == labels))


def read_mnist(folder: Path, split: str) -> tuple[np.ndarray, np.ndarray]:
    def read(kind: str, header: int) -> np.ndarray:
        (path,) = folder.glob(f"{split}-{kind}-*")
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        return np.frombuffer(data, np.uint8, offset=header)

    return read("images", 16).reshape(-1, 28, 28, 1), read("labels", 8)
