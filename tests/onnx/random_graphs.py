"""Writes seeded random graphs in ONNX's test layout, to tempt the passes and the memory planner.

Tensors are shared, outputs are also intermediate, and scales may be negative. Expected values come
from onnxruntime with its own rewrites off. Recurrent layers stay where it follows the specification.

With --integer, graphs are small enough to simulate, and have only operators with an integer form.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from case_files import save_case
from onnx import helper, numpy_helper


class Graph:
    """A growing model. Each step adds a few nodes on x, or returns None if x does not suit it."""

    def __init__(self, seed: int, integer: bool) -> None:
        self.integer = integer
        self.rng = np.random.default_rng(seed)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.shapes: dict[str, list[int]] = {}
        self.extra_outputs: list[str] = []

    def pick(self, *choices: Any) -> Any:
        return choices[self.rng.integers(len(choices))]

    def constant(self, values: Any, dtype: Any = np.float32) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.array(values, dtype), name))
        return name

    def ints(self, *values: int) -> str:
        return self.constant(values, np.int64)

    def weights(self, *shape: int, scale: float = 1) -> str:
        return self.constant(
            self.rng.uniform(0.3, 1, shape) * self.rng.choice([-scale, scale], shape)
        )

    def add(self, op: str, inputs: list[str], shape: Any, **attrs: Any) -> str:
        name = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], **attrs))
        self.shapes[name] = [int(size) for size in shape]
        return name

    def window(self, size: list[int]) -> tuple[dict[str, Any], list[int]]:
        kernel = [min(self.pick(1, 2, 3, 3), n) for n in size]
        strides = self.pick([1] * len(size), kernel, [self.pick(1, 2) for _ in size])
        pads = self.pick([0] * 2 * len(size), [self.pick(0, k // 2, k // 2) for k in kernel * 2])
        result = [
            (n + pads[i] + pads[len(size) + i] - kernel[i]) // strides[i] + 1
            for i, n in enumerate(size)
        ]
        return {"kernel_shape": kernel, "strides": strides, "pads": pads}, result

    def conv(self, x: str, s: list[int]) -> str | None:
        if len(s) < 3:
            return None
        attrs, size = self.window(s[2:])
        if min(s[2:]) > 4 and self.pick(True, False, False):
            attrs["dilations"] = [2] * len(size)
            attrs["strides"] = [1] * len(size)
            size = [
                n + sum(attrs["pads"][i :: len(size)]) - 2 * (attrs["kernel_shape"][i] - 1)
                for i, n in enumerate(s[2:])
            ]
        group = self.pick(1, 1, 1, s[1], 2 - s[1] % 2)
        many = 4 if self.integer else 16
        filters = group * self.pick(1, 2) if group > 1 else self.pick(1, 2, 3, many, s[1], s[1])
        shape = [filters, s[1] // group, *attrs["kernel_shape"]]
        inputs = [x, self.weights(*shape, scale=np.prod(shape[1:]) ** -0.5), self.weights(filters)]
        return self.add(
            "Conv", inputs[: self.pick(2, 3)], [s[0], filters, *size], group=group, **attrs
        )

    def transposed_conv(self, x: str, s: list[int]) -> str | None:
        if len(s) not in (3, 4):
            return None
        kernel, stride, filters = self.pick(2, 3), self.pick(1, 2, 2), self.pick(1, 2, 4)
        pad, axes = self.pick(0, kernel - 2), len(s) - 2
        group = self.pick(1, 1, s[1])
        weights = self.weights(s[1], filters, *[kernel] * axes, scale=(s[1] / group) ** -0.5)
        filters *= group
        size = [(n - 1) * stride + kernel - 2 * pad for n in s[2:]]
        return self.add(
            "ConvTranspose",
            [x, weights, self.weights(filters)][: self.pick(2, 3)],
            [s[0], filters, *size],
            strides=[stride] * axes,
            pads=[pad] * 2 * axes,
            group=group,
        )

    def enlarge(self, x: str, s: list[int]) -> str | None:
        if len(s) != 4:
            return None
        if s[1] % 4 == 0 and self.pick(True, False):
            shape = [s[0], s[1] // 4, 2 * s[2], 2 * s[3]]
            return self.add("DepthToSpace", [x], shape, blocksize=2, mode=self.pick("DCR", "CRD"))
        factors = [1, 1, self.pick(1, 2, 2, 3), 2]
        mode, corners = self.pick(
            ("nearest", "asymmetric"), ("linear", "half_pixel"), ("linear", "align_corners")
        )
        return self.add(
            "Resize",
            [x, "", self.constant(factors)],
            np.multiply(s, factors),
            mode=mode,
            coordinate_transformation_mode=corners,
        )

    def gate(self, x: str, s: list[int]) -> str | None:
        """Squeeze and excite."""
        if len(s) < 3:
            return None
        ones = [1] * (len(s) - 2)
        shape = s[:2] + ones
        y = self.add(self.pick("GlobalAveragePool", "GlobalMaxPool"), [x], shape)
        y = self.add("Conv", [y, self.weights(s[1], s[1], *ones, scale=s[1] ** -0.5)], shape)
        y = self.add(self.pick("Sigmoid", "HardSigmoid"), [y], shape)
        return self.add("Mul", self.pick([x, y], [y, x]), s)

    def curve(self, x: str, s: list[int]) -> str:
        op = self.pick("Sigmoid", "Gelu", "HardSwish", "Elu", "Softplus", "Mish", "Abs", "SiLU")
        if op == "SiLU":
            return self.add("Mul", [x, self.add("Sigmoid", [x], s)], s)
        return self.add(op, [x], s)

    def pool(self, x: str, s: list[int]) -> str | None:
        if len(s) < 3:
            return None
        attrs, size = self.window(s[2:])
        op = self.pick("MaxPool", "MaxPool", "AveragePool")
        if op == "AveragePool":
            attrs["count_include_pad"] = self.pick(0, 1)
        return self.add(op, [x], s[:2] + size, **attrs)

    def fc(self, x: str, s: list[int]) -> str:
        if len(s) > 1 and self.pick(True, False):
            s = [s[0], int(np.prod(s[1:]))]
            x = self.add("Flatten", [x], s)
        width = self.pick(1, 4, 9)
        return self.add(
            "MatMul", [x, self.weights(s[-1], width, scale=s[-1] ** -0.5)], [*s[:-1], width]
        )

    def affine(self, x: str, s: list[int]) -> str:
        axis = self.pick(1, 1, len(s) - 1, None)
        shape = [
            n if i == axis or (axis is None and self.pick(0, 1)) else 1 for i, n in enumerate(s)
        ]
        c = self.weights(*self.pick(shape, shape, shape[1:], []))
        op = self.pick("Add", "Sub", "Mul", "Mul", "Div", "Min", "Max", "PRelu")
        return self.add(op, [x, c] if op in ("Div", "PRelu") else self.pick([x, c], [c, x]), s)

    def batch_norm(self, x: str, s: list[int]) -> str | None:
        if len(s) < 2:
            return None
        statistics = [self.weights(s[1]) for _ in range(3)]
        variance = self.constant(self.rng.uniform(0.5, 2, s[1]))
        return self.add("BatchNormalization", [x, *statistics, variance], s)

    def activation(self, x: str, s: list[int]) -> str:
        op = self.pick("Relu", "Relu", "Relu", "Tanh", "Neg", "LeakyRelu", "Clip", "Dropout")
        bounds = [self.constant(self.pick(-1, 0, 0.3)), self.constant(self.pick(0.5, 6))]
        return self.add(op, [x, *bounds] if op == "Clip" else [x], s)

    def join(self, x: str, s: list[int]) -> str:
        def broadcasts(t: list[int]) -> bool:
            return len(t) <= len(s) and all(a in (1, b) for a, b in zip(t[::-1], s[::-1]))

        other = self.pick(*(name for name, t in self.shapes.items() if broadcasts(t)))
        op = self.pick("Add", "Add", "Sub", "Mul", "Max", "Min")
        return self.add(op, self.pick([x, other], [other, x]), s)

    def concat(self, x: str, s: list[int]) -> str:
        axis = self.pick(*range(len(s)))
        fits = [
            name
            for name, t in self.shapes.items()
            if len(t) == len(s) and t[:axis] + t[axis + 1 :] == s[:axis] + s[axis + 1 :]
        ]
        parts = [self.pick(*fits), x, self.pick(*fits)][self.pick(0, 1) : self.pick(2, 3, 3)]
        length = sum(self.shapes[part][axis] for part in parts)
        return self.add("Concat", parts, [*s[:axis], length, *s[axis + 1 :]], axis=axis)

    def transpose(self, x: str, s: list[int]) -> str:
        perm = [int(i) for i in self.rng.permutation(len(s))]
        return self.add("Transpose", [x], [s[i] for i in perm], perm=perm)

    def reshape(self, x: str, s: list[int]) -> str:
        i = self.pick(*range(len(s)))
        factor = self.pick(*(k for k in range(1, s[i] + 1) if s[i] % k == 0))
        split = [*s[:i], factor, s[i] // factor, *s[i + 1 :]]
        merged = [*s[:i], np.prod(s[i : i + 2]), *s[i + 2 :]]
        shape = self.pick(split if len(s) < 5 else s[::-1], merged, self.rng.permutation(s))
        return self.add("Reshape", [x, self.ints(*shape)], shape)

    def pad(self, x: str, s: list[int]) -> str:
        first = self.pick(0, 2, 2)
        pads = [self.pick(0, 1) if i >= first else 0 for i in list(range(len(s))) * 2]
        shape = [n + pads[i] + pads[len(s) + i] for i, n in enumerate(s)]
        value = self.constant(self.pick(0, 0, 0, -2, 0.5))
        mode = self.pick("constant", "constant", "constant", "edge", "reflect")
        mode = "edge" if mode == "reflect" and min(s[first:], default=1) == 1 else mode
        return self.add("Pad", [x, self.ints(*pads), value], shape, mode=mode)

    def take(self, x: str, s: list[int]) -> str:
        axis = self.pick(*range(len(s)))
        start, step = self.pick(0, 0, s[axis] // 2), self.pick(1, 1, 2, -1)
        end = -99999 if step < 0 else self.pick(99999, start + (s[axis] + 1) // 2)
        index = np.arange(s[axis])[start:end:step]
        shape = [*s[:axis], len(index), *s[axis + 1 :]]
        if self.pick(True, False, False):
            return self.add("Gather", [x, self.ints(*index)], shape, axis=axis)
        return self.add("Slice", [x, *map(self.ints, (start, end, axis, step))], shape)

    def along_axis(self, x: str, s: list[int]) -> str:
        axis = self.pick(*range(len(s)))
        ops = ["Softmax", "LogSoftmax", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceSum"]
        op = self.pick(*ops, *([] if self.integer else ["CumSum"]))
        if op.endswith("Softmax"):
            return self.add(op, [x], s, axis=axis)
        if op == "CumSum":
            return self.add(op, [x, self.constant(axis, np.int64)], s, reverse=self.pick(0, 1))
        axes = sorted({axis, self.pick(*range(len(s)))})
        return self.add(op, [x, self.ints(*axes)], [1 if i in axes else n for i, n in enumerate(s)])

    def recurrent(self, x: str, s: list[int]) -> str | None:
        if len(s) != 3 or s[0] > 12 or self.integer:
            return None
        op, gates, functions = self.pick(("RNN", 1, 1), ("GRU", 3, 2), ("LSTM", 4, 3))
        direction, ways = self.pick(("forward", 1), ("reverse", 1), ("bidirectional", 2))
        hidden = self.pick(1, 3, 17)
        attrs = {"direction": direction, "hidden_size": hidden}
        for name, value, applies in (
            ("clip", 0.6, True),
            ("linear_before_reset", 1, op == "GRU"),
            ("input_forget", 1, op == "LSTM"),
            ("activations", ["Softsign", "Sigmoid", "Relu"][:functions] * ways, op != "RNN"),
        ):
            if applies and self.pick(True, False):
                attrs[name] = value
        optional = [
            self.weights(ways, 2 * gates * hidden),
            self.constant(self.rng.integers(1, s[0] + 1, s[1]), np.int32),
            self.weights(ways, s[1], hidden),
            self.weights(ways, s[1], hidden),
            self.weights(ways, 3 * hidden),
        ][: 5 if op == "LSTM" else 3]
        matrices = [self.weights(ways, gates * hidden, n, scale=n**-0.5) for n in (s[2], hidden)]
        inputs = [x, *matrices, *(self.pick(name, "") for name in optional)]
        y = self.add(op, inputs, [s[0], ways, s[1], hidden], **attrs)
        states = [f"{y}_h", f"{y}_c"][: 2 if op == "LSTM" else 1]
        self.nodes[-1].output.extend(states)
        self.extra_outputs += states
        return y

    def grow(self, steps: int) -> list[str]:
        """Returns the outputs."""
        layers = (self.conv, self.conv, self.conv, self.pool, self.pool, self.fc, self.recurrent)
        endings = (self.affine, self.affine, self.batch_norm, self.activation, self.join) * 2
        moves = (self.concat, self.transpose, self.transpose, self.reshape, self.pad, self.take)
        others = (self.along_axis, self.transposed_conv, self.enlarge, self.gate, self.curve)
        x, *more = self.shapes
        for other in more:
            x = self.add(self.pick("Add", "Sub", "Mul", "Max"), [x, other], self.shapes[x])
        outputs = []
        for _ in range(steps):
            if self.rng.random() < 0.12:
                outputs.append(x)
                x = self.pick(x, *self.shapes)
            y = self.pick(*layers, *endings, *moves, *others)(x, self.shapes[x])
            if y and np.prod(self.shapes[y]) < (250 if self.integer else 20000):
                x = y
            elif y:
                del self.shapes[y]
        return list(dict.fromkeys([x, *outputs, *self.extra_outputs]))


def write(folder: Path, seed: int, integer: bool) -> None:
    g = Graph(seed, integer)
    if integer:
        shape = [g.pick(1, 1, 1, 2), g.pick(1, 3, 4)]
    else:
        shape = [g.pick(1, 1, 2, 4), g.pick(1, 3, 4, 16)]
    shape += [g.pick(1, 4, 5, 6 if integer else 9) for _ in range(g.pick(1, 2, 2))]
    inputs = {
        name: g.rng.uniform(-1, 1, shape).astype(np.float32) for name in g.pick("x", "x", "x", "xy")
    }
    g.shapes = dict.fromkeys(inputs, shape)
    outputs = g.grow(g.pick(4, 8, 16))
    graph = helper.make_graph(
        g.nodes,
        "case",
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape) for name in inputs],
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs],
        g.constants,
    )
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    results = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)
    save_case(folder / f"graph_{seed}", model, inputs.values(), results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("count", type=int)
    parser.add_argument("first_seed", type=int, nargs="?", default=0)
    parser.add_argument("--integer", action="store_true")
    arguments = parser.parse_args()
    for case in range(arguments.count):
        write(arguments.folder, arguments.first_seed + case, arguments.integer)


if __name__ == "__main__":
    main()
