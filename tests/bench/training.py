"""Times `bmcc train` against PyTorch, on the same networks, samples, batches, optimiser and cores.

Usage: training.py BMCC EXAMPLES FASHION_MNIST [REGEX]

The two take turns, and each one's fastest round counts. PyTorch gets its samples as floats in
memory, its fused AdamW, and the faster of its two layouts. Neither is charged for starting: PyTorch
is warm, and bmcc's time is that of a run less that of a run of one step.
"""

import gzip
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

ROUNDS = int(os.environ.get("ROUNDS", "3"))
SAMPLES = 10240
EPOCH = 60000


class Seconds(NamedTuple):
    wall: float
    cpu: float


def cnn2() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(1, 40, 5), nn.ReLU(inplace=True), nn.MaxPool2d(2)),
        *(nn.Conv2d(40, 40, 5), nn.ReLU(inplace=True), nn.Flatten()),
        *(nn.Linear(2560, 200), nn.ReLU(inplace=True), nn.Dropout(0.3)),
        nn.Linear(200, 10),
    )


def mlp() -> nn.Module:
    hidden = [m for _ in range(3) for m in (nn.Linear(784, 784), nn.ReLU(inplace=True))]
    return nn.Sequential(nn.Flatten(), *hidden, nn.Linear(784, 10))


ROWS = [(cnn2, 64), (mlp, 64), (mlp, 256)]


def timed(work: Callable[[], object], who: int) -> Seconds:
    def cpu() -> float:
        usage = resource.getrusage(who)
        return usage.ru_utime + usage.ru_stime

    start = Seconds(time.perf_counter(), cpu())
    work()
    return Seconds(time.perf_counter() - start.wall, cpu() - start.cpu)


def fastest(rounds: list[Seconds]) -> Seconds:
    return Seconds(min(r.wall for r in rounds), min(r.cpu for r in rounds))


def time_torch(
    network: nn.Module,
    layout: torch.memory_format,
    x: np.ndarray,
    y: np.ndarray,
    batch: int,
) -> Seconds:
    images = (torch.from_numpy(x.copy()).unsqueeze(1) / 255).to(memory_format=layout)
    labels = torch.from_numpy(y.astype(np.int64))
    network.to(memory_format=layout)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)

    def steps(count: int) -> None:
        for picks in torch.randperm(len(x)).split(batch)[:count]:
            optimiser.zero_grad()
            nn.functional.cross_entropy(
                network(images[picks]), labels[picks]
            ).backward()
            optimiser.step()

    steps(3)
    return timed(lambda: steps(len(x) // batch - 1), resource.RUSAGE_SELF)


def time_bmcc(command: list[str], x: np.ndarray, y: np.ndarray, batch: int) -> Seconds:
    with tempfile.TemporaryDirectory() as folder:
        for split, count in (("data", len(x)), ("val", 1)):
            Path(folder, split).mkdir()
            np.save(Path(folder, split, "x_train.npy"), x[:count])
            np.save(Path(folder, split, "y_train.npy"), y[:count])
        options = f"--data data --val val --epochs 1 --batch {batch} -o out.onnx"
        return timed(
            lambda: subprocess.run(
                command + options.split(), cwd=folder, check=True, capture_output=True
            ),
            resource.RUSAGE_CHILDREN,
        )


def read_idx(path: Path, header: int) -> np.ndarray:
    with gzip.open(path) as file:
        return np.frombuffer(file.read(), np.uint8, offset=header)


def compare(
    command: list[str],
    network: Callable[[], nn.Module],
    x: np.ndarray,
    y: np.ndarray,
    batch: int,
) -> tuple[Seconds, Seconds]:
    """bmcc's and PyTorch's seconds for an epoch."""
    layouts = [torch.contiguous_format] + [torch.channels_last] * (network is cnn2)
    starts, runs, peers = [], [], []
    for _ in range(ROUNDS):
        starts.append(time_bmcc(command, x[:batch], y[:batch], batch))
        runs.append(time_bmcc(command, x, y, batch))
        peers += [time_torch(network(), layout, x, y, batch) for layout in layouts]
    scale = EPOCH / (len(x) - batch)
    ours = Seconds(*(scale * (r - s) for r, s in zip(fastest(runs), fastest(starts))))
    return ours, Seconds(*(scale * t for t in fastest(peers)))


def main() -> None:
    bmcc, examples, data = (Path(path).resolve() for path in sys.argv[1:4])
    x = read_idx(data / "train-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)[:SAMPLES]
    y = read_idx(data / "train-labels-idx1-ubyte.gz", 8)[:SAMPLES]
    cores = len(os.sched_getaffinity(0))
    torch.set_num_threads(cores)
    torch.set_flush_denormal(True)
    print(
        f"Seconds for an epoch of {EPOCH:,}; cores: {cores}; PyTorch {torch.__version__}."
    )
    print(f"{'':17}batch    bmcc PyTorch  ratio   CPU: bmcc PyTorch  ratio")
    for network, batch in ROWS:
        name = f"train_{network.__name__}"
        if not re.search(sys.argv[4] if len(sys.argv) > 4 else "", name):
            continue
        command = [str(bmcc), "train", str(examples / f"{network.__name__}.bmn")]
        ours, theirs = compare(command, network, x, y, batch)
        wall, cpu = (f"{a:7.2f} {b:7.2f} {b / a:5.2f}x" for a, b in zip(ours, theirs))
        print(f"{name:17}{batch:5} {wall}     {cpu}", flush=True)


if __name__ == "__main__":
    main()
