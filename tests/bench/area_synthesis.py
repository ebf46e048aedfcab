"""Counts iCE40 cells, the same way for every design: synth_ice40, without DSPs."""

import re
from pathlib import Path
from typing import NamedTuple

from settings import cached, run

# A folded layer's lanes and adder trees stay modules, so Yosys maps each kind once. Their inputs are
# not constant, and each starts or ends at registers.
LANES = " ".join(
    f"*_{module}*/c:*.{lane}"
    for module in ("dot", "sparse")
    for lane in ("multiply", "branch", "total")
)


class Cells(NamedTuple):
    luts: int
    carries: int
    registers: int
    blocks: int

    def columns(self) -> str:
        return " | ".join(f"{count:,}" for count in self)


def cells_of(statistics: str) -> Cells:
    """The last list of cells is that of the whole hierarchy."""
    listed = re.findall(r"(SB_\w+) +(\d+)", statistics.rpartition("Number of cells")[2])
    kinds = ("SB_LUT4", "SB_CARRY", "SB_DFF", "SB_RAM40")
    return Cells(*(sum(int(n) for cell, n in listed if cell.startswith(kind)) for kind in kinds))


def synthesise(sources: list[Path], top: str, kept: str = LANES) -> Cells:
    """Yosys runs in the first source's folder. `kept` selects instances that are not flattened."""
    folder = sources[0].parent
    script = [
        f"read_verilog -defer -sv -DNO_DSP {' '.join(str(s.relative_to(folder)) for s in sources)}",
        f"synth_ice40 -top {top} -run :flatten",
        f"setattr -set keep_hierarchy 1 {kept}" if kept else "",
        "synth_ice40 -run flatten:map_ram",
        # What a block holds changes no count, and Yosys is slow to rearrange it.
        "memory_libmap -lib +/ice40/brams.txt",
        "setparam -unset INIT t:$__ICE40_RAM4K_",
        "synth_ice40 -run map_ram:check",
    ]

    def make(result: Path) -> None:
        commands = [*script, f"tee -q -o {result}/cells.txt stat -top {top}"]
        run("yosys", "-q", "-p", "; ".join(filter(None, commands)), folder=folder)

    tables = sorted(path for path in folder.glob("*.mem") if "_tb_" not in path.name)
    return cells_of((cached(make, script, *sources, *tables) / "cells.txt").read_text())
