"""NNgen's accelerator for an int8 model. It has one engine for each kind of layer, and keeps weights
and tensors in a memory outside, so its cycles come from simulation."""

import re
from contextlib import chdir
from pathlib import Path
from typing import Any

import nngen as ng
import numpy as np
import veriloggen as vg
import veriloggen.thread as vthread
from area_reference import Layer, scores_of
from settings import SOURCE, Refused, run
from veriloggen.types import axi

LARGEST = 127  # its words are signed
MEMORY_ADDRESS_BITS = 16
MEMORY_WORD_BITS = 32
SUM = ng.dtype_int(20, signed=True)
PRODUCT = """wire signed [14:0] product;
  bm_multiply #(.BITS(7)) multiply (.clk(CLK), .advance(update), .word(a[6:0]), .weight(b), .product(product));
  assign _mul = product;"""


def halved(layers: list[Layer]) -> list[Layer]:
    """The same network on words of half the size."""
    return [layer._replace(bias=layer.bias // 2) for layer in layers]


def constant(dtype: object, value: np.ndarray) -> Any:
    variable = ng.variable(dtype, shape=value.shape)
    variable.set_value(value)
    return variable


def graph_of(layers: list[Layer], x: Any, lanes: tuple[int, int]) -> Any:
    for layer in layers:
        is_last = layer is layers[-1]
        weights = constant(ng.int8, np.moveaxis(layer.weights, -1, 0))
        options = {
            "bias": constant(ng.int16, layer.bias),
            "rshift_out": constant(ng.int8, layer.shift),
            "act_func": None if is_last else ng.relu,
            "dtype": ng.int16 if is_last else ng.int8,
            "mul_dtype": ng.int16,
            "sum_dtype": SUM,
        }
        if layer.weights.ndim == 4:
            x = ng.conv2d(x, weights, (1, 1, 1, 1), par_ich=lanes[0], par_och=lanes[1], **options)
        else:
            options |= {"par_left_col": lanes[0], "par_out_col": lanes[1]}
            x = ng.matmul(ng.reshape(x, [1, -1]), weights, transposed_b=True, **options)
        if layer.pool > 1:
            window = (1, layer.pool, layer.pool, 1)
            x = ng.max_pool_serial(x, window, window, padding="VALID", par=lanes[1])
    return x


def bench_for(design: Any, x: Any, y: Any, image: np.ndarray, bus_bits: int) -> Any:
    """Runs one image from a memory that never waits, and prints the cycles and the scores."""
    constants_at = -(-(x.addr + x.memory_size) // 64) * 64
    constants = ng.export_ndarray([y])
    scratch_at = -(-(constants_at + len(constants)) // 64) * 64
    words = np.zeros((8 << MEMORY_ADDRESS_BITS) // MEMORY_WORD_BITS, np.int64)
    axi.set_memory(words, image, MEMORY_WORD_BITS, 8, x.addr, x.get_word_alignment())
    axi.set_memory(words, constants, MEMORY_WORD_BITS, 8, constants_at)

    bench = vg.Module("bench")
    bench.copy_params(design)
    ports = bench.copy_sim_ports(design)
    clock, reset = ports["CLK"], bench.Wire("RST")
    reset.assign(vg.Not(ports["RESETN"]))
    memory = axi.AxiMemoryModel(
        bench, "memory", clock, reset, bus_bits, mem_addrwidth=MEMORY_ADDRESS_BITS, memimg=words,
        memimg_name="memory.hex", memimg_datawidth=MEMORY_WORD_BITS, write_delay=0, read_delay=0, sleep_interval=0,
    )  # fmt: skip
    memory.connect(ports, "maxi")
    host = vthread.AXIMLite(bench, "_saxi", clock, reset, noio=True)
    host.connect(ports, "saxi")
    cycles = bench.Reg("cycles", 32, initval=0)
    vg.Seq(bench, "count", clock, reset)(cycles.inc())
    scores_at, classes = y.addr, y.shape[-1]

    # Veriloggen compiles this function into a state machine.
    def control() -> None:
        for _ in range(100):
            pass
        ng.sim.set_global_addrs(host, scratch_at)
        start = cycles.value
        ng.sim.start(host)
        ng.sim.wait(host)
        print("cycles %d" % (cycles.value - start))  # noqa: UP031
        for i in range(classes):
            score = memory.read_word(i, scores_at, 16)
            print("score %d" % score)  # noqa: UP031
        vthread.finish()

    vthread.Thread(bench, "control", clock, reset, control).start()
    bench.Instance(design, "dut", params=bench.connect_params(design), ports=bench.connect_ports(design))
    vg.simulation.setup_clock(bench, clock, hperiod=5)
    start = vg.simulation.setup_reset(bench, ports["RESETN"], bench.make_reset(), period=100, polarity="low")
    start.add(vg.Delay(2_000_000), vg.Systask("finish"))
    return bench


def lighten(path: Path) -> None:
    """Gives it bmcc's multiplier, which is half the size of Yosys's, and takes out the scaling by 1."""
    text, products = re.subn(r"(module madd_core_\d+\b.*?)assign _mul = _a \* _b;", rf"\1{PRODUCT}", path.read_text(), flags=re.DOTALL)
    text, scalings = re.subn(r"assign _mul = _a \* _b;", "assign _mul = _a;", text)
    assert products and scalings
    ours = "".join((SOURCE / f"backends/verilog/rtl/bm_{name}.v").read_text() for name in ("multiply", "addend"))
    path.write_text(text + ours)


def write(folder: Path, layers: list[Layer], image: np.ndarray, lanes: tuple[int, int]) -> None:
    """Leaves net.v and cycles.txt. It works on so many `lanes` of input and output channels at once."""
    x = ng.placeholder(ng.int8, shape=image.shape, name="image")
    y = graph_of(layers, x, lanes)
    bus_bits = max(32, 8 * lanes[0])
    config = {"maxi_datawidth": bus_bits, "interrupt_enable": False, "measurable_main_fsm": False}
    design = ng.to_veriloggen([y], "net", config, silent=True)
    with chdir(folder):
        design.to_verilog("net.v")
        bench_for(design, x, y, image, bus_bits).to_verilog("bench.v")
    lighten(folder / "net.v")
    lighten(folder / "bench.v")
    run("iverilog", "-DNO_DSP", "-o", "bench.vvp", "-s", "bench", "bench.v", folder=folder)
    printed = run("vvp", "-n", "bench.vvp", folder=folder)
    scores = np.array(re.findall(r"score +(-?\d+)", printed), np.int64).astype(np.int16)
    expected = scores_of(layers, image, LARGEST)[0]
    if scores.shape != expected.shape or abs(scores - expected).max() > 1:  # negative halves round down
        raise Refused(f"NNgen's design gives {scores}, not {expected}")
    (folder / "cycles.txt").write_text(re.findall(r"cycles +(\d+)", printed)[0])
