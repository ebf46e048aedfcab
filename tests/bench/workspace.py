"""workspace.py BMCC MODEL...: each model's workspace beside its tensors that are alive at once.

The tensors are counted here, from `-t ir`, without the planner: ports and constants take no room,
a reshape is a view, and an elementwise result may take the place of an input that ends there.
"""

import json
import math
import re
import subprocess
import sys
from pathlib import Path

NODE = re.compile(r"(\S+): (\w+)\[([\d,]*)\][^=]*?(?:word\([^)]*\))? ?= (\w+)\((.*)")
VIEWS = {"reshape", "words"}
IN_PLACE = {"relu", "add", "sub", "mul", "div", "min", "max", "sigmoid", "tanh", "exp", "sqrt"}
IN_PLACE |= {"neg", "abs", "pow", "gate", "erf", "softmax", "rescale"}
TARGETS = [["-t", "c"], ["-t", "simd", "--isa", "avx2"], ["-t", "simd", "--isa", "avx512"]]


def bmcc(*arguments: str) -> str:
    return subprocess.run([sys.argv[1], *arguments], check=True, capture_output=True).stdout.decode()


def most_alive(ir: str) -> int:
    owner: dict[str, str] = {}
    size: dict[str, int] = {}
    nodes = []
    for line in ir.splitlines():
        if match := NODE.match(line):
            name, dtype, shape, op, rest = match.groups()
            inputs = [owner[a] for a in re.split(r"[,()] ?", rest.split(" @ ")[0]) if a in owner]
            if op not in VIEWS:
                width = 1 if dtype == "bool" else int(dtype[1:]) // 8
                size[name] = width * math.prod(int(d) for d in shape.split(",") if d)
                owner[name] = name
                nodes.append((name, op, inputs))
            elif inputs:
                owner[name] = inputs[0]
        elif line.startswith("output"):
            size.update({owner[a]: 0 for a in re.split(r"[ ,]", line) if a in owner})

    last_use = {a: i for i, (_, _, inputs) in enumerate(nodes) for a in inputs}
    alive = most = 0
    for i, (name, op, inputs) in enumerate(nodes):
        ending = [size[a] for a in set(inputs) if last_use[a] == i]
        reuses = op in IN_PLACE and max(ending, default=0) >= size[name]
        most = max(most, alive + (0 if reuses else size[name]))
        alive += size[name] - sum(ending)
    return most


print("| Model | Alive at once, bytes | Portable | AVX2 | AVX-512 |\n|---|--:|--:|--:|--:|")
for model in sys.argv[2:]:
    bound = most_alive(bmcc(model, "-t", "ir"))
    reports = [json.loads(bmcc("report", model, "--json", *target)) for target in TARGETS]
    ratios = " | ".join(f"{report['workspace_bytes'] / bound:.2f}" for report in reports)
    print(f"| {Path(model).parent.name} | {bound:,} | {ratios} |")
