#!/bin/bash
# Random graphs of many operators, recurrent ones too, against onnxruntime.
. "$SRCDIR/tests/onnx/lib.sh"

python=${PYTHON:-python3}
"$python" -c 'import onnx, onnxruntime' || skip "$python lacks onnx or onnxruntime"
"$python" "$SRCDIR/tests/onnx/random_graphs.py" cases 500
conform cases --floor 500
conform cases --floor 500 --round-trip
