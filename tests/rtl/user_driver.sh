#!/bin/bash
# A design and its twin, driven by code that knows only NAME.json, against onnxruntime.
# shellcheck source=tests/lib.sh
. "$SRCDIR/tests/lib.sh"
need_program iverilog cc

need_modules onnx onnxruntime
"$python" "$SRCDIR/tests/rtl/user_driver.py" "$BMCC"
