"""Writes models that are past a limit, each beside the words that must refuse it."""

from pathlib import Path

import numpy as np
from onnx import AttributeProto, TensorProto, helper, numpy_helper

node = helper.make_node


def port(name, shape=None, kind=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, kind, shape)


def constant(name, values):
    return numpy_helper.from_array(np.array(values, np.int64), name)


def model(nodes, shape=(2,), constants=(), **more):
    graph = helper.make_graph(nodes, "g", [port("x", shape)], [port("y")], constants)
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("d", 1)]
    return helper.make_model(graph, opset_imports=opsets, **more).SerializeToString()


def weight(dims):
    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=dims, raw_data=bytes(8))
    return model([node("Add", ["x", "w"], ["y"])], constants=[tensor])


def field(number, payload):
    length, prefix = len(payload), [number << 3 | 2]
    while length > 127:
        prefix.append(length & 127 | 128)
        length >>= 7
    return bytes([*prefix, length]) + payload


def nested_ifs(depth):
    """By hand, since protobuf's own library would overflow its stack."""
    ending = field(12, port("y").SerializeToString())
    leaf = field(1, node("Relu", ["x"], ["y"]).SerializeToString()) + ending
    graph = leaf
    for _ in range(depth):
        call = node("If", ["c"], ["y"]).SerializeToString()
        for name, branch in (("then_branch", graph), ("else_branch", leaf)):
            attribute = AttributeProto(name=name, type=AttributeProto.GRAPH).SerializeToString()
            call += field(5, attribute + field(6, branch))
        graph = field(1, call) + ending
    graph += field(11, port("x", [2]).SerializeToString())
    graph += field(5, numpy_helper.from_array(np.array(True), "c").SerializeToString())
    return b"\x08\x08" + field(7, graph) + field(8, helper.make_opsetid("", 18).SerializeToString())


def gigabytes(count, size):
    nodes = [node("ConstantOfShape", ["s"], ["a0"])]
    nodes += [node("Exp", [f"a{i}"], [f"a{i + 1}"]) for i in range(count)]
    nodes += [node("ReduceSum", [f"a{count}"], ["b"]), node("Add", ["x", "b"], ["y"])]
    return model(nodes, constants=[constant("s", size)])


def doubling(depth, first):
    def call(i, source, result):
        return node(f"f{i}", [source], [result], domain="d")

    bodies = [[first]] + [[call(i, "p", "a"), call(i, "a", "q")] for i in range(depth)]
    functions = [helper.make_function("d", f"f{i}", "p", "q", b, []) for i, b in enumerate(bodies)]
    return model([call(depth, "x", "y")], functions=functions)


def with_operand(operator, values):
    return model([node(operator, ["x", "s"], ["y"])], constants=[constant("s", values)])


def laborious(operator, inputs, sides, **attributes):
    """The constants a and w are squares, of few bytes beside the work that folding would take."""
    nodes = [node("ConstantOfShape", [f"{name}_size"], [name]) for name in "aw"]
    nodes += [node(operator, inputs, "b", **attributes), node("ReduceSum", "b", "c")]
    sizes = [constant(f"{name}_size", [1, 1, n, n]) for name, n in zip("aw", sides, strict=True)]
    return model([*nodes, node("Add", "xc", "y")], constants=sizes)


relu = [node("Relu", ["x"], ["y"])]
head = "input x: f32[1,2]\n"
cases = {
    "cycle.onnx": (model([node("Add", "xy", "a"), node("Relu", "a", "y")]), "has a cycle"),
    "huge_input.onnx": (model(relu, [1 << 32, 1 << 32]), "limit"),
    "many_axes.onnx": (model(relu, [1] * 1000), "limit"),
    "overflowing_weight.onnx": (weight([1 << 62, 4, 2]), "limit"),
    "negative_weight.onnx": (weight([-1, -2]), "negative"),
    "short_weight.onnx": (weight([1 << 26]), "holds 8 bytes"),
    "expand.onnx": (with_operand("Expand", [1 << 62, 1 << 62, 2]), "limit"),
    "tile.onnx": (with_operand("Tile", [(1 << 63) - 1]), "must be from 0 to 134217728"),
    "pad.onnx": (with_operand("Pad", [(1 << 63) - 1] * 2), "to 134217728"),
    "one_constant.onnx": (gigabytes(0, [1 << 20, 1 << 20]), "limit"),
    "many_constants.onnx": (gigabytes(100, [1 << 13, 1 << 12]), "limit"),
    "pool.onnx": (laborious("MaxPool", "a", (2048, 1), kernel_shape=[1024] * 2), "operations"),
    "conv.onnx": (laborious("Conv", "aw", (2048, 1024)), "operations"),
    "transposed.onnx": (laborious("ConvTranspose", "aw", (1024, 1024)), "operations"),
    "product.onnx": (laborious("MatMul", "aw", (2048, 2048)), "operations"),
    "recursion.onnx": (doubling(1, node("f1", "p", "q", domain="d")), "calls itself"),
    "doubling.onnx": (doubling(30, node("Relu", "p", "q")), "limit"),
    "nesting.onnx": (nested_ifs(5000), "nest more than 32 deep"),
    "recursion.bmn": (head + "block f(x) = x - f\noutput x - f", "calls nest past the limit of 64"),
    "brackets.bmn": (head + "output " + "(" * 200_000 + "x" + ")" * 200_000, "limit of 1000"),
    "negations.bmn": (head + "output " + "-" * 200_000 + "x", "limit of 1000"),
    "repeats.bmn": (head + "output x - (((relu) * 9999) * 9999) * 9999", "limit"),
    "weights.bmn": (head + "output x - (fc(8000)) * 100", "limit"),
    "huge_input.bmn": ("input x: f32[4294967296, 4294967296]; output x", "limit"),
    "negative.bmn": ("input x: f32[2, -3]; output x", "-3"),
}
for name, (contents, words) in cases.items():
    Path(name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    print(name, words)
