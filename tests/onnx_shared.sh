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

# The float classifiers score what onnxruntime does.
need_path "$SHARED/data/mnist"
while read -r name accuracy options; do
    # shellcheck disable=SC2086 # a list of options
    "$BMCC" eval "$SHARED/models/$name/model.onnx" --data "$SHARED/data/mnist" $options >scores.txt
    awk -v want="$accuracy" 'END { exit !($1 == "accuracy:" && ($2 - want)^2 <= 0.01) }' scores.txt ||
        fail "$name: $(tail -1 scores.txt), not $accuracy"
done <<'EOF'
zoo_mnist 98.91 --scale 1
zoo_mnist_opset8 98.91 --scale 1
lenet5 98.22
lenet5_batch10 99.19
EOF
