"""scale.py BMCC: bmcc's CPU time and memory on long chains, on large weights, and in refusals."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

TARGETS = ("c", "simd", "onnx", "ir")


def cost(bmcc: str, model: Path, target: str, status: int) -> tuple[float, float]:
    """Seconds and megabytes. GNU time measures, as a child of Python would inherit its size."""
    command = [bmcc, str(model), "-t", target, "-o", f"{model}.{target}"]
    done = subprocess.run(
        ["/usr/bin/time", "-f", "%U %S %M", *command], capture_output=True, text=True, check=False
    )
    if done.returncode != status:
        sys.exit(done.stderr)
    user, system, kilobytes = map(float, done.stderr.splitlines()[-1].split())
    return user + system, kilobytes / 1000


def chain(path: Path, layers: int, width: int) -> Path:
    """Residual fc layers, of four nodes each."""
    rng = np.random.default_rng(0)
    nodes, weights = [], []
    for i in range(layers):
        for name, shape in ((f"w{i}", (width, width)), (f"b{i}", (width,))):
            weights.append(numpy_helper.from_array(rng.normal(size=shape).astype("f"), name))
        nodes += [
            helper.make_node("MatMul", [f"x{i}", f"w{i}"], [f"p{i}"]),
            helper.make_node("Add", [f"p{i}", f"b{i}"], [f"s{i}"]),
            helper.make_node("Tanh", [f"s{i}"], [f"t{i}"]),
            helper.make_node("Add", [f"t{i}", f"x{i}"], [f"x{i + 1}"]),
        ]
    first, last = (
        helper.make_tensor_value_info(f"x{i}", onnx.TensorProto.FLOAT, [1, width])
        for i in (0, layers)
    )
    graph = helper.make_graph(nodes, "chain", [first], [last], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]), path)
    return path


def main(bmcc: str, folder: Path) -> None:
    print(f"| Model | {' | '.join(f'`-t {target}`' for target in TARGETS)} |")
    print("|---" + "|--:" * len(TARGETS) + "|")
    for title, layers, width in (
        ("1,000 nodes", 250, 8),
        ("10,000 nodes", 2500, 8),
        ("10 MB of weights", 10, 500),
        ("100 MB of weights", 10, 1581),
    ):
        model = chain(folder / f"m{layers}_{width}.onnx", layers, width)
        costs = (cost(bmcc, model, target, 0) for target in TARGETS)
        print(f"| {title} | {' | '.join(f'{s:.2f} s, {mb:.0f} MB' for s, mb in costs)} |")

    writer = [sys.executable, str(Path(__file__).resolve().parent.parent / "hostile.py")]
    listing = subprocess.run(writer, cwd=folder, capture_output=True, text=True, check=True)
    print("\nRefusals:")
    for line in listing.stdout.splitlines():
        name = line.split()[0]
        seconds, megabytes = cost(bmcc, folder / name, "c", 1)
        print(f"{name:24} {seconds:5.2f} s {megabytes:5.0f} MB")


with tempfile.TemporaryDirectory() as scratch:
    main(sys.argv[1], Path(scratch))
