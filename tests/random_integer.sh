#!/bin/bash
# Seeded random graphs as integer models. Each must be near onnxruntime's results, and the
# interpreter, C, SIMD C, Verilog and its export in onnxruntime must all give the same bits.
# GRAPHS=N takes N through all of those, and six times as many through the quick ones, from seed
# FIRST. `make check-random` takes 200.
. "$SRCDIR/tests/onnx/lib.sh"
unset MAKEFLAGS MAKELEVEL

need_modules onnx onnxruntime
graphs=${GRAPHS:-4}
first=${FIRST:-0}

# quantised FOLDER OPTION...: outputs here are near 1 in size, however small one sample's may be.
quantised() {
    conform "$@" --int --slack 0.02 --at-least 1
}

# With no range given, products of products may need more than 32 bits, and are refused.
"$python" "$SRCDIR/tests/onnx/random_graphs.py" many $((6 * graphs)) "$first" --integer
quantised many --floor $((6 * graphs * 9 / 10))
quantised many --floor $((6 * graphs)) --reach 1 --round-trip --save exports
"$python" "$SRCDIR/tests/onnx/check_exports.py" exports --exact

"$python" "$SRCDIR/tests/onnx/random_graphs.py" few "$graphs" "$first" --integer
quantised few --floor "$graphs" --reach 1 -t c --verilog wide
quantised few --floor "$graphs" --reach 1 --bits 8 -t simd --verilog narrow

need_program iverilog make
for design in wide/* narrow/*; do
    make -s -C "$design" sim SIM=icarus >sim.txt 2>&1 || true
    [[ $(tail -n 1 sim.txt) == PASS ]] || fail "$design: $(cat sim.txt)"
done
