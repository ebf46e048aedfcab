"""user_driver.py BMCC: talks to generated designs knowing only what NAME.json says.

The bench and the C caller here share nothing with bmcc's own. Expected values are onnxruntime's,
on a colour image whose sides and channels all differ, so that no wrong order can pass.
"""

import ctypes
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

SHAPE = [2, 3, 5, 6]
SAMPLES = 3
Port = dict[str, Any]

BENCH = """
module user;
    reg clk = 0, rst = 1, valid = 0, ready = 0;
    reg [{in_bits}-1:0] words [0:{in_words}-1];
    integer sent = 0, got = 0;
    wire taken, offered, last, overflow;
    wire [{out_bits}-1:0] result;
    net net(.clk(clk), .rst(rst), .overflow(overflow),
        .s_axis_tdata(words[sent]), .s_axis_tvalid(valid), .s_axis_tready(taken),
        .s_axis_tlast((sent + 1) % {per_sample} == 0),
        .m_axis_tdata(result), .m_axis_tvalid(offered), .m_axis_tready(ready), .m_axis_tlast(last));
    initial $readmemh("user.hex", words);
    always #1 clk = !clk;
    always @(posedge clk) begin
        rst <= 0;
        ready <= offered && $random % 4 != 0; // AXI lets a receiver wait for tvalid
        if (valid && taken) sent <= sent + 1;
        if (!valid || taken) valid <= sent + valid < {in_words} && $random % 4 != 0;
        if (offered && ready) begin
            $display("%0d %0d %0d", result, last, overflow);
            got = got + 1;
        end
        if (got == {out_words} || $time > 400000) $finish;
    end
endmodule
"""


def write_model(random: np.random.Generator) -> None:
    weights = {"w1": (4, 3, 2, 3), "b1": (4,), "w2": (2, 4, 2, 2), "b2": (2,)}
    graph = helper.make_graph(
        [
            helper.make_node("Conv", ["x", "w1", "b1"], ["a"], pads=[1, 1, 0, 0]),
            helper.make_node("Relu", ["a"], ["b"]),
            helper.make_node("Conv", ["b", "w2", "b2"], ["y"], strides=[2, 1]),
        ],
        "net",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, SHAPE)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [
            numpy_helper.from_array(random.normal(0, 0.3, shape).astype(np.float32), name)
            for name, shape in weights.items()
        ],
    )
    opsets = [helper.make_opsetid("", 13)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), "net.onnx")


def run(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def word_type(port: Port) -> np.dtype:
    size = next(size for size in (1, 2, 4) if port["bits"] <= 8 * size)
    return np.dtype(f"{'i' if port['signed'] else 'u'}{size}")


def word_range(port: Port) -> tuple[int, int]:
    least = -(1 << (port["bits"] - 1)) if port["signed"] else 0
    return least, least + (1 << port["bits"]) - 1


def simulate(source: Port, sink: Port, words: np.ndarray) -> tuple[np.ndarray, bool]:
    """The output words in the model's layout, and whether `overflow` rose."""
    assert source["lanes"] == sink["lanes"] == 1
    stream = np.concatenate([sample.transpose(source["order"]).ravel() for sample in words])
    Path("user.hex").write_text("".join(f"{q % (1 << source['bits']):x}\n" for q in stream))
    count = int(np.prod(sink["shape"]))
    bench = BENCH.format(
        in_bits=source["bits"],
        in_words=stream.size,
        per_sample=words[0].size,
        out_bits=sink["bits"],
        out_words=len(words) * count,
    )
    Path("user.v").write_text(bench)
    run("iverilog", "-g2005", "-o", "user.vvp", "user.v", "net.v")
    lines = [line.split() for line in run("vvp", "-n", "user.vvp").splitlines()]
    got, last, overflow = np.array([x for x in lines if x[0].isdigit()], np.int64).T
    assert list(np.flatnonzero(last) + 1) == [count * (i + 1) for i in range(len(words))]
    got[got > word_range(sink)[1]] -= 1 << sink["bits"]
    samples = got.reshape(-1, *(sink["shape"][axis] for axis in sink["order"]))
    return np.stack([x.transpose(np.argsort(sink["order"])) for x in samples]), overflow.any()


def twin(library: str, source: Port, sink: Port, words: np.ndarray) -> np.ndarray:
    run("cc", "-shared", "-fPIC", "-o", library, "net.c", "-lm")
    run_raw = ctypes.CDLL(library).net_run_raw
    got = np.zeros([len(words), *sink["shape"]], word_type(sink))
    workspace = ctypes.create_string_buffer(1 << 20)
    for x, y in zip(words.astype(word_type(source)), got):
        run_raw(x.ctypes.data_as(ctypes.c_void_p), y.ctypes.data_as(ctypes.c_void_p), workspace)
    return got


def check(name: str, x: np.ndarray, tolerance: float, *options: str) -> None:
    run(sys.argv[1], "net.onnx", "-t", "verilog", "-o", ".", "--cycles", "400", *options)
    manifest = json.loads(Path("net.json").read_text())
    source, sink = manifest["inputs"][0], manifest["outputs"][0]
    words = np.rint(x / source["scale"]).astype(np.int64) + source["zero"]
    got, overflow = simulate(source, sink, words.clip(*word_range(source)))
    assert not overflow, name
    assert np.array_equal(got, twin(f"./{name}.so", source, sink, words)), name

    session = onnxruntime.InferenceSession("net.onnx")
    expected = np.stack([session.run(None, {"x": sample.astype(np.float32)})[0] for sample in x])
    error = np.abs(sink["scale"] * (got - sink["zero"]) - expected).max() / np.abs(expected).max()
    print(f"{name}: zero {source['zero']}, {source['bits']} bits in; error {error:.2g}")
    assert error < tolerance, name


def main() -> None:
    random = np.random.default_rng(0)
    write_model(random)
    pixels = random.integers(0, 256, [SAMPLES, *SHAPE], np.uint8)
    Path("data").mkdir()
    np.save("data/x.npy", pixels.reshape(-1, *SHAPE[1:]))
    check("default", pixels / 255, 0.004)
    check("bytes", (pixels - 100.0) / 64, 0.02, "--data=data", "--scale=1", "--mean=100", "--std=64")


main()
