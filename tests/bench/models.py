"""The models that `make bench` times, each with an input and an independent expected output."""

import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import sweep
from onnx import numpy_helper
from settings import BMCC, SEED, SHARED, SOURCE, cached, run, wanted

Tensors = dict[str, np.ndarray]
GROUPS = ["shared", "examples", "torch", "sweep"]
QUANTISED_OPS = re.compile("Quant|QLinear|Integer")
onnxruntime.disable_telemetry_events()
onnxruntime.set_default_logger_severity(4)


@dataclass
class Model:
    path: Path
    inputs: Tensors
    expected: Tensors
    kind: str  # float, quantised or rewritten


@dataclass
class Row:
    name: str
    group: str
    load: Callable[[], Model]
    note: str = ""
    original: Callable[[], Model] | None = None  # the float form of a rewritten model


def input_ports(proto: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    constants = {tensor.name for tensor in proto.graph.initializer}
    return [port for port in proto.graph.input if port.name not in constants]


def stored(path: Path, stem: str, names: list[str]) -> Tensors:
    """Tensors in ONNX's test layout, or none."""
    files = [path.parent / "test_data_set_0" / f"{stem}_{i}.pb" for i in range(len(names))]
    if not files[0].exists():
        return {}
    return {n: numpy_helper.to_array(onnx.load_tensor(str(f))) for n, f in zip(names, files)}


def noise(port: onnx.ValueInfoProto) -> np.ndarray:
    shape = [max(1, dim.dim_value) for dim in port.type.tensor_type.shape.dim]
    return np.random.default_rng(0).random(shape, np.float32)


def load(path: Path, inputs: Tensors | None = None) -> Model:
    proto = onnx.load(path, load_external_data=False)
    ports = input_ports(proto)
    names = [port.name for port in proto.graph.output]
    inputs = inputs or stored(path, "input", [port.name for port in ports])
    inputs = inputs or {port.name: noise(port) for port in ports}
    expected = stored(path, "output", names)
    if not expected:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        expected = dict(zip(names, onnxruntime.InferenceSession(path, options).run(names, inputs)))
    kind = "float"
    if any(node.domain == "ai.bmcc" for node in proto.graph.node):
        kind = "rewritten"
    elif any(QUANTISED_OPS.search(node.op_type) for node in proto.graph.node):
        kind = "quantised"
    return Model(path, inputs, expected, kind)


def simplify(model: Model, path: Path) -> None:
    """Writes the model with fixed shapes, folded constants and folded batch norms."""
    proto = onnx.load(model.path)
    ports = input_ports(proto)
    del proto.graph.input[:], proto.graph.value_info[:]
    proto.graph.input.extend(ports)
    proto.ir_version = max(proto.ir_version, 4)
    for port in [*proto.graph.input, *proto.graph.output]:
        sizes = (model.inputs | model.expected)[port.name].shape
        for dim, size in zip(port.type.tensor_type.shape.dim, sizes):
            dim.dim_value = size
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(proto.SerializeToString(), options)
    proto = onnx.load(path)
    used = {""} | {node.domain for node in proto.graph.node}
    opsets = [opset for opset in proto.opset_import if opset.domain in used]
    del proto.opset_import[:]
    proto.opset_import.extend(opsets)
    onnx.save(onnx.shape_inference.infer_shapes(proto), path)


def quantise(model: Model, folder: Path) -> None:
    """As onnxruntime advises for x86: QDQ, unsigned activations, signed weights by channel."""
    from onnxruntime import quantization

    class Samples(quantization.CalibrationDataReader):
        def __init__(self) -> None:
            self.feeds = iter([model.inputs])

        def get_next(self) -> Tensors | None:
            return next(self.feeds, None)

    path = folder / "float.onnx"
    simplify(model, path)
    proto = onnx.load(path)
    if next(opset.version for opset in proto.opset_import if not opset.domain) < 13:
        onnx.save(onnx.version_converter.convert_version(proto, 13), path)
    logging.disable(logging.WARNING)
    unsigned = quantization.QuantType.QUInt8
    tool = partial(quantization.quantize_static, path, folder / "model.onnx")
    try:
        tool(Samples(), per_channel=True, activation_type=unsigned)
    except ValueError:  # it cannot do that with a bias of two axes
        tool(Samples(), per_channel=False, activation_type=unsigned)
    path.unlink()


def int8(original: Callable[[], Model]) -> Model:
    model = original()
    folder = cached(partial(quantise, model), "int8", onnxruntime.__version__, model.path)
    return load(folder / "model.onnx", model.inputs)


def shape_options(inputs: Tensors) -> list[str]:
    shapes = (f"{name}={'x'.join(map(str, x.shape))}" for name, x in inputs.items())
    return [word for shape in shapes for word in ("--input-shape", shape)]


def from_dsl(source: Path, like: Path | None = None) -> Model:
    """The network with its seeded first weights, and perhaps with another model's input shapes."""
    ports = input_ports(onnx.load(like)) if like else []
    options = shape_options({port.name: noise(port) for port in ports})

    def write(folder: Path) -> None:
        run(BMCC, source, *options, "-t", "onnx", "-o", folder / "model.onnx")

    return load(cached(write, source, *options) / "model.onnx")


def untuned(original: Path, *options: str) -> Model:
    """The first plan for its convs in BM form."""

    def write(folder: Path) -> None:
        words = ["--bm=conv", "--no-tune", *options, "-t", "onnx", "-o", folder / "model.onnx"]
        run(BMCC, original, *words)

    return load(cached(write, BMCC, original, options) / "model.onnx", load(original).inputs)


def pruning() -> Iterator[Row]:
    """How much of BM form's speed comes from dropping weights."""
    for name, group, path in [
        ("cnn2_mnist", "examples", SOURCE / "examples/models/cnn2_mnist.onnx"),
        ("resnet20", "shared", SHARED / "models/resnet20/model.onnx"),
    ]:
        for suffix, options in [("all", ["--keep", "1"]), ("kept", [])]:
            if path.exists():
                model = partial(untuned, path, *options)
                yield Row(f"{name}_bm_{suffix}", group, model, original=partial(load, path))


def from_layer(layer: sweep.Layer) -> Model:
    def write(folder: Path) -> None:
        onnx.save(sweep.model(layer), folder / "model.onnx")

    return load(cached(write, Path(sweep.__file__), layer) / "model.onnx")


def with_int8(row: Row) -> list[Row]:
    return [row, Row(f"{row.name}_q8", row.group, partial(int8, row.load), row.note)]


def trained(name: str, group: str, path: Path) -> list[Row]:
    row = Row(name, group, partial(load, path))
    return (
        [row] if re.search(b"QuantizeLinear|onnx.brevitas", path.read_bytes()) else with_int8(row)
    )


def float_form(path: Path) -> Callable[[], Model] | None:
    """Of a rewritten example: another example, a shared model, or the untrained network."""
    network = path.stem.partition("_")[0]
    source = SOURCE / f"examples/{network}.bmn"
    beside = path.with_stem(path.stem.partition("_bm")[0])
    for original in (beside, SHARED / "models" / network / "model.onnx"):
        if original != path and original.exists():
            return partial(load, original)
    return partial(from_dsl, source, path) if source.exists() else None


def examples() -> Iterator[Row]:
    folder = SOURCE / "examples"
    for path in sorted(folder.glob("models/*.onnx")):
        if b"ai.bmcc" not in path.read_bytes() or not re.search("_bm|_binary", path.stem):
            yield from trained(path.stem, "examples", path)
        elif original := float_form(path):
            yield Row(path.stem, "examples", partial(load, path), original=original)
    for path in sorted(folder.glob("*.bmn")):
        yield Row(path.name, "examples", partial(from_dsl, path))


def all_rows() -> Iterator[Row]:
    for path in sorted(SHARED.glob("models/*/model.onnx")):
        yield from trained(path.parent.name, "shared", path)
    yield from examples()
    yield from pruning()
    for path in sorted(SHARED.glob("cases/torch_*/model.onnx")):
        yield Row(path.parent.name, "torch", partial(load, path))
    for name, layer in sweep.layers(SEED):
        yield from with_int8(Row(name, "sweep", partial(from_layer, layer), str(layer)))


def rows() -> list[Row]:
    return [row for row in all_rows() if wanted(row.name)]
