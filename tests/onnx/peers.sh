#!/bin/bash
# What needs Python's onnx and onnxruntime: that package's node tests, and whether its checker and
# onnxruntime accept our exports and compute what bmcc does. `make check-onnx` runs this.
. "$SRCDIR/tests/onnx/lib.sh"

need_modules onnx onnxruntime
here=$SRCDIR/tests/onnx

"$python" "$here/random_integer_models.py" integer 400
conform integer --round-trip --save integer.out
"$python" "$here/check_exports.py" integer.out --exact

conform --examples --round-trip --tidy --save examples.out
"$python" "$here/check_exports.py" examples.out

"$python" "$here/dump_node_tests.py" node
conform node -t c
# onnxruntime's LogSoftmax rounds the tiny losses of these cases to 0, and it has no TopK of u64.
conform node --round-trip --save node.out -x sce_small_loss -x top_k_uint64
"$python" "$here/check_exports.py" node.out

need_path "$SHARED/models" "$SHARED/cases"
conform "$SHARED/models" "$SHARED/cases" --slack 1e-4 "${shared_steps[@]}" --round-trip \
    --save shared.out
"$python" "$here/check_exports.py" shared.out "${shared_steps[@]}"
