#!/bin/bash
# The shared models and cases against their stored outputs: through `bmcc run`, portable C and SIMD
# C, and again after an export. EXHAUSTIVE=1 builds the C of the largest models too.
. "$SRCDIR/tests/onnx/lib.sh"

need_path "$SHARED/models" "$SHARED/cases"
all=("$SHARED/models" "$SHARED/cases" --slack 1e-4 "${shared_steps[@]}")

conform "${all[@]}" --floor 61 --command "$BMCC"
conform "${all[@]}" --floor 61 --command "$BMCC" --round-trip --tidy

[[ ${EXHAUSTIVE:-} ]] || all+=(-x ultraface -x mobilenet_vww -x resnet20)
for target in c simd; do
    conform "${all[@]}" -t $target
    conform "${all[@]}" -t $target --round-trip
done
