#!/bin/bash
# What `make bench` runs, in the build folder: it chooses the rows, and tests/bench/bench times them.
#
#   MODELS=REGEX        only the rows whose names match; train_cnn2 and train_mlp are training.py's
#   ISAS="avx2 ..."     these instruction sets, of portable, avx2 and avx512
#   COMPILE_TIMES=1     add the time that bmcc and the C compiler take
set -euo pipefail
shopt -s nullglob

shared=${SHARED:-$SRCDIR/../shared}
cache='bench-models'
bench=(tests/bench/bench ${COMPILE_TIMES:+--compile-times})
status=0

wanted() {
    [[ $1 =~ ${MODELS:-.} ]]
}

# row NAME MODEL [PEER]
row() {
    if wanted "$1"; then "${bench[@]}" "$1" "$2" "${3:-$2}" || status=1; fi
}

# bm_row NAME OPTIONS...: a classifier's BM form, tuned once, against its float original.
bm_row() {
    local name=$1_bm original=$shared/models/$1/model.onnx
    shift
    wanted "$name" && [[ -f $original ]] || return 0
    [[ -f $cache/$name.onnx ]] ||
        ./bmcc "$original" --bm --data "$shared/data/mnist" "$@" -t onnx -o "$cache/$name.onnx" >&2
    row "$name" "$cache/$name.onnx" "$original"
}

mkdir -p $cache
[[ -d $shared/models ]] || echo "SKIP: $shared/models is absent" >&2
echo "CPU: $(sed -n '/^model name/{s/.*: //p;q}' /proc/cpuinfo); $(${CC:-cc} --version | sed 1q)."
"${bench[@]}"

for model in "$shared"/models/*/model.onnx; do
    name=$(basename "$(dirname "$model")")
    # onnxruntime has no QONNX operators.
    grep -qaE 'qonnx|finn|brevitas' "$model" || row "$name" "$model"
done
bm_row zoo_mnist --scale 1
bm_row lenet5
for model in "$SRCDIR"/examples/models/*.onnx; do
    row "$(basename "$model" .onnx)" "$model"
done
# The binary MLUTNet, whose speed does not depend on its weights, against the float network.
if wanted mlp_binary; then
    ./bmcc "$SRCDIR/examples/mlp.bmn" -t onnx -o $cache/mlp.onnx >&2
    ./bmcc "$SRCDIR/examples/mlp.bmn" --mlutnet 2 --binary -t onnx -o $cache/mlp_binary.onnx >&2
    row mlp_binary $cache/mlp_binary.onnx $cache/mlp.onnx
fi
for source in "$SRCDIR"/examples/*.bmn; do
    name=$(basename "$source")
    wanted "$name" || continue
    ./bmcc "$source" -t onnx -o "$cache/$name.onnx" >&2
    row "$name" "$cache/$name.onnx"
done
exit $status
