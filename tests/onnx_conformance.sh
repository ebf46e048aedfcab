#!/bin/bash
# ONNX's conformance data, through the interpreter and generated C: each case passes or is refused
# with a reason. Then the same cases, and every primitive's examples, through an export.
. "$SRCDIR/tests/onnx/lib.sh"

conform --examples --round-trip --tidy

data=/usr/share/libonnx-testdata/data
need_path "$data"
conform -t c --floor 825 "$data/node"
pytorch=("$data/pytorch-converted" "$data/pytorch-operator")
conform -t c --floor 112 "${pytorch[@]}"
conform --round-trip "$data/node" "${pytorch[@]}"
