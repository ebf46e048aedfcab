"""Writes seeded random convolutions, pools and Einsums in ONNX's test layout.

Expected values come from onnxruntime, or NumPy for Einsum. Attributes stay where onnxruntime follows
the specification: SAME padding is never negative, and never dilated.

usage: random_layers.py FOLDER COUNT
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from case_files import save_case
from onnx import helper, numpy_helper

rng = np.random.default_rng(0)

# The operator, its attributes, the shapes of its inputs, and its number of outputs.
Case = tuple[str, dict[str, Any], list[list[int]], int]


def pick(*choices: Any) -> Any:
    return choices[rng.integers(len(choices))]


def window() -> tuple[dict[str, Any], list[int]]:
    """Attributes, and spatial sizes that fit them."""
    kernel = [pick(1, 2, 3, 3, 4) for _ in range(pick(1, 2, 2, 3))]
    attrs: dict[str, Any] = {"kernel_shape": kernel}
    if pick(True, False, False):
        attrs["auto_pad"] = pick("SAME_UPPER", "SAME_LOWER", "VALID")
        attrs["strides"] = [pick(1, min(2, k), k) for k in kernel]
    else:
        attrs["strides"] = [pick(1, 1, 2, 3) for _ in kernel]
        attrs["dilations"] = [pick(1, 1, 2) for _ in kernel]
        attrs["pads"] = [pick(0, k // 2, k - 1) for k in kernel * 2]
    return attrs, [2 * k + pick(0, 1, 2, 5) for k in kernel]


def conv() -> Case:
    attrs, size = window()
    group = attrs["group"] = pick(1, 1, 2, 9)
    channels, filters = (pick(1, 1, 3, 16) if group < 9 else 1 for _ in range(2))
    x = [pick(1, 2), channels * group, *size]
    op = pick("Conv", "ConvTranspose")
    if op == "Conv":
        weight = [filters * group, channels]
    else:
        weight = [channels * group, filters]
        if "pads" in attrs:
            attrs["output_padding"] = [pick(0, s - 1) for s in attrs["strides"]]
    return op, attrs, [x, weight + attrs["kernel_shape"], [filters * group]][: pick(2, 3)], 1


def pool() -> Case:
    attrs, size = window()
    op = pick("MaxPool", "AveragePool", "LpPool")
    if "pads" in attrs:
        attrs["ceil_mode"] = pick(0, 1)
    own = {"MaxPool": "storage_order", "AveragePool": "count_include_pad", "LpPool": "p"}[op]
    attrs[own] = pick(1, 2, 3) if op == "LpPool" else pick(0, 1)
    if attrs.get("count_include_pad") and attrs.get("ceil_mode"):
        del attrs["dilations"]  # bmcc refuses the three together
    return op, attrs, [[pick(1, 2), pick(1, 3, 17), *size]], pick(1, 2) if op == "MaxPool" else 1


def einsum() -> Case:
    sizes = {letter: pick(1, 2, 3, 5) for letter in "abcdE"}
    terms = [
        "".join(pick(*sizes) for _ in range(pick(0, 1, 2, 3, 4))) for _ in range(pick(1, 2, 3))
    ]
    dots = pick("", "...")
    shapes = [
        [pick(1, 3), pick(1, 2)][pick(0, 1) if dots else 2 :] + [sizes[c] for c in t] for t in terms
    ]
    equation = ", ".join(dots + term for term in terms)
    if pick(True, True, False):
        letters = sorted(set("".join(terms)))
        equation += "->" + "".join(c for c in rng.permutation(letters) if pick(0, 1)) + dots
    return "Einsum", {"equation": equation}, shapes, 1


def write(folder: Path, number: int) -> None:
    op, attrs, shapes, outputs = pick(conv, conv, pool, einsum)()
    values = {f"x{i}": rng.uniform(-1, 1, s).astype(np.float32) for i, s in enumerate(shapes)}
    fed = dict(list(values.items())[: pick(1, len(values))])
    names = [f"y{i}" for i in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(op, list(values), names, **attrs)],
        "case",
        [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, v.shape) for n, v in fed.items()],
        [helper.make_empty_tensor_value_info(name) for name in names],
        [numpy_helper.from_array(v, n) for n, v in values.items() if n not in fed],
    )
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 22)])
    if op == "Einsum":
        results = [np.asarray(np.einsum(attrs["equation"], *values.values()))]
    else:
        results = onnxruntime.InferenceSession(model.SerializeToString()).run(None, fed)
    save_case(folder / f"{op}_{number}", model, fed.values(), results)


if __name__ == "__main__":
    for case in range(int(sys.argv[2])):
        write(Path(sys.argv[1]), case)
