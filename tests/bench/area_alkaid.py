"""alkaid's design for an int8 model of fc layers: unrolled and pipelined, a sample in every cycle."""

from pathlib import Path

import numpy as np
from alkaid.codegen import RTLModel
from alkaid.trace import FVArrayInput, trace
from alkaid.trace.ops import quantize, relu
from area_reference import Layer, scores_of
from settings import Refused

LARGEST = 255


def write(folder: Path, layers: list[Layer], samples: np.ndarray, levels: int) -> None:
    """Leaves its project, whose top module is src/net.v, with so many `levels` of logic between registers."""
    ports = FVArrayInput(samples.shape[1])
    x = quantize(ports, 0, 8, 0)
    for layer in layers:
        x = (x @ layer.weights + (layer.bias + 2 ** (layer.shift - 1))) * 2.0**-layer.shift
        x = quantize(x, 1, 15, 0, "SAT") if layer is layers[-1] else quantize(relu(x, f=0), 0, 8, 0, "SAT")
    logic = trace(ports, x)
    if not np.array_equal(logic.predict(samples.astype(float)), scores_of(layers, samples, LARGEST)):
        raise Refused("alkaid's design does not compute the model")
    # Adders of three inputs suit six-input LUTs, but not an iCE40.
    RTLModel(logic, folder, "net", latency_cutoff=levels, ternary_fuse=False).write()
