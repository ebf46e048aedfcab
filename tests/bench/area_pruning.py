"""Takes weights out of a float model, for the pruned int8 baseline."""

import json
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from settings import BMCC, run

STORING = 16  # a weight costs this, and 1 for each use, as in the search for a BM plan


def layers_in(model: Path) -> list[dict]:
    """The rows of its report, for conv and fc layers."""
    return [row for row in json.loads(run(BMCC, "report", model, "--json"))["layers"] if row["weights"]]


def price_of(row: dict, chosen: str) -> int:
    """Of one weight, if the layer is chosen, by its name or by "all". Its results are channels-last."""
    uses = int(np.prod(json.loads(row["output"])[:-1]))
    return STORING + uses if chosen in ("all", row["name"]) else 0


def cost_of(model: Path, chosen: str = "all") -> int:
    return sum(row["weights"] * price_of(row, chosen) for row in layers_in(model))


def merits_of(weights: np.ndarray) -> np.ndarray:
    """Each weight's square over the sum of its own and all larger ones', which compares across layers."""
    squares = np.square(weights, dtype=float).ravel()
    order = np.argsort(-squares, kind="stable")
    squares[order] /= np.cumsum(squares[order])
    return squares.reshape(weights.shape)


def cut(path: Path, chosen: str, cost: int) -> None:
    """Leaves the chosen layers the weights of most merit for their price, up to `cost`."""
    prices = [price_of(row, chosen) for row in layers_in(path)]
    proto = onnx.load(path)
    named = {tensor.name: tensor for tensor in proto.graph.initializer}
    tensors = [named[node.input[1]] for node in proto.graph.node if node.op_type in ("Conv", "Gemm", "MatMul")]
    priced = [(tensor, price) for tensor, price in zip(tensors, prices, strict=True) if price]
    worths = [merits_of(numpy_helper.to_array(tensor)) / price for tensor, price in priced]
    worth = np.concatenate(worths, axis=None)
    order = np.argsort(-worth, kind="stable")
    spent = np.cumsum(np.repeat([price for _, price in priced], [w.size for w in worths])[order])
    least = worth[order[spent <= cost][-1]]
    for (tensor, _), own in zip(priced, worths, strict=True):
        tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor) * (own >= least), tensor.name))
    onnx.save(proto, path)
