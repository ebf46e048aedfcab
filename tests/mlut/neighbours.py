"""neighbours.py NAME.v: proves that a top module is only tiles, and wires between neighbours.

Every statement must be understood. Prints the array's size. The geometry is restated here from
docs/fabric.md, and shares nothing with the printer.
"""

import re
import sys
from pathlib import Path

# Steps across, and down in half tiles.
SIDES = {"ul": (-1, -1), "ll": (-1, 1), "ur": (1, -1), "lr": (1, 1)}
INPUT_BIT = r"(1'b0|s_axis_tdata\[\d+\]|s_axis_tvalid|s_axis_tlast|m_axis_tready)"
OUTPUT_BIT = r"(s_axis_tready|m_axis_tdata\[\d+\]|m_axis_tvalid|m_axis_tlast|overflow)"


def read_top(text):
    """The declared wires, the assigned outputs, and each tile's connections by its place."""
    text = re.sub(r"//.*|/\*.*?\*/", "", text)
    name, header, body = re.search(r"module \\?(\w+) +\((.*?)\);(.*?)endmodule", text, re.DOTALL).groups()
    assert re.findall(r"^module \\?(\w+)", text, re.MULTILINE) == [name, f"{name}_mlut"]
    wires, outputs, tiles = set(), {}, {}
    for statement in filter(None, (" ".join(s.split()) for s in body.split(";"))):
        if match := re.fullmatch(r"wire \[3:0\] ([\w, ]+)", statement):
            wires.update(match[1].split(", "))
        elif match := re.fullmatch(rf"assign {OUTPUT_BIT} = (\w+)\[[0-3]\]", statement):
            assert match[1] not in outputs, statement
            outputs[match[1]] = match[2]
        else:
            match = re.fullmatch(rf"{name}_mlut #\(.*?\) t(\d+)_(\d+) \((.*)\)", statement)
            assert match, f"neither a wire nor a tile: {statement}"
            x, y = int(match[1]), int(match[2])
            assert (x, 2 * y + x % 2) not in tiles, statement
            tiles[x, 2 * y + x % 2] = dict(re.findall(r"\.(\w+)\((.*?)\)", match[3]))
    assert len(outputs) == 4 + int(re.search(r"\[(\d+):0\] m_axis_tdata", header)[1]) + 1
    return wires, outputs, tiles


def check(wires, outputs, tiles):
    driven = [pins[f"{side}_out"] for pins in tiles.values() for side in SIDES]
    assert sorted(driven) == sorted(wires), "each wire has exactly one driver"
    at_edge = set()
    for (x, level), pins in tiles.items():
        assert len(pins) == 10 and (pins["clk"], pins["rst"]) == ("clk", "rst")
        for side, (dx, down) in SIDES.items():
            source = pins[f"{side}_in"]
            if neighbour := tiles.get((x + dx, level + down)):
                facing = next(s for s, step in SIDES.items() if step == (-dx, -down))
                assert source == neighbour[f"{facing}_out"], f"{source} skips a neighbour"
            else:
                edge = rf"4'd0|\{{{INPUT_BIT}(, {INPUT_BIT}){{3}}\}}"
                assert re.fullmatch(edge, source), f"{source} enters at the edge"
                at_edge.add(pins[f"{side}_out"])
    assert set(outputs.values()) <= at_edge, "an output comes from inside the array"
    width = 1 + max(x for x, _ in tiles)
    height = 1 + max(level // 2 for _, level in tiles)
    assert len(tiles) == width * height, "a hole would be an edge inside the array"
    return f"{width}x{height}"


print(check(*read_top(Path(sys.argv[1]).read_text())))
