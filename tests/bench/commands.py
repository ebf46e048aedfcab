"""Times bmcc's own commands as whole processes, on every core that this one may use."""

import gzip
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import models
import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper
from settings import BMCC, SHARED, SOURCE, Refused, children_seconds, run, wanted

Compiles = list[tuple[str, float, float]]  # a model, and seconds in bmcc and in the C compiler
CORES = len(os.sched_getaffinity(0))
MNIST = SHARED / "data/mnist"
FASHION = Path("/usr/share/datasets/fashion-mnist")
EXAMPLES = SOURCE / "examples/models"
CNN2 = EXAMPLES / "cnn2_mnist.onnx"
LENET5 = SHARED / "models/lenet5/model.onnx"
ZOO_MNIST = SHARED / "models/zoo_mnist/model.onnx"

# bmcc's model, the peer's, the samples, and their scale.
EVALUATIONS: dict[str, tuple[Path, Path, Path, float]] = {
    "eval_cnn2_mnist": (CNN2, CNN2, MNIST, 1 / 255),
    "eval_cnn2_mnist_bm": (EXAMPLES / "cnn2_mnist_bm.onnx", CNN2, MNIST, 1 / 255),
    "eval_fashion": (EXAMPLES / "fashion.onnx", EXAMPLES / "fashion.onnx", FASHION, 1 / 255),
    "eval_lenet5": (LENET5, LENET5, MNIST, 1 / 255),
    "eval_zoo_mnist": (ZOO_MNIST, ZOO_MNIST, MNIST, 1),
}


class Seconds(NamedTuple):
    wall: float
    cpu: float


def timed(work: Callable[[], object]) -> Seconds:
    def now() -> Seconds:
        return Seconds(time.perf_counter(), time.process_time() + children_seconds())

    start = now()
    work()
    return Seconds(*(b - a for a, b in zip(start, now())))


def fastest(rounds: list[Seconds]) -> Seconds:
    return Seconds(min(r.wall for r in rounds), min(r.cpu for r in rounds))


def cost(taken: Seconds) -> float:
    """On one core, processor time tells the same without counting other programs."""
    return taken.wall if CORES > 1 else taken.cpu


def read_split(folder: Path, split: str) -> tuple[np.ndarray, np.ndarray]:
    def read(name: str, header: int) -> np.ndarray:
        with gzip.open(folder / f"{split}-{name}-ubyte.gz") as file:
            return np.frombuffer(file.read(), np.uint8, offset=header)

    return read("images-idx3", 16).reshape(-1, 28, 28), read("labels-idx1", 8)


def with_open_batch(path: Path) -> bytes:
    """These files fix a batch of 1, in their ports and in the shapes that they reshape to."""
    proto = onnx.load(path)
    del proto.graph.value_info[:]
    for port in [*models.input_ports(proto), *proto.graph.output]:
        port.type.tensor_type.shape.dim[0].dim_param = "batch"
    shapes = {node.input[1] for node in proto.graph.node if node.op_type == "Reshape"}
    for tensor in proto.graph.initializer:
        if tensor.name in shapes and (shape := numpy_helper.to_array(tensor))[0] == 1:
            tensor.CopyFrom(numpy_helper.from_array(np.array([-1, *shape[1:]]), tensor.name))
    return proto.SerializeToString()


def classify(model: bytes, x: np.ndarray, batch: int, threads: int) -> np.ndarray:
    """The cores work on one batch together, or with threads = 1 on a batch each."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options)
    name = session.get_inputs()[0].name

    def scores(start: int) -> np.ndarray:
        return session.run(None, {name: x[start : start + batch]})[0]

    with ThreadPoolExecutor(CORES // threads) as pool:
        return np.concatenate(list(pool.map(scores, range(0, len(x), batch)))).argmax(1)


def evaluation(name: str) -> str:
    ours, theirs, data, scale = EVALUATIONS[name]
    model = with_open_batch(theirs)
    accuracies = []

    def samples() -> tuple[np.ndarray, np.ndarray]:
        images, labels = read_split(data, "t10k")
        return images[:, None] * np.float32(scale), labels

    def peer() -> None:
        x, labels = samples()
        accuracies.append(100 * float((classify(model, x, *best) == labels).mean()))

    def bmcc() -> None:
        scaling = ["--scale", scale] if scale == 1 else []
        accuracies.append(float(run(BMCC, "eval", ours, "--data", data, *scaling).split()[-1][:-1]))

    trial = partial(classify, model, samples()[0][:2048])
    best = min(product([4, 16, 64, 256], {1, CORES}), key=lambda c: cost(timed(partial(trial, *c))))
    rounds = [(timed(bmcc), timed(peer)) for _ in range(5)]
    if max(accuracies) - min(accuracies) > (0.025 if ours == theirs else 1):
        raise Refused(f"{name}: the accuracies differ: {accuracies}")
    a, b = (fastest(list(side)) for side in zip(*rounds))
    cells = " | ".join(f"{x:.3f} | {y:.3f} | {y / x:.2f}" for x, y in zip(a, b))
    return f"| {name.removeprefix('eval_')} | {best[0]} | {cells} |"


def evaluations() -> Iterator[str]:
    names = [
        n for n, row in EVALUATIONS.items() if wanted(n) and row[0].exists() and row[2].exists()
    ]
    if names:
        sides = "bmcc, s | onnxruntime, s | Ratio | bmcc, CPU s | onnxruntime, CPU s | Ratio"
        cores = f"{CORES} cores" if CORES > 1 else "one core"
        yield f"| `eval`, {cores} | Peer's batch | {sides} |\n|---|{'--:|' * 7}"
        yield from map(evaluation, names)


def timings(compiles: Compiles) -> Iterator[str]:
    yield "| Job | Seconds | CPU seconds |\n|---|--:|--:|"
    for title, column in (("Compiling, bmcc", 1), ("Compiling its C", 2)) if compiles else ():
        seconds = sorted((float(entry[column]), entry[0]) for entry in compiles)
        yield f"| {title}: the median | | {statistics.median(s for s, _ in seconds):.2f} |"
        yield f"| {title}: the longest, {seconds[-1][1]} | | {seconds[-1][0]:.2f} |"
    with tempfile.TemporaryDirectory() as scratch:
        image = Path(scratch, "image.npy")
        np.save(image, np.zeros((1, 1, 28, 28), np.float32))
        train = [SOURCE / "examples/cnn2.bmn", "--epochs", 1, "-o", Path(scratch, "out.onnx")]
        jobs: dict[str, tuple[str, list[object]]] = {
            "run": ("CNN2 on one image", [CNN2, image]),
            "verify": ("CNN2 on 1,000 images", [CNN2, "-t", "simd", "--data", FASHION]),
            "train": ("CNN2 for an epoch of Fashion-MNIST", [*train, "--data", FASHION]),
        }
        for command, (title, arguments) in jobs.items():
            if wanted(f"command_{command}") and FASHION.exists():
                taken = timed(partial(run, BMCC, command, *arguments))
                yield f"| `{command}`: {title} | {taken.wall:.2f} | {taken.cpu:.2f} |"
