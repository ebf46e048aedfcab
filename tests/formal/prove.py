"""prove.py [WORD...]: proves rules.v of every stream module, for all time.

modules.toml gives parameters and counts; a module that it lacks is proved with its defaults, and
without counting. With words, only the rows that have one in their names are taken.

Yosys makes each row a circuit whose outputs must stay low. ABC, which comes with Yosys, then finds
an inductive invariant that says so (PDR), or a run in which one rises.
"""

import json
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
RTL = HERE.parents[1] / "backends/verilog/rtl"
RULES = ["reset", "hold", "made", "lost", "moves", "copy", "last"]
STREAM_PORTS = ["s_data", "s_valid", "m_data", "m_ready"]
SECONDS = 120  # for one row
Row = dict[str, Any]

TOP = """
module top(input wire clk, free_rst, free_watch, free_last,
           input wire [{s_ways}-1:0] free_valid, input wire [{s_bits}-1:0] free_data,
           input wire [{m_ways}-1:0] m_ready, output wire [{rules}-1:0] broken);
    wire rst, m_last, s_last = free_last;
    wire [{s_bits}-1:0] s_data;
    wire [{m_bits}-1:0] m_data;
    wire [{s_ways}-1:0] s_valid, s_ready;
    wire [{m_ways}-1:0] m_valid;
    subject subject({pins});
    rules #({settings}) rules(.*, {verdicts});
    {absent}
endmodule
"""

ELABORATE = """
read_verilog -defer all.v; chparam{settings} $abstract\\{module}; hierarchy -check -top {module}
rename -top subject; proc -norom; write_rtlil subject.il; json -o ports.json subject
"""

# Undefined values, such as the rows of a table that has no file, become free inputs.
TO_CIRCUIT = """
read_rtlil subject.il; read_verilog -sv rules.v top.v; hierarchy -check -top top
proc -norom; flatten; memory_collect; memory_map; setundef -undriven -anyseq
opt_expr -keepdc; opt_clean; techmap; dffunmap; setundef -anyseq; aigmap; opt_clean
write_aiger -zinit circuit.aig
"""


def run(folder: Path, *command: str) -> str:
    done = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(f"{command[0]} failed: {done.stdout}{done.stderr}")
    return done.stdout


def packed(values: list[int], bits: int) -> str:
    """A list as one Verilog number, the first in the lowest bits."""
    number = sum((value % (1 << bits)) << bits * i for i, value in enumerate(values))
    return f"{bits * len(values)}'h{number:x}"


def parameter(folder: Path, name: str, value: int | list[int]) -> str:
    if isinstance(value, int):
        return str(value)
    if not name.endswith("FILE"):
        return packed(value, 32)
    (folder / name).write_text("".join(f"{row:x}\n" for row in value))
    return f'"{name}"'


def elaborate(folder: Path, row: Row) -> dict[str, int]:
    """Writes subject.il, and returns the widths of its ports."""
    sources = {path.stem: path.read_text() for path in RTL.glob("*.v")}
    if "fault" in row:
        name, old, new = row["fault"]
        if sources[name].count(old) != 1:
            sys.exit(f"{name} does not hold '{old}' just once")
        sources[name] = sources[name].replace(old, new)
    (folder / "all.v").write_text("".join(sources.values()))
    settings = "".join(
        f" -set {name} {parameter(folder, name, value)}"
        for name, value in row.items()
        if name.isupper()
    )
    run(
        folder,
        "yosys",
        "-q",
        "-p",
        ELABORATE.format(module=row["module"], settings=settings),
    )
    ports = json.loads((folder / "ports.json").read_text())["modules"]["subject"][
        "ports"
    ]
    return {name: len(port["bits"]) for name, port in ports.items()}


def write_top(folder: Path, row: Row, widths: dict[str, int]) -> None:
    sizes = {
        f"{side}_{size}": widths.get(f"{side}_{wire}", 1)
        for side in "sm"
        for size, wire in (("ways", "valid"), ("bits", "data"))
    }
    settings = {name.upper(): str(size) for name, size in sizes.items()}
    settings |= {
        key.upper(): packed(row[key], 8) for key in ("takes", "gives") if key in row
    }
    settings |= {
        key.upper(): str(int(row[key])) for key in ("patience", "copies") if key in row
    }
    settings["HAS_INPUT"] = str(int("s_valid" in widths))
    settings["HAS_LAST"] = str(int("m_last" in widths))
    top = TOP.format(
        **sizes,
        rules=len(RULES),
        pins=", ".join(f".{name}({name})" for name in widths if name != "overflow"),
        settings=", ".join(f".{name}({value})" for name, value in settings.items()),
        verdicts=", ".join(
            f".breaks_{rule}(broken[{i}])" for i, rule in enumerate(RULES)
        ),
        absent="".join(
            f"assign {p} = 1'b0;" for p in ("m_last", "s_ready") if p not in widths
        ),
    )
    (folder / "top.v").write_text(top)


def verdict(row: Row) -> str:
    """'proved', or the first rule that is broken."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_top(folder, row, elaborate(folder, row))
        (folder / "rules.v").write_text((HERE / "rules.v").read_text())
        run(folder, "yosys", "-q", "-e", "Resizing|implicit", "-p", TO_CIRCUIT)
        said = run(
            folder,
            "yosys-abc",
            "-c",
            f"read circuit.aig; scleanup; dc2; pdr -T {SECONDS}",
        )
    broken = re.search(r"Output (\d+) of miter .* was asserted", said)
    if broken:
        return f"breaks {RULES[int(broken[1])]}"
    return "proved" if "Property proved" in said else f"undecided: {said}"


def all_rows() -> dict[str, Row]:
    table = tomllib.loads((HERE / "modules.toml").read_text())
    rows: dict[str, Row] = {}
    for name, row in table.items():
        rows[name] = (
            rows.get(row.get("like", ""), {"module": f"bm_{name.split('-')[0]}"}) | row
        )
    for path in sorted(RTL.glob("*.v")):
        is_stream = all(
            re.search(rf"put\b.*\b{port}\b", path.read_text()) for port in STREAM_PORTS
        )
        if is_stream and not any(row["module"] == path.stem for row in rows.values()):
            rows[f"{path.stem}, by its defaults"] = {"module": path.stem}
    return rows


def main(words: list[str]) -> bool:
    rows = {
        name: row
        for name, row in all_rows().items()
        if not words or any(w in name for w in words)
    }
    passed = bool(rows)
    for name, row in rows.items():
        found = verdict(row)
        expected = f"breaks {row['breaks']}" if "fault" in row else "proved"
        print(
            f"{name}: {found}"
            + ("" if found == expected else f"; expected: {expected}"),
            flush=True,
        )
        passed &= found == expected
    return passed


sys.exit(not main(sys.argv[1:]))
