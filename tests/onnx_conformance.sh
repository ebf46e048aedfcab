#!/bin/bash
# ONNX's conformance data, through the interpreter on each instruction set and through generated C:
# each case passes or is refused with a reason. Then the same cases, and every primitive's examples,
# through an export. EXHAUSTIVE=1 builds them as SIMD C too.
. "$SRCDIR/tests/onnx/lib.sh"

conform --examples --round-trip --tidy

data=/usr/share/libonnx-testdata/data
need_path "$data"
pytorch=("$data/pytorch-converted" "$data/pytorch-operator")
for target in c ${EXHAUSTIVE:+simd}; do
    conform -t "$target" --floor 825 "$data/node"
    conform -t "$target" --floor 112 "${pytorch[@]}"
done
conform --round-trip "$data/node" "${pytorch[@]}"
