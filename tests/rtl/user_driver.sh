#!/bin/bash
# A design and its twin, driven by code that knows only NAME.json, against onnxruntime.
# shellcheck source=tests/lib.sh
. "$SRCDIR/tests/lib.sh"
need_program iverilog cc

python=${PYTHON:-python3}
"$python" -c 'import onnx, onnxruntime' || skip "$python lacks onnx or onnxruntime"
"$python" "$SRCDIR/tests/rtl/user_driver.py" "$BMCC"
