#!/bin/bash
# A binary, partitioned network on every target: its weights take a bit each, onnxruntime computes
# the same from its file, and its hardware has an instance for each sub-layer.
# shellcheck source=tests/rtl/lib.sh
. "$SRCDIR/tests/rtl/lib.sh"

# layer NAME INPUT FAN_IN FILTERS OPTIONS: with 3 groups, and random weights of -1 and 1.
layer() {
    local shape=${3//x/,}
    cat <<END
$1_w = cast(sign(random(f32[$shape,$4])), to="i8")
$1_b = cast(mul(random(f32[$4]), f32[1] {3}), to="i64")
$1_m = broadcast(i32[1] {1}, shape=[$4]); $1_s = broadcast(i8[1] {0}, shape=[$4])
$1 = qconv($2, $1_w, $1_b, $1_m, $1_s, groups=3, $5)
END
}

{
    echo 'input x: f32[1,6,6,24]; q = quantize(x, bits=1, min=0, max=1)'
    layer a q 3x3x8 24 'kernel=[3,3], pad_before=[1,1], pad_after=[1,1], bits=1, min=0, max=1'
    echo 'p = connect(pool_max(a, kernel=[2,2], stride=[2,2]), groups=3, neighbour=-1)'
    layer b p 3x3x8 192 'kernel=[3,3], bits=1, min=0, max=1'
    layer c 'connect(reshape(b, shape=[1,192]), groups=3, neighbour=1)' 64 384 'bits=1, min=0, max=1'
    layer d 'connect(c, groups=3)' 128 6 'bits=12, signed=true'
    echo 'output y = dequantize(d)'
} >net.bmn

"$BMCC" net.bmn -t onnx -o net.onnx
"$BMCC" report net.onnx >report.txt
[[ $(grep -c XNOR report.txt) == 4 ]] || fail "not four binary layers: $(cat report.txt)"
weights=$((72 * 24 + 72 * 192 + 64 * 384 + 128 * 6))
bytes=$(sed -n 's/^As .* C: \([0-9,]*\) bytes of constants.*/\1/p' report.txt | tr -d ,)
((bytes < weights / 4)) || fail "$weights weights take $bytes bytes in C"
"$BMCC" verify net.onnx -t simd

if has_modules onnx onnxruntime; then
    "$python" -c 'import numpy as np
np.save("x.npy", np.random.default_rng(0).random((1, 6, 6, 24), np.float32))'
    "$BMCC" run net.bmn x.npy -o results
    "$python" - "$weights" <<'END'
import sys
import numpy as np, onnx, onnxruntime as ort

y = ort.InferenceSession("net.onnx").run(None, {"x": np.load("x.npy")})[0]
assert y.any() and np.array_equal(y, np.load("results/output_0.npy")), y
stored = sum(t.ByteSize() for t in onnx.load("net.onnx").graph.initializer)
assert stored < int(sys.argv[1]) / 4, stored
END
else
    echo "SKIP: $python lacks onnx or onnxruntime" >&2
fi

need_program iverilog verilator make
"$BMCC" net.onnx -t verilog --cycles 1200 -o out
[[ $(grep -c '^    net_dot #' out/net.v) == 12 ]] || fail "not one instance for each sub-layer"
passes_lint out net
passes_sim out SIM=icarus
