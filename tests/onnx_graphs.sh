#!/bin/bash
# Random graphs of many operators, recurrent ones too, against onnxruntime.
. "$SRCDIR/tests/onnx/lib.sh"

need_modules onnx onnxruntime
"$python" "$SRCDIR/tests/onnx/random_graphs.py" cases 500
conform cases --floor 500
conform cases --floor 500 --round-trip
