#!/bin/bash
# What onnxruntime's quantiser writes, the integer products, and QONNX's roundings: each matches its
# reference, also after an export, and runs its layers in integers.
. "$SRCDIR/tests/onnx/lib.sh"

need_modules onnx onnxruntime

"$python" "$SRCDIR/tests/quantised/make_models.py" models >steps.txt
mapfile -t steps <steps.txt
count=$(find models -name model.onnx | wc -l)
conform models "${steps[@]}" --floor "$count" --verbose
conform models "${steps[@]}" --floor "$count" --verbose --round-trip

for model in models/*; do
    [[ $model == models/float* ]] && continue
    "$BMCC" "$model/model.onnx" -t ir >ir.txt
    if grep -E '= (fconv|matmul)\(' ir.txt; then fail "$model keeps a float layer"; fi
done

# Signs take one bit where they cannot be 0, and every layer between them is binary.
for model in models/sign_* models/qonnx_1_bit; do
    "$BMCC" report "$model/model.onnx" >report.txt
    if grep -E ' (conv|fc) ' report.txt | grep -v XNOR; then fail "$model has other layers"; fi
done
"$BMCC" models/sign_never_0/model.onnx -t ir >ir.txt
[[ $(grep -c 'word(bits=1,.* = qconv(' ir.txt) == 3 ]] || fail "signs are wide: $(cat ir.txt)"
for model in models/pooled_sign_*; do
    "$BMCC" "$model/model.onnx" -t ir >ir.txt
    [[ $(grep -c '= dequantize(' ir.txt) == 1 ]] || fail "$model leaves words: $(cat ir.txt)"
done
