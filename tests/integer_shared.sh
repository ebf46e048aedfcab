#!/bin/bash
# The shared feed-forward models and PyTorch's exports, as integer models with no data given, against
# their stored outputs. EXHAUSTIVE=1 adds the largest, and every way of exporting.
. "$SRCDIR/tests/onnx/lib.sh"

need_path "$SHARED/models" "$SHARED/cases"
models=(-x dtln_lstm -x ultraface --floor 17)
cases=(-k torch_ --floor 21)
if [[ ! ${EXHAUSTIVE:-} ]]; then
    models+=(-x resnet20 -x mobilenet_vww -x batch10 --floor 14)
    cases+=(-x _static -x _legacy --floor 6)
fi
conform "$SHARED/models" "${models[@]}" --int --slack 0.02
conform "$SHARED/cases" "${cases[@]}" --int --slack 0.02
