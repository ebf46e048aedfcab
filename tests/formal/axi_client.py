"""Streams samples through a design with cocotbext-axi, in Icarus.

Run as a program, it compiles the design and starts the simulator, which loads this file again for
the test. Ports are as NAME.json says, and results must be those of `bmcc run`, to the bit.
"""

import json
import os
import random
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner
from cocotbext.axi import AxiStreamBus, AxiStreamSink, AxiStreamSource

NETWORK = """
input x: f32[1, 2, 5, 6]
output x - conv(3, 3, 3, pad=1) - relu - maxpool(2, 2) - conv(2, 1, 2)
"""
SAMPLES = 6
Port = dict[str, Any]


def bmcc(*arguments: str) -> None:
    subprocess.run([os.environ["BMCC"], *arguments, "--input-range", "-1:1"], check=True)


def to_beats(port: Port, values: np.ndarray) -> list[int]:
    words = np.rint(values / np.float32(port["scale"])).astype(np.int64) + port["zero"]
    return [int(word) % (1 << port["bits"]) for word in words.transpose(port["order"]).flat]


def expected_beats(port: Port, sample: np.ndarray) -> list[int]:
    np.save("x.npy", sample)
    bmcc("run", "net.bmn", "x.npy", "--int", "-o", ".")
    return to_beats(port, np.load("output_0.npy"))


def pauses(seed: int) -> Iterator[bool]:
    """Bursts of both kinds, some long enough to fill or drain the design."""
    chance = random.Random(seed)
    while True:
        yield from [chance.random() < 0.5] * chance.choice([1, 1, 2, 3, 40])


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def frames_come_back_right(design: Any) -> None:
    manifest = json.loads(Path("net.json").read_text())
    into, out_of = manifest["inputs"][0], manifest["outputs"][0]
    values = np.random.default_rng(0).uniform(-0.9, 0.9, [SAMPLES, *into["shape"]])
    samples = (np.rint(values / into["scale"]) * into["scale"]).astype(np.float32)

    async def reset() -> None:
        design.rst.value = 1
        await ClockCycles(design.clk, 2)
        design.rst.value = 0

    Clock(design.clk, 10, "ns").start()
    await reset()
    ends = [
        kind(AxiStreamBus.from_prefix(design, prefix), design.clk, design.rst, byte_lanes=1)
        for kind, prefix in ((AxiStreamSource, "s_axis"), (AxiStreamSink, "m_axis"))
    ]
    source, sink = ends

    # A reset cuts the first frame short, and must leave no trace of it.
    await source.send(to_beats(into, -samples[0]))
    await ClockCycles(design.clk, samples[0].size // 2)
    await reset()

    for seed, end in enumerate(ends):
        end.set_pause_generator(pauses(seed))
    for sample in samples:
        await source.send(to_beats(into, sample))
    for sample in samples:
        assert list((await sink.recv()).tdata) == expected_beats(out_of, sample)
    await ClockCycles(design.clk, manifest["latency_cycles"])
    assert sink.empty() and sink.idle() and design.overflow.value == 0


if __name__ == "__main__":
    Path("net.bmn").write_text(NETWORK)
    bmcc("net.bmn", "-t", "verilog", "--cycles", "400", "-o", ".")
    runner = get_runner("icarus")
    runner.build(sources=["net.v"], hdl_toplevel="net", timescale=("1ns", "1ns"))
    results = runner.test(test_module=Path(__file__).stem, hdl_toplevel="net", test_dir=".")
    assert get_results(results) == (1, 0)
