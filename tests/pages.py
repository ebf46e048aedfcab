"""Writes pages for tests/pages.sh, and checks what bmcc makes of them, with NumPy alone."""

import struct
import sys
import zlib
from pathlib import Path

import numpy as np

SIZES = ((40, 57), (16, 33), (9, 70), (75, 16))


def png(pixels):
    def chunk(kind, data):
        checksum = zlib.crc32(kind + data)
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", checksum)

    height, width = pixels.shape[:2]
    header = struct.pack(">IIBBBBB", width, height, 8, 2 * (pixels.ndim - 2), 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(np.uint8).tobytes() for row in pixels)
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", header)
        + chunk(b"IDAT", zlib.compress(rows))
        + chunk(b"IEND", b"")
    )


def write_png(path, pixels):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(png(pixels))


def page(rng, size, noise):
    """Dark strokes on light paper, and where they are."""
    ink = np.zeros(size, bool)
    for _ in range(size[0] * size[1] // 80):
        top, left = rng.integers(0, size[0]), rng.integers(0, size[1])
        ink[top : top + 2, left : left + 6] = True
    return np.clip(np.where(ink, 60, 190) + rng.normal(0, noise, size), 0, 255).astype(int), ink


def write():
    rng = np.random.default_rng(0)
    scores = []
    for i, size in enumerate(SIZES):
        grey, ink = page(rng, size, 20 + 15 * i)
        write_png(f"pages/test/{i}_source.png", grey)
        write_png(f"pages/test/{i}_target.png", 255 * ~ink)
        write_png(f"doubled/{i}.png", grey)
        write_png(f"doubled/{i}_gt.png", np.kron(grey, np.ones((2, 2))))
        found = grey < 128
        scores.append(200 * (found & ink).sum() / (found.sum() + ink.sum()))
    for i in range(10):
        grey, ink = page(rng, (64, 90), 40)
        write_png(f"pages/train/{i}_source.png", grey)
        write_png(f"pages/train/{i}_target.png", 255 * ~ink)
    write_png("misfit/a.png", np.zeros((40, 40)))
    write_png("misfit/a_gt.png", np.zeros((40, 41)))
    write_png("exact.png", np.zeros((16, 16)))
    colour = rng.integers(0, 256, (37, 50, 3))
    write_png("colour.png", colour)
    np.save("colour.npy", colour)
    print(f"{np.mean(scores):.2f}")


def check_pooled(path):
    """The largest of each 5x5 window needs context from beyond a patch's own part."""
    padded = np.pad(np.load("colour.npy"), ((2, 2), (2, 2), (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, (5, 5), (0, 1))
    expected = windows.max((3, 4)).transpose(2, 0, 1)[None] / 255
    np.testing.assert_allclose(np.load(path), expected, atol=1e-6)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        check_pooled(sys.argv[1])
    else:
        write()
