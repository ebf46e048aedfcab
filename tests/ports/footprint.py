"""The sizes of generated C on a Cortex-M4, for the estimate in backends/c/footprint.c.

    footprint.py BMCC fit              prints footprint_table.h, fitted to seeded random networks
    footprint.py BMCC check MODEL...   compares `bmcc report` with `size`, and fails past 5%

A MODEL is a path, which options may follow after spaces.
"""

import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BMCC = Path(sys.argv[1]).resolve()
CC = "arm-none-eabi-gcc -Os -mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16 -w -c"
NETWORKS = 120
FORMS = ["", "", "", "--int --input-range 0:1", "--bm=conv --no-tune", "--binary --no-tune"]
USUAL = {"alone": 500, "shared": 900, "step": 100, "argument": 6}  # where the builds say little

Features = Counter[tuple[str, str]]  # by header and by one of USUAL's keys


def run(folder: str, *command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, cwd=folder, check=True, capture_output=True, text=True).stdout


def size(folder: str, source: str) -> tuple[int, int]:
    """Flash and RAM."""
    run(folder, *CC.split(), source, "-o", "object.o")
    text, data, bss = map(int, run(folder, "arm-none-eabi-size", "object.o").split()[6:9])
    return text + data, data + bss


def build(folder: str, *words: object) -> tuple[int, dict[str, int]]:
    """Flash by `size`, and the report."""
    run(folder, BMCC, *words, "--name", "net")
    return size(folder, "net.c")[0], json.loads(run(folder, BMCC, "report", *words, "--json"))


def network(rng: random.Random) -> str:
    def activation() -> str:
        return rng.choice(["relu"] * 6 + ["sigmoid", "tanh"])

    width, side = rng.choice([4, 8, 12, 16, 32]), rng.choice([8, 12, 16, 24])
    lines = [f"input x0: f32[1, {rng.choice([1, 3])}, {side}, {side}]"]
    blocks = [f"conv({width}, 3, 3, pad={rng.choice([0, 1])}) - {activation()}"]
    for _ in range(rng.choice([0, 1, 2, 4, 7])):
        x = f"x{len(blocks)}"
        choices = [
            f"conv({width}, 3, 3, pad=1) - {activation()}",
            f"conv({width}, 5, 5, pad=2) - relu",
            f"conv({width}, 1, 1) - relu",
            f"conv({width}, 3, 3, pad=1, groups={width}) - relu",
            f"conv({width}, 3, 3, pad=1) - Add({x}) - relu",
            f"conv({width}, 3, 3, pad=1, stride=2) - relu",
            f"conv({width}, 1, 1) - relu - concat({x}) - conv({width}, 1, 1)",
            f"{rng.choice(['maxpool', 'avgpool'])}(2, 2) - conv({width}, 3, 3, pad=1) - relu",
            "maxpool(2, 2) - upsample(2)",
            "relu - batchnorm",
            f"deconv({width}, 2, 2, stride=2) - maxpool(3, 3, stride=2)",
            f"global_avgpool - conv({width}, 1, 1) - sigmoid - Mul({x})",
        ]
        blocks.append(rng.choice(choices))
    if rng.random() < 0.15:
        blocks = ["fc(32) - relu"]
    heads = ["fc(10)", "fc(10) - softmax", "fc(64) - relu - fc(32) - relu - fc(10)", "relu"]
    blocks.append(rng.choice([*heads, "global_avgpool - fc(10) - softmax"]))
    lines += [f"x{i + 1} = x{i} - {block}" for i, block in enumerate(blocks)]
    ending = rng.choice(["", "", "", " * 2.0", " * 0.5 + 1.0"])
    return "\n".join([*lines, f"output x{len(blocks)}{ending}"])


def features(source: str) -> Features:
    headers = {
        kernel: path.name
        for path in (SOURCE / "runtime/kernels").glob("*.h")
        for kernel in re.findall(r"BM_KERNEL void (\w+)", path.read_text())
    }
    calls = source.partition("/* The network. */")[2]
    found: Features = Counter({("", "argument"): len(re.findall(r"bm_(at|from)\(", calls))})
    for header, steps in Counter(headers[k] for k in re.findall(r"(\w+)\(&params", calls)).items():
        found[header, "alone" if steps == 1 else "shared"] = 1
        found[header, "step"] = steps if steps > 1 else 0
    return found


def builds() -> Iterator[tuple[Features, int]]:
    """With the bytes of each that are not constants."""
    rng = random.Random(0)
    for i in range(NETWORKS):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "net.bmn").write_text(network(rng))
            try:
                flash, report = build(folder, "net.bmn", *FORMS[i % len(FORMS)].split())
            except subprocess.CalledProcessError as refusal:  # such as a pool of one pixel
                print(f"network {i}: {refusal.stderr.splitlines()[0]}", file=sys.stderr)
                continue
            yield features(Path(folder, "net.c").read_text()), flash - report["constant_bytes"]


def least_squares(samples: list[tuple[Features, int]]) -> dict[tuple[str, str], float]:
    """By coordinate descent on relative errors. No cost is negative, and each leans on USUAL."""
    costs = {key: float(USUAL[key[1]]) for found, _ in samples for key in found}
    errors = [code - sum(costs[key] * n for key, n in found.items()) for found, code in samples]
    for _ in range(500):
        for key, cost in costs.items():
            lean = (0.02 / USUAL[key[1]]) ** 2
            uses = [(i, f[key], code**-2) for i, (f, code) in enumerate(samples) if f[key]]
            slope = sum(w * n * errors[i] for i, n, w in uses) + lean * (USUAL[key[1]] - cost)
            costs[key] = max(0, cost + slope / (sum(w * n * n for _, n, w in uses) + lean))
            for i, n, _ in uses:
                errors[i] -= n * (costs[key] - cost)
    return costs


def fit() -> None:
    costs = least_squares(list(builds()))
    print("/* Bytes of code for footprint.c. `make footprint` writes this file. */")
    print(f"enum {{ ARGUMENT_BYTES = {costs['', 'argument']:.0f} }};\n")
    print("/* clang-format off */\nstatic const struct code_bytes code_table[] = {")
    for header in [*sorted({header for header, _ in costs if header}), None]:
        row = [round(costs.get((header or "", k), USUAL[k])) for k in ("alone", "shared", "step")]
        print(f"    {{{json.dumps(header) if header else 'NULL'}, {str(row)[1:-1]}}},")
    print("};")


def buffers(header: str) -> str:
    """What a caller defines, by NAME.h alone."""
    ports = re.findall(r"(\w+) \*(\w+put\d+)", re.findall(r"net_run\(.*", header)[0])
    arrays = [f"{kind} {port}[NET_{port.upper()}_COUNT];" for kind, port in ports]
    return "\n".join(['#include "net.h"', "char workspace[NET_WORKSPACE_BYTES];", *arrays])


def check(models: list[str]) -> bool:
    worst = 0.0
    print("| Model | Flash | of it code | Report's error | RAM | Report's error |")
    print("|---|--:|--:|--:|--:|--:|")
    for model in models:
        with tempfile.TemporaryDirectory() as folder:
            path, *options = model.split()
            flash, report = build(folder, Path(path).resolve(), *options)
            Path(folder, "buffers.c").write_text(buffers(Path(folder, "net.h").read_text()))
            ram = size(folder, "buffers.c")[1]
        errors = report["flash_bytes"] / flash - 1, report["ram_bytes"] / ram - 1
        worst = max(worst, *map(abs, errors))
        name = re.sub(r"^\S*/", "", model.replace("/model.onnx", ""))
        code = flash - report["constant_bytes"]
        print(f"| {name} | {flash:,} | {code:,} | {errors[0]:+.1%} | {ram:,} | {errors[1]:+.1%} |")
    return worst <= 0.05


if sys.argv[2] == "fit":
    fit()
else:
    sys.exit(not check(sys.argv[3:]))
