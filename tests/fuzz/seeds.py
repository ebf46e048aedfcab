"""Writes the fuzzers' first inputs into the folders onnx, dsl and data, under the current one."""

import gzip
import io
import re
import struct
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent))
from pages import png

SOURCE = Path(__file__).parent.parent.parent
CONFORMANCE = Path("/usr/share/libonnx-testdata/data")


def saved(save, *arrays, **named):
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


def idx(array):
    return struct.pack(f">I{array.ndim}I", 0x800 + array.ndim, *array.shape) + array.tobytes()


def folders():
    """Each maps the letters of tests/fuzz/data.c to files."""
    grey = np.arange(32, dtype=np.uint8).reshape(2, 4, 4)
    colour = np.stack([grey] * 3, axis=-1)
    labels = np.arange(2, dtype=np.uint8)
    yield {"a": idx(grey), "b": idx(labels)}
    yield {"a": gzip.compress(idx(grey))}
    for x in (grey, colour, np.asfortranarray(grey / 9), grey.reshape(2, 16).astype(">i4")):
        for y in (labels, np.eye(2, dtype=np.float16), grey):
            yield {"c": saved(np.save, x), "d": saved(np.save, y)}
    yield {"e": saved(np.savez, x_train=grey, y_train=labels, x_test=colour)}
    yield {"e": saved(np.savez_compressed, x=grey, y=labels)}
    yield {"f": bytes(3073)}
    yield {"g": png(colour[0])}
    yield {"g": b"BM" + struct.pack("<IIIIiiHH24x", 102, 0, 54, 40, 4, 4, 1, 24) + bytes(48)}
    yield {"h": png(np.ones((5, 9))), "i": png(np.ones((10, 18)))}


def operator_examples():
    for path in SOURCE.glob("compiler/ops/*/*.c"):
        for pieces in re.findall(r'"input (?:[^"\\]|\\.)*"(?:\s*"(?:[^"\\]|\\.)*")*', path.read_text()):
            yield re.sub(r'"\s*\n\s*"', "", pieces)[1:-1].replace('\\"', '"').encode()


def write(target, seeds):
    Path(target).mkdir(exist_ok=True)
    for i, seed in enumerate(seeds):
        if len(seed) <= 4096:
            Path(f"{target}/seed-{i}").write_bytes(seed)


texts = [*SOURCE.glob("examples/*.bmn"), *SOURCE.glob("tests/passes/*.ir")]
write("onnx", (path.read_bytes() for path in sorted(CONFORMANCE.glob("*/*/model.onnx"))))
write("dsl", [*(path.read_bytes() for path in texts), *operator_examples()])
write(
    "data",
    (
        bytes([port]) + b"".join(b"\n--file " + key.encode() + file for key, file in folder.items())
        for folder in folders()
        for port in range(4)
    ),
)
