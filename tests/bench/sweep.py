"""Single layers of seeded random shapes: a small and a large one of each kind."""

import math
import random
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

KINDS = ["conv3", "conv", "stem", "pointwise", "depthwise", "conv1d", "fc", "matmul"]
MOST_WEIGHTS = 600_000


class Layer(NamedTuple):
    """A convolution that is padded by kernel // 2, or without a kernel a matrix product."""

    rows: int
    channels: int
    filters: int
    size: tuple[int, ...] = ()
    kernel: int = 0
    stride: int = 1
    groups: int = 1

    def weight_shape(self) -> list[int]:
        return [self.filters, self.channels // self.groups] + [self.kernel] * len(self.size)

    def input_shape(self) -> list[int]:
        return [self.rows, self.channels, *self.size]

    def output_shape(self) -> list[int]:
        return [self.rows, self.filters, *(-(-n // self.stride) for n in self.size)]

    def products(self) -> int:
        return math.prod(self.output_shape()) * math.prod(self.weight_shape()[1:])

    def __str__(self) -> str:
        text = "×".join(map(str, self.input_shape())) + f" to {self.filters}"
        return text + (f", kernel {self.kernel}, stride {self.stride}" if self.kernel else "")


def draw(kind: str, rng: random.Random) -> Layer:
    def between(low: int, high: int) -> int:
        return round(math.exp(rng.uniform(math.log(low), math.log(high))))

    def width(high: int) -> int:
        """Real networks have multiples of 8 more often than not."""
        return between(4, high) if rng.random() < 0.4 else 8 * between(1, high // 8)

    image = (between(4, 112), between(4, 112))
    stride = rng.choice([1, 1, 2])
    match kind:
        case "conv3":
            return Layer(1, width(256), width(256), image, 3)
        case "conv":
            return Layer(1, width(128), width(128), image, rng.choice([3, 5, 7]), stride)
        case "stem":
            large = (2 * image[0], 2 * image[1])
            return Layer(1, rng.choice([1, 3]), width(64), large, rng.choice([3, 5, 7]), stride)
        case "pointwise":
            return Layer(1, width(512), width(512), image, 1)
        case "depthwise":
            channels = width(512)
            return Layer(1, channels, channels, image, rng.choice([3, 3, 5]), stride, channels)
        case "conv1d":
            length = (between(16, 2048),)
            return Layer(1, width(256), width(256), length, rng.choice([3, 5, 9]), stride)
        case "fc":
            return Layer(1, width(2048), width(2048))
        case _:
            return Layer(between(2, 256), width(1024), width(1024))


def product_range(kind: str, large: bool) -> tuple[float, float]:
    """Two kinds have few products for the memory that they read."""
    small_top, large_bottom = {"fc": (3e4, 2e5), "depthwise": (1e5, 1e6)}.get(kind, (1e6, 1e7))
    return (large_bottom, 8 * large_bottom) if large else (small_top / 50, small_top)


def layers(seed: int) -> Iterator[tuple[str, Layer]]:
    for kind in KINDS:
        for size in ("small", "large"):
            rng = random.Random(f"{seed} {kind} {size}")
            low, high = product_range(kind, size == "large")
            layer = draw(kind, rng)
            while not (
                low <= layer.products() <= high and math.prod(layer.weight_shape()) <= MOST_WEIGHTS
            ):
                layer = draw(kind, rng)
            yield f"sweep_{kind}_{size}", layer


def model(layer: Layer) -> onnx.ModelProto:
    """The layer, with a bias and ReLU."""
    rng = np.random.default_rng(0)
    shape = layer.weight_shape()
    weight = rng.standard_normal(shape, np.float32) / math.sqrt(math.prod(shape[1:]))
    bias = 0.1 * rng.standard_normal(layer.filters, np.float32)
    rank = len(layer.size)
    product = (
        helper.make_node(
            "Conv",
            ["x", "w", "b"],
            ["sum"],
            kernel_shape=[layer.kernel] * rank,
            strides=[layer.stride] * rank,
            pads=[layer.kernel // 2] * 2 * rank,
            group=layer.groups,
        )
        if rank
        else helper.make_node("Gemm", ["x", "w", "b"], ["sum"], transB=1)
    )
    graph = helper.make_graph(
        [product, helper.make_node("Relu", ["sum"], ["y"])],
        "layer",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, layer.input_shape())],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, layer.output_shape())],
        [numpy_helper.from_array(weight, "w"), numpy_helper.from_array(bias, "b")],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
