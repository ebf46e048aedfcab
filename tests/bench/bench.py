"""`make bench`: times generated C beside its peers, then bmcc's commands. docs/results.md has the
method and the variables. Every row is printed as it is measured; bench.md gets the manual's tables.
"""

import platform
import re
import resource
import statistics
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import commands
import contenders
import models
import onnxruntime
from contenders import Bmcc, Contender, Onnxruntime
from settings import SEED, SHARED, Refused, setting

ROUNDS = int(setting("ROUNDS", 15))
ROUND_SECONDS = 0.001
SLOW_SECONDS = 0.02  # a run that takes longer is timed in three rounds only
CPU_INFO = Path("/proc/cpuinfo").read_text()
FLAGS = {"avx512": "avx512_vpopcntdq", "avx2": "avx2", "neon": "asimd", "portable": ""}
NATIVE = [isa for isa, flag in FLAGS.items() if flag in CPU_INFO]
ISAS = [isa for isa in NATIVE if isa in setting("ISAS", " ".join(NATIVE)).split()]
TITLES = {"avx512": "AVX-512", "avx2": "AVX2", "neon": "NEON", "portable": "Portable"}


@dataclass
class Cell:
    """Seconds for one run in each round. Without the peer's, `remark` says why."""

    ours: list[float]
    theirs: list[float]
    remark: str = ""

    def ratio(self) -> float:
        return min(self.theirs) / min(self.ours)

    def spread(self) -> float:
        """Half the range of the middle half of the rounds' ratios, as a share of their median."""
        low, middle, high = statistics.quantiles(b / a for a, b in zip(self.ours, self.theirs))
        return (high - low) / 2 / middle

    def __str__(self) -> str:
        if not self.theirs:
            return f"{microseconds(self.ours)} | {self.remark} |"
        ratio = f"{self.ratio():.2f}" if self.ratio() >= 1 else f"**{self.ratio():.2f}**"
        times = f"{microseconds(self.ours)} | {microseconds(self.theirs)}{self.remark}"
        return f"{times} | {ratio} ±{self.spread():.0%}"


@dataclass
class Result:
    name: str
    group: str
    kind: str
    cells: dict[str, Cell] = field(default_factory=dict)

    def loses(self) -> bool:
        return any(cell.theirs and cell.ratio() < 1 for cell in self.cells.values())

    def __str__(self) -> str:
        return f"| {self.name} | " + " | ".join(str(self.cells.get(i, "| |")) for i in ISAS) + " |"


def microseconds(rounds: list[float]) -> str:
    value = 1e6 * min(rounds)
    return f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f}"


def time_runs(contender: Contender, count: int) -> float:
    """In processor time, which stands still while other programs have the core."""
    start = time.thread_time()
    contender.repeat(count)
    return (time.thread_time() - start) / count


def race(entrants: list[Contender]) -> list[list[float]]:
    """They take turns, so that whatever slows the machine slows all."""
    times: list[list[float]] = [[] for _ in entrants]
    for turn in range(ROUNDS):
        for contender, rounds in zip(entrants, times):
            if turn >= 3 and min(rounds) > SLOW_SECONDS:
                continue
            first = time_runs(contender, 1)  # which brings its weights back into the cache
            count = 1 + int(ROUND_SECONDS / min([first, *rounds]))
            rounds.append(first if first > SLOW_SECONDS else time_runs(contender, count))
    return times


def is_held(isa: str) -> bool:
    return isa == "avx2" and "avx512" in NATIVE and contenders.can_hold()


def compare(name: str, ours: Bmcc, isa: str, model: models.Model) -> Cell:
    try:
        peer = contenders.emx(model) if isa == "portable" else Onnxruntime(model, is_held(isa))
    except Refused as refusal:
        print(f"{name}: the peer of {isa} refuses it: {str(refusal)[:200]}", file=sys.stderr)
        return Cell(race([ours])[0], [], "refused")
    remark = "" if peer.agrees() else "†"
    our_times, their_times = race([ours, peer])
    return Cell(our_times, their_times, remark)


def measure(row: models.Row, compiles: commands.Compiles) -> list[Result]:
    model = row.load()
    name = f"{row.name} ({row.note})" if row.note else row.name
    races = [(Result(name, row.group, model.kind), model)]
    if row.original:
        races = [
            (Result(f"{name}, to float", row.group, "rewritten"), row.original()),
            (Result(f"{name}, to int8", row.group, "rewritten"), models.int8(row.original)),
        ]
    for isa in ISAS:
        # Files that onnxruntime's tool made are for comparing with onnxruntime.
        if isa == "portable" and row.name.endswith("_q8") and len(ISAS) > 1:
            continue
        ours = Bmcc(model, isa)
        if not ours.agrees():
            raise Refused(f"on {isa}, bmcc's outputs differ from onnxruntime's")
        compiles.append((row.name, ours.bmcc_seconds, ours.cc_seconds))
        for result, peer_model in races[: 1 if isa == "portable" else None]:
            result.cells[isa] = compare(row.name, ours, isa, peer_model)
    return [result for result, _ in races]


def heading() -> str:
    cpu = re.search(r"model name\s*: (.*)", CPU_INFO)
    peers = {isa: "onnxruntime" for isa in ISAS} | {"portable": "emx"}
    if is_held("avx2"):
        peers["avx2"] = "onnxruntime on AVX2"
    columns = " | ".join(f"{TITLES[isa]}, µs | {peers[isa]}, µs | Ratio" for isa in ISAS)
    return (
        f"{cpu[1] if cpu else platform.machine()}; {contenders.compiler()}; onnxruntime "
        f"{onnxruntime.__version__}; emx-onnx-cgen {contenders.emx_version()}; seed {SEED}.\n\n"
        f"| Model | {columns} |\n|---|{'--:|' * 3 * len(ISAS)}"
    )


def summary_row(title: str, isa: str, results: list[Result]) -> str:
    def mean(chosen: Iterable[Result]) -> str:
        ratios = [result.cells[isa].ratio() for result in chosen]
        return f"{statistics.geometric_mean(ratios):.2f}" if ratios else ""

    worst = min(results, key=lambda result: result.cells[isa].ratio())
    groups = " | ".join(mean(r for r in results if r.group == group) for group in models.GROUPS)
    losses = sum(result.cells[isa].ratio() < 1 for result in results)
    least = f"{worst.cells[isa].ratio():.2f}, {worst.name.split()[0]}"
    return f"| {title} | {len(results)} | {mean(results)} | {groups} | {least} | {losses} |"


def summary(results: list[Result]) -> Iterator[str]:
    yield f"| Code | Models | Geometric mean | {' | '.join(models.GROUPS)} | Least | Under 1 |"
    yield f"|---|--:|--:|{'--:|' * len(models.GROUPS)}---|--:|"
    for kind in ("float", "quantised"):
        for isa in ISAS:
            raced = [
                r for r in results if r.kind == kind and isa in r.cells and r.cells[isa].theirs
            ]
            if raced:
                yield summary_row(f"{TITLES[isa]}, {kind}", isa, raced)


def shown(lines: Iterable[str]) -> str:
    kept = []
    for line in lines:
        print(line, flush=True)
        kept.append(line)
    print()
    return "\n".join(kept)


def main() -> int:
    # emx-onnx-cgen's tensors are on the stack, which is its fastest setting.
    resource.setrlimit(
        resource.RLIMIT_STACK, (100 << 20, resource.getrlimit(resource.RLIMIT_STACK)[1])
    )
    if not SHARED.exists():
        print(f"SKIP: {SHARED} is absent", file=sys.stderr)
    results: list[Result] = []
    compiles: commands.Compiles = []
    failed = False
    print(heading())
    for row in models.rows():
        try:
            for result in measure(row, compiles):
                print(result, flush=True)
                results.append(result)
        except Refused as refusal:
            print(f"| {row.name} | FAILED: {refusal} |", flush=True)
            failed = True
    print()
    listed = [str(r) for r in results if r.group in ("shared", "examples") or r.loses()]
    tables = [shown(summary(results)), "\n".join([heading(), *listed])]
    tables += [shown(commands.evaluations()), shown(commands.timings(compiles))]
    Path("bench.md").write_text("\n\n".join(tables) + "\n")
    return failed


if __name__ == "__main__":
    sys.exit(main())
