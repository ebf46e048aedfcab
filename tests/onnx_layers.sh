#!/bin/bash
# Random convolutions, pools and Einsums, against onnxruntime and NumPy.
. "$SRCDIR/tests/onnx/lib.sh"

need_modules onnx onnxruntime
"$python" "$SRCDIR/tests/onnx/random_layers.py" cases 500
conform cases --floor 500
