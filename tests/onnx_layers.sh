#!/bin/bash
# Random convolutions, pools and Einsums, against onnxruntime and NumPy.
. "$SRCDIR/tests/onnx/lib.sh"

python=${PYTHON:-python3}
"$python" -c 'import onnx, onnxruntime' || skip "$python lacks onnx or onnxruntime"
"$python" "$SRCDIR/tests/onnx/random_layers.py" cases 500
conform cases --floor 500
