#!/bin/bash
# What onnxruntime's quantiser writes, the integer products, and QONNX's roundings: each matches its
# reference, also after an export, and runs its layers in integers.
. "$SRCDIR/tests/onnx/lib.sh"

python=${PYTHON:-python3}
"$python" -c 'import onnx, onnxruntime' || skip "$python lacks onnx or onnxruntime"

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
