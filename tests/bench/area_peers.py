"""Each peer on bmcc's own integer weights, in several settings."""

from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path

import area_alkaid
import area_nngen
import numpy as np
from area_models import as_int8, as_pruned, mnist_files
from area_reference import layers_of, percent_right
from area_synthesis import Design, synthesise
from settings import cached

SAMPLES_CHECKED = 100
ALKAID_LEVELS = (1, 2, 4)
NNGEN_LANES = ((1, 1), (4, 1), (4, 4), (16, 1), (16, 4))  # input and output channels at once


def scored_samples(name: str) -> tuple[np.ndarray, np.ndarray]:
    with np.load(mnist_files(name)[0]) as data:
        return data["x_test"].astype(int), data["y_test"]


def nngen_design(name: str) -> Design:
    """Better than any one setting: the logic of the narrowest, with the cycles of the fastest. It works
    through every weight, so pruning would gain it nothing."""
    layers = area_nngen.halved(layers_of(as_int8(name)))
    images, labels = scored_samples(name)
    images //= 2
    peer = f"NNgen {version('nngen')}"
    write = partial(area_nngen.write, layers=layers, image=images[:1])
    key = (peer, as_int8(name), Path(area_nngen.__file__))
    folders = [cached(partial(write, lanes=lanes), lanes, *key) for lanes in NNGEN_LANES]
    cycles = min(int((folder / "cycles.txt").read_text()) for folder in folders)
    # Its RAMs have two ports that both write, which an iCE40 would have to build from registers.
    cells = synthesise([folders[0] / "net.v"], "net", kept="*/c:multiply", uncounted="ram_w*")
    return Design(peer, percent_right(layers, images, labels, area_nngen.LARGEST), cycles, cells)


def alkaid_design(name: str, model: Path, levels: int) -> Design:
    layers = layers_of(model)
    images, labels = scored_samples(name)
    samples = images.reshape(len(images), -1)
    peer = f"alkaid {version('alkaid')}, {'dense' if model == as_int8(name) else 'pruned'}"
    write = partial(area_alkaid.write, layers=layers, samples=samples[:SAMPLES_CHECKED], levels=levels)
    sources = cached(write, peer, levels, model, Path(area_alkaid.__file__)) / "src"
    files = [sources / "net.v", *sorted(set(sources.rglob("*.v")) - {sources / "net.v"})]
    return Design(peer, percent_right(layers, samples, labels, area_alkaid.LARGEST), 1, synthesise(files, "net"))


def alkaid_designs(name: str) -> Iterator[Design]:
    """On dense and on pruned weights, at the depth of pipelining that suits the pruned ones best."""
    levels = min(ALKAID_LEVELS, key=lambda levels: alkaid_design(name, as_pruned(name), levels).cells.luts)
    for model in (as_int8(name), as_pruned(name)):
        yield alkaid_design(name, model, levels)
