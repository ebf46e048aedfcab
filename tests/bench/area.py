"""`make bench-area`: the same networks as BM and as int8, at equal cycles, through the same Yosys; and
the peers. docs/area.md has the method and the variables."""

import sys
from collections.abc import Callable, Iterator
from functools import partial

from area_layer import layer_of
from area_models import LAYER, NETWORKS, accuracy, as_bm, as_int8, as_pruned
from area_peers import alkaid_designs, nngen_design
from area_synthesis import Design, bmcc_design
from settings import Refused, wanted

HEADINGS = ("Accuracy", "Cycles", "LUT4s", "Over BM's", "Estimate's error", "Registers", "RAM blocks")
FORMS = {"BM": as_bm, "int8": as_int8, "pruned int8": as_pruned}
LAYER_CYCLES = 4096


def own_designs(name: str, cycles: int, layer: str = "") -> Iterator[Design]:
    for form, model_of in FORMS.items():
        model = model_of(name)
        yield bmcc_design(form, layer_of(model, layer) if layer else model, cycles, accuracy(name, model))


def beside_nngen(name: str) -> Iterator[Design]:
    peer = nngen_design(name)
    yield from own_designs(name, peer.cycles)
    yield peer


def beside_alkaid(name: str) -> Iterator[Design]:
    yield from own_designs(name, 1)
    yield from alkaid_designs(name)


def groups() -> Iterator[tuple[str, Callable[[], Iterator[Design]]]]:
    for name, network in NETWORKS.items():
        for cycles in network.budgets:
            yield f"`{name}`, {cycles:,}", partial(own_designs, name, cycles)
        if not network.block:
            yield f"a layer of `{name}`, {LAYER_CYCLES:,}", partial(own_designs, name, LAYER_CYCLES, LAYER)
    yield "`small`, as NNgen", partial(beside_nngen, "small")
    yield "`small`, as alkaid", partial(beside_alkaid, "small")


def print_rows(title: str, designs: Iterator[Design]) -> None:
    """BM comes first. Where each design's LUTs go is on standard error."""
    bm_luts = 0
    for form, percent, cycles, cells, estimate in designs:
        bm_luts = bm_luts or cells.luts
        error = f"{estimate / cells.luts - 1:+.0%}" if estimate else ""
        logic = f"{cells.luts:,} | {cells.luts / bm_luts:.2f} | {error} | {cells.registers:,} | {cells.blocks:,}"
        print(f"| {title} | {form} | {percent:.2f} | {cycles:,} | {logic} |", flush=True)
        shares = ", ".join(f"{module} {luts:,}" for module, luts in cells.luts_by_module.most_common(8))
        print(f"  LUT4s in {shares}", file=sys.stderr)


def main() -> int:
    print(f"| Network, `--cycles` | Form | {' | '.join(HEADINGS)} |\n|---|---|{'--:|' * len(HEADINGS)}")
    status = 0
    for title, designs in groups():
        try:
            if wanted(title):
                print_rows(title, designs())
        except Refused as refusal:
            print(f"{title} is left out: {refusal}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
