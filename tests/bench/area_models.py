"""The networks of `make bench-area`, each as BM, as int8, and as int8 that is pruned."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from area_pruning import cost_of, cut
from area_reference import read_mnist
from settings import BMCC, CACHE, SHARED, SOURCE, cached, run, setting

TUNED = CACHE / "tuned"  # training is slow, so a file that is here already is used as it is
CHOSEN = "bmcc.chosen_on"
CIFAR = ("--data", setting("CIFAR", "cifar"), "--mean", ".485,.456,.406", "--std", ".229,.224,.225")

# Pruning goes down these multiples of BM's cost, until two in a row are less accurate than BM.
STEPS = (8, 4, 2.8, 2, 1.5, 1.2, 1, 0.8, 0.65, 0.5, 0.4, 0.3)
DENSEST = 0.76  # training lets the zeros of a denser layer grow back


class Network(NamedTuple):
    model: Path
    budgets: tuple[int, ...]
    epochs: int  # after each cut
    block: int = 1  # MNIST is averaged over squares of this side; 0 for CIFAR-10
    scaling: tuple[object, ...] = ()
    tuning: tuple[object, ...] = ("--max-drop", 1)  # options for the rewrite
    layers: str = "all"  # that are rewritten or pruned
    bm: Path | None = None  # if it comes in BM form too


RESNET20 = SHARED / "models/resnet20/model.onnx"
LAYER = "/layer3/layer3.0/conv2/Conv"  # of the five with 64 channels in and out, the median in BM weights
NETWORKS = {
    "zoo_mnist": Network(
        SHARED / "models/zoo_mnist/model.onnx", (65536, 16384, 4096), 3, scaling=("--scale", 1), tuning=("--max-drop", 1, "--epochs", 12)
    ),
    "cnn2_mnist": Network(SOURCE / "examples/models/cnn2_mnist.onnx", (65536, 16384), 2),
    "resnet20": Network(RESNET20, (65536,), 1, block=0, bm=SOURCE / "examples/models/resnet20_cifar10_bm.onnx"),
    "resnet20_one": Network(
        RESNET20, (), 1, block=0, tuning=("--branches", 18, "--keep", 0.19, "--epochs", 1), layers=LAYER
    ),
    "small": Network(SOURCE / "tests/bench/area_small.bmn", (), 30, block=4),
}


def made(name: str, *command: object) -> Path:
    """The ONNX file that a command of bmcc's writes. What it prints is kept beside it."""
    path = TUNED / f"{name}.onnx"
    if not path.exists():
        TUNED.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".txt").write_text(run(BMCC, *command, "-o", path))
    return path


def mnist_files(name: str) -> tuple[Path, Path]:
    """The test split's odd images stay its test split. The even ones, in the second file, make choices."""
    side = NETWORKS[name].block

    def shrunk(split: str) -> tuple[np.ndarray, np.ndarray]:
        images, labels = read_mnist(SHARED / "data/mnist", split)
        means = images.reshape(-1, 28 // side, side, 28 // side, side, 1).mean(axis=(2, 4))
        return means.round().astype(np.uint8), labels

    def write(folder: Path) -> None:
        (x_train, y_train), (x, y) = shrunk("train"), shrunk("t10k")
        np.savez(folder / "data.npz", x_train=x_train, y_train=y_train, x_test=x[1::2], y_test=y[1::2])
        np.savez(folder / "val.npz", x=x[::2], y=y[::2])

    folder = cached(write, "mnist", side)
    return folder / "data.npz", folder / "val.npz"


def samples(name: str) -> tuple[object, ...]:
    network = NETWORKS[name]
    return ("--data", mnist_files(name)[0], *network.scaling) if network.block else CIFAR


def lessons(name: str) -> tuple[object, ...]:
    """The options that tuning a rewrite and tuning a pruned model share."""
    extra = ("--val", mnist_files(name)[1]) if NETWORKS[name].block else ("--augment", "shift=2,flip")
    return (*samples(name), *extra)


def accuracy(name: str, model: Path, to_choose: bool = False) -> float:
    """In percent, on samples that made no choice, unless it is wanted `to_choose`."""
    options = ("--data", mnist_files(name)[1], *NETWORKS[name].scaling) if to_choose else samples(name)

    def score(folder: Path) -> None:
        proto = onnx.load(model)
        notes = {note.key: note.value for note in proto.metadata_props}
        if not NETWORKS[name].block:  # every form leaves out the samples that BM was chosen on
            bm = onnx.load(as_bm(name))
            notes |= {note.key: note.value for note in bm.metadata_props if note.key == CHOSEN}
        onnx.helper.set_model_props(proto, notes)
        onnx.save(proto, folder / "model.onnx")
        (folder / "report.json").write_text(run(BMCC, "report", folder / "model.onnx", *options, "--json"))

    report = json.loads((cached(score, "score", to_choose, model) / "report.json").read_text())
    return float(report["score"]["value"])


def as_float(name: str) -> Path:
    model = NETWORKS[name].model
    return model if model.suffix == ".onnx" else made(name, "train", model, *lessons(name), "--epochs", 20)


def as_bm(name: str) -> Path:
    network = NETWORKS[name]
    options = (f"--bm={network.layers}", *network.tuning, "-t", "onnx")
    return network.bm or made(f"{name}_bm", as_float(name), *lessons(name), *options)


def as_int8(name: str, pruned: Path | None = None) -> Path:
    options = ("--int", "--bits", 8, *samples(name), "-t", "onnx")
    return made(f"{pruned.stem if pruned else name}_int8", pruned or as_float(name), *options)


def pruned_to(name: str, model: Path, cost: int) -> Path:
    scratch = made(f"{name}_cut{cost}", model, "-t", "onnx")
    cut(scratch, NETWORKS[name].layers, cost)
    rate = ("--learning-rate", 0.003) if NETWORKS[name].block else ()
    return made(f"{name}_pruned{cost}", "train", scratch, *lessons(name), "--epochs", NETWORKS[name].epochs, *rate)


def as_pruned(name: str) -> Path:
    """The cheapest that is as accurate as BM. A deep network is too slow to search, and gets BM's cost."""
    if not NETWORKS[name].block:
        cost = cost_of(as_bm(name), NETWORKS[name].layers)
        return as_int8(name, pruned_to(name, as_float(name), cost))
    model, best, losses = as_float(name), as_int8(name), 0
    needed = accuracy(name, as_bm(name), to_choose=True)
    costs = (cost_of(as_bm(name)) * np.array(STEPS)).round()
    for cost in costs[costs < DENSEST * cost_of(best)]:
        model = pruned_to(name, model, int(cost))
        if accuracy(name, as_int8(name, model), to_choose=True) >= needed:
            best, losses = as_int8(name, model), 0
        elif (losses := losses + 1) == 2:
            break
    return best
