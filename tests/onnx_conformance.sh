#!/bin/bash
# ONNX's conformance data, through the interpreter and generated C: each case passes or is refused
# with a reason. Then the same cases, and every primitive's examples, through an export.
. "$SRCDIR/tests/onnx/lib.sh"

conform --examples --round-trip --tidy

data=/usr/share/libonnx-testdata/data
need_path "$data"
conform -t c --floor 650 "$data/node"
conform -t c --floor 100 "$data/pytorch-converted" "$data/pytorch-operator"
conform --round-trip "$data/node" "$data/pytorch-converted" "$data/pytorch-operator"
