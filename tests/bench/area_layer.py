"""Cuts one layer out of an integer model, as a model of its own."""

import re
from pathlib import Path

from settings import BMCC, cached, run


def layer_of(model: Path, name: str) -> Path:
    def write(folder: Path) -> None:
        lines = run(BMCC, model, "-t", "ir").splitlines()
        (layer,) = (line for line in lines if re.search(rf'= (bm|q)conv\(.* @ "{name}"', line))
        source, *constants = re.findall(r"([\w.]+), ", layer.partition("conv(")[2].partition("=")[0])
        (kind,) = (line.partition(" = ")[0] for line in lines if line.startswith(f"{source}: "))
        defined = [line for line in lines if line.split(" ")[0] in constants]
        stored = [line for line in lines if line.startswith("data ") and line.split(" ")[1] in constants]
        text = ["bmn 1", f"input {kind}", *defined, layer, f'output "y" = {layer.partition(":")[0]}', *stored]
        (folder / "layer.bmn").write_text("\n".join(text) + "\n")

    return cached(write, name, model) / "layer.bmn"
