"""Counts iCE40 cells, the same way for every design: synth_ice40, without DSPs."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from settings import BMCC, cached, run

# bmcc's stages stay modules, as do a folded layer's lanes and adder trees, so Yosys maps each kind once
# and counts it apart. Their inputs are not constant, and each starts or ends at registers.
KEPT = "net/c:* " + " ".join(
    f"*_{module}*/c:*.{lane}"
    for module in ("dot", "sparse")
    for lane in ("multiply", "branch", "total")
)
KINDS = ("SB_LUT4", "SB_DFF", "SB_RAM40")


class Cells(NamedTuple):
    luts: int
    registers: int
    blocks: int
    luts_by_module: Counter[str]


class Design(NamedTuple):
    form: str
    accuracy: float
    cycles: int
    cells: Cells
    estimate: int | None = None  # of its LUT4s, by `bmcc report`


def cells_of(statistics: str, top: str) -> Cells:
    """From the text of Yosys's `stat`, which lists each module's cells and instances."""
    modules = {
        name: re.findall(r"^ +(\S+) +(\d+)$", body, re.MULTILINE)
        for name, body in re.findall(r"=== (\S+) ===(.*?)(?====|\Z)", statistics, re.DOTALL)
    }
    totals: Counter[str] = Counter()
    luts: Counter[str] = Counter()

    def add(module: str, copies: int) -> None:
        for cell, count in modules[module]:
            if cell in modules:
                add(cell, copies * int(count))
                continue
            totals[cell] += copies * int(count)
            if cell == "SB_LUT4":  # parameters make a name into $paramod...\NAME\...
                luts[module.split("\\")[1] if "\\" in module else module] += copies * int(count)

    add(top, 1)
    lut4s, registers, blocks = (
        sum(count for cell, count in totals.items() if cell.startswith(kind)) for kind in KINDS
    )
    return Cells(lut4s, registers, blocks, luts)


def synthesise(sources: list[Path], top: str, kept: str = "", uncounted: str = "") -> Cells:
    """Yosys runs in the first source's folder. `kept` selects instances that are not flattened, and
    `uncounted` modules that are left out."""
    folder = sources[0].parent
    script = [
        f"read_verilog -defer -DNO_DSP {' '.join(str(s.relative_to(folder)) for s in sources)}",
        f"synth_ice40 -top {top} -run :flatten",
        f"setattr -set keep_hierarchy 1 {kept}" if kept else "",
        f"blackbox {uncounted}" if uncounted else "",
        "synth_ice40 -run flatten:map_ram",
        # What a block holds changes no count, and Yosys is slow to rearrange it.
        "memory_libmap -lib +/ice40/brams.txt",
        "setparam -unset INIT t:$__ICE40_RAM4K_",
        "synth_ice40 -run map_ram:check",
    ]

    def make(result: Path) -> None:
        commands = [*script, f"tee -q -o {result}/cells.txt stat"]
        run("yosys", "-q", "-p", "; ".join(filter(None, commands)), folder=folder)

    tables = sorted(path for path in folder.glob("*.mem") if "_tb_" not in path.name)
    return cells_of((cached(make, script, *sources, *tables) / "cells.txt").read_text(), top)


def bmcc_design(form: str, model: Path, cycles: int, accuracy: float) -> Design:
    def write(folder: Path) -> None:
        run(BMCC, model, "-t", "verilog", "--cycles", cycles, "--name", "net", "-o", folder)
        (folder / "report.json").write_text(run(BMCC, "report", model, "--cycles", cycles, "--json"))

    folder = cached(write, BMCC, model, cycles)
    total = json.loads((folder / "report.json").read_text())["total"]
    cells = synthesise([folder / "net.v"], "net", KEPT)
    return Design(form, accuracy, total["cycles"], cells, total["estimate"]["luts"])
