"""flip.py IMAGE OUT: copies a configuration image, with one bit of the weights flipped.

It reads the format as docs/fabric.md gives it. Random weights are the least regular column of any
asynchronous table, and a design reads every row of that for every sample.
"""

import struct
import sys
from pathlib import Path

image = bytearray(Path(sys.argv[1]).read_bytes())
magic, version, width, height, _, _, pins = struct.unpack_from("<4s6H", image)
assert (magic, version) == (b"MLUT", 1)
first_tile = 16 + 8 * pins
assert len(image) == first_tile + 2054 * width * height


def irregularity(place):
    """How many different runs of eight rows a column has."""
    offset, column = place
    bits = [row >> column & 1 for row in struct.unpack_from("<256H", image, offset)]
    return len({tuple(bits[i : i + 8]) for i in range(0, 256, 8)})


tables = [first_tile + 2054 * t + 6 + 1024 * half for t in range(width * height) for half in (0, 1)]
offset, column = max(((table, c) for table in tables for c in range(16)), key=irregularity)
image[offset + 2 * 77 + column // 8] ^= 1 << column % 8
Path(sys.argv[2]).write_bytes(image)
