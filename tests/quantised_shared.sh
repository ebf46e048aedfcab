#!/bin/bash
# The shared quantised models stay in words from layer to layer, and keep their accuracy.
. "$SRCDIR/tests/lib.sh"

need_path "$SHARED/models" "$SHARED/data/mnist"

# expect_nodes MODEL LAYERS EXITS: so many qconvs, no float layer, and so many ways out of words.
expect_nodes() {
    "$BMCC" "$SHARED/models/$1/model.onnx" -t ir >ir.txt
    local found
    found=$(for op in qconv fconv dequantize; do grep -c "= $op(" ir.txt || true; done | xargs)
    [[ $found == "$2 0 $3" ]] || fail "$1 has $found of qconv, fconv and dequantize, not $2 0 $3"
}

expect_nodes zoo_mnist_int8 3 1
expect_nodes resnet8_qonnx 10 1
expect_nodes tfc_1bit 4 1
expect_nodes tfc_2bit 4 1
# Mean pools are layers too, and a final softmax runs in float.
expect_nodes kws_int8 11 1
expect_nodes micro_kws_qdq 8 2
expect_nodes micro_kws_qoperator 8 2

# expect_accuracy MODEL PERCENT OPTION...: within 0.1 of what onnxruntime scores.
expect_accuracy() {
    local model=$1 want=$2 line
    shift 2
    line=$("$BMCC" eval "$SHARED/models/$model/model.onnx" --data "$SHARED/data/mnist" "$@" | tail -n 1)
    awk -v want="$want" '{ exit !($2 + 0 >= want - 0.1 && $2 + 0 <= want + 0.1) }' <<<"$line" ||
        fail "$model: $line, not $want%"
}

expect_accuracy zoo_mnist_int8 98.92 --scale 1
expect_accuracy tfc_1bit 92.96
expect_accuracy tfc_2bit 96.60
