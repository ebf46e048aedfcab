"""Writes quantised models in ONNX's test layout, and prints conform's --step options for them.

Usage: make_models.py FOLDER

Expected outputs come from onnxruntime, or for QONNX from NumPy. The layers of a model whose name
starts with "float" are not expected to run in integers.
"""

import logging
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from onnx import helper, numpy_helper
from onnxruntime import quantization as q

sys.path.insert(0, str(Path(__file__).parent.parent / "onnx"))
from case_files import save_case

FOLDER = Path(sys.argv[1])
QONNX = "qonnx.custom_op.general"
rng = np.random.default_rng(0)


def normal(*shape, scale=1.0):
    return (rng.standard_normal(shape) * scale).astype(np.float32)


def integers(dtype, *shape):
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


class Graph:
    """Builds a model. Inputs of a node are names, or arrays that become constants."""

    def __init__(self, **feeds):
        self.feeds, self.nodes, self.constants = feeds, [], []

    def name_of(self, value):
        if isinstance(value, str):
            return value
        array = np.float32(value) if isinstance(value, (int, float)) else value
        self.constants.append(numpy_helper.from_array(np.asarray(array), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def __call__(self, op, *inputs, **attrs):
        result = f"t{len(self.nodes)}"
        names = [self.name_of(value) for value in inputs]
        self.nodes.append(helper.make_node(op, names, [result], name=f"{op}_{result}", **attrs))
        return result

    def model(self, dtype=onnx.TensorProto.FLOAT):
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in self.feeds.items()
        ]
        output = helper.make_tensor_value_info(self.nodes[-1].output[0], dtype, None)
        graph = helper.make_graph(self.nodes, "g", inputs, [output], self.constants)
        return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])


def save(name, model, feeds, expected=None):
    if expected is None:
        options = ort.SessionOptions()
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        options.add_session_config_entry("session.x64quantprecision", "1")
        expected = ort.InferenceSession(model.SerializeToString(), options).run(None, feeds)[0]
    save_case(FOLDER / name, model, feeds.values(), [expected])
    return expected


def residual_network():
    g = Graph(x=normal(2, 3, 10, 10))
    a = g("Relu", g("Conv", "x", normal(8, 3, 3, 3, scale=0.3), normal(8), pads=[1] * 4))
    b = g("Conv", a, normal(8, 1, 3, 3, scale=0.3), normal(8), pads=[1] * 4, group=8)
    c = g("MaxPool", g("Relu", g("Add", a, b)), kernel_shape=[2, 2], strides=[2, 2])
    d = g("Clip", g("Conv", c, normal(4, 8, 1, 1, scale=0.3)), 0, 6)
    e = g("AveragePool", g("Concat", c, d, axis=1), kernel_shape=[2, 2])
    f = g("Flatten", g("GlobalAveragePool", e))
    h = g("Relu", g("Gemm", f, normal(9, 12, scale=0.3), normal(9), transB=1))
    g("Add", g("MatMul", h, normal(9, 5, scale=0.3)), normal(5))
    return g


def gated_network():
    g = Graph(x=normal(2, 3, 6, 6))
    a = g("LeakyRelu", g("Conv", "x", normal(4, 3, 3, 3, scale=0.2), strides=[2, 1]), alpha=0.2)
    b = g("Mul", a, g("Sigmoid", a))
    g("Softmax", g("Where", rng.random((2, 4, 2, 4)) < 0.5, a, b), axis=1)
    return g


class Samples(q.CalibrationDataReader):
    def __init__(self, feeds):
        self.rest = iter([feeds])

    def get_next(self):
        return next(self.rest, None)


def by_onnxruntime(name, g):
    u8, i8 = q.QuantType.QUInt8, q.QuantType.QInt8
    qop = {
        "quant_format": q.QuantFormat.QOperator,
        "activation_type": u8,
        "extra_options": {"ForceQuantizeNoInputCheck": True},
    }
    ways = {
        "qdq": {},
        "qdq_channels": {"per_channel": True, "activation_type": u8},
        "qdq_u8_weights": {"activation_type": u8, "weight_type": u8},
        "qdq_symmetric": {"extra_options": {"ActivationSymmetric": True}},
        "qdq_16": {
            "activation_type": q.QuantType.QUInt16,
            "extra_options": {"UseQDQContribOps": True},
        },
        "qop_u8": {**qop, "weight_type": u8},
        "qop_channels": {**qop, "per_channel": True, "reduce_range": True},
        "qop_i8": {**qop, "activation_type": i8},
        "dynamic": None,
    }
    source, path = FOLDER / "float.tmp", FOLDER / "quantised.tmp"
    source.write_bytes(onnx.shape_inference.infer_shapes(g.model()).SerializeToString())
    for way, options in ways.items():
        if options is None:
            q.quantize_dynamic(source, path, weight_type=u8)
        else:
            q.quantize_static(source, path, Samples(g.feeds), **options)
        y = save(f"{name}_{way}", onnx.load(path), g.feeds)
        print(f"--step={name}_{way}={np.ptp(np.append(y, 0)) / (4095 if '16' in way else 255)}")
    source.unlink()
    path.unlink()


def integer_products():
    """Sums of extremes pass 2^24, where floats stop being exact."""
    x = integers(np.uint8, 3, 2000) | 0xE0
    w = integers(np.uint8, 2000, 5) | 0xE0
    i32 = onnx.TensorProto.INT32
    for name, feeds in {
        "matmul_integer": {"x": x},
        "matmul_integer_zero_given": {"x": x, "z": np.array(3, np.uint8)},
        "float_matmul_integer": {"x": x, "w": w},
    }.items():
        g = Graph(**feeds)
        zero = "z" if "z" in feeds else np.uint8(3)
        g("MatMulInteger", "x", "w" if "w" in feeds else w, zero, integers(np.uint8, 5) >> 4)
        save(name, g.model(i32), feeds)
    g = Graph(x=integers(np.uint8, 2, 4, 5, 6), z=np.array(100, np.uint8))
    g("ConvInteger", "x", integers(np.uint8, 6, 2, 3, 2), "z", np.uint8(9), group=2, pads=[1] * 4)
    save("conv_integer", g.model(i32), g.feeds)


def blocks():
    """The last block is short."""
    g = Graph(x=normal(3, 10, scale=4))
    scale, zero = rng.uniform(0.05, 0.1, (3, 3)).astype(np.float32), integers(np.int8, 3, 3)
    words = g("QuantizeLinear", "x", scale, zero, axis=-1, block_size=4)
    g("DequantizeLinear", words, scale * 2, zero // 2, axis=1, block_size=4)
    save("blocks", g.model(), g.feeds)


ROUNDINGS = {
    "ROUND": np.rint,
    "ceil": np.ceil,
    "FLOOR": np.floor,
    "DOWN": np.trunc,
    "UP": lambda x: np.where(x < 0, np.floor(x), np.ceil(x)),
    "HALF_UP": lambda x: np.trunc(x + np.copysign(0.5, x)),
    "HALF_DOWN": lambda x: np.where(x % 1 == 0.5, np.trunc(x), np.rint(x)),
}


def qonnx_roundings():
    x = np.arange(-60, 60, dtype=np.float32).reshape(2, 60) / 8
    for mode, rounding in ROUNDINGS.items():
        for zero in 0, 3:
            g = Graph(x=x)
            g("Quant", "x", 0.5, zero, 4, domain=QONNX, signed=1, narrow=1, rounding_mode=mode)
            y = (rounding(np.clip(x * 2 + zero, -7, 7)) - zero) / 2
            save(f"quant_{mode}_{zero}", g.model(), g.feeds, y)
        g = Graph(x=x)
        g("Trunc", "x", 0.125, 1, 8, 6, domain=QONNX, rounding_mode=mode)
        save(f"trunc_{mode}", g.model(), g.feeds, (rounding((x * 8 + 1) / 4) - 1) / 8)
        g = Graph(x=x)
        g("Trunc", "x", 0.125, 4, 8, 0.5, 4, domain=QONNX, rounding_mode=mode)
        y = (rounding(np.clip(x * 2 + 1, -8, 7)) - 1) / 2
        save(f"trunc_2_{mode}", g.model(), g.feeds, y)


def qonnx_network(bits):
    """Every input there is, so that a threshold that has moved by one shows."""
    x = (np.arange(1024)[:, None] >> np.arange(10) & 1).astype(np.float32) * 2 - 1
    g = Graph(x=x)

    def quant(name, value):
        if bits == 1:
            return g("BipolarQuant", name, 0.5, domain=QONNX), np.where(value >= 0, 0.5, -0.5)
        top = 2 ** (bits - 1) - 1
        node = g("Quant", name, 0.5, 0, bits, domain=QONNX, signed=1, narrow=1)
        return node, np.clip(np.rint(value * 2), -top, top) / 2

    name, y = quant("x", x.astype(np.float64))
    w = normal(10, 40)
    w_name, w = quant(w, w)
    gain, bias, mean = normal(40), normal(40, scale=0.3), normal(40, scale=0.3)
    ones = np.ones(40, np.float32)
    name = g("BatchNormalization", g("MatMul", name, w_name), gain, bias, mean, ones, epsilon=0.0)
    name, y = quant(name, (y @ w - mean) * gain + bias)
    w = normal(40, 3)
    w_name, w = quant(w, w)
    g("MatMul", name, w_name)
    save(f"qonnx_{bits}_bit", g.model(), g.feeds, (y @ w).astype(np.float32))


def signs(*shape):
    return np.where(rng.random(shape) < 0.5, -1, 1).astype(np.float32)


def sign_network(name, pads, means, pools_first=False):
    """Sums that just equal a whole mean have the sign 0, and so have some inputs."""
    g = Graph(x=np.rint(normal(8, 4, 6, 6)))

    def normalised_sign(x, channels):
        gain = signs(channels) * np.exp2(rng.integers(-2, 3, channels)).astype(np.float32)
        mean = rng.choice(means, channels).astype(np.float32)
        zeros, ones = np.zeros(channels, np.float32), np.ones(channels, np.float32)
        return g("Sign", g("BatchNormalization", x, gain, zeros, mean, ones, epsilon=0.0))

    y = g("Conv", g("Sign", "x"), g("Sign", normal(8, 4, 3, 3)), pads=[1] * 4)
    y = y if pools_first else normalised_sign(y, 8)
    y = g("MaxPool", y, kernel_shape=[2, 2], strides=[2, 2])
    y = normalised_sign(y, 8) if pools_first else y
    y = normalised_sign(g("Conv", y, signs(6, 4, 2, 2), pads=pads, group=2), 6)
    inputs = 6 * (2 + pads[0] + pads[2]) ** 2
    y = normalised_sign(g("MatMul", g("Flatten", y), signs(inputs, 20)), 20)
    g("MatMul", y, signs(20, 5))
    save(name, g.model(), g.feeds)


logging.disable(logging.WARNING)
ort.set_default_logger_severity(3)
FOLDER.mkdir()
by_onnxruntime("residual", residual_network())
by_onnxruntime("gated", gated_network())
integer_products()
blocks()
qonnx_roundings()
for width in 1, 2, 3:
    qonnx_network(width)
sign_network("sign_whole", [1] * 4, [-2, 0, 1])
sign_network("sign_mixed", [0] * 4, [-2, 0.5, 1.25])
sign_network("sign_never_0", [0] * 4, [-2.5, 0.5, 1.25])
sign_network("pooled_sign_mixed", [1] * 4, [2, 4.5, 5], pools_first=True)
sign_network("pooled_sign_never_0", [0] * 4, [2.5, 4.5], pools_first=True)
