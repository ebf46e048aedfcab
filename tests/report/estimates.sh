#!/bin/bash
# The report's estimates against Yosys's counts, on trained models. It prints the table in
# docs/report.md, and only tfc_1bit has had a price fitted to it. `make check-estimates` runs it, and
# MODELS is a regular expression that chooses some.
# shellcheck source=tests/rtl/lib.sh
. "$SRCDIR/tests/rtl/lib.sh"
need_path "$SHARED/models" "$SHARED/cases"
need_program yosys

failed=()
while read -r name options; do
    [[ $name =~ ${MODELS:-.} ]] || continue
    for model in "$SHARED"/{models,cases}/"$name"/model.onnx "$SRCDIR"/examples/*/"$name".onnx; do
        [[ ! -e $model ]] || break
    done
    # shellcheck disable=SC2086 # a list of words
    "$BMCC" report "$model" $options --synth ice40 >report.txt 2>log.txt || fail "$(cat log.txt)"
    echo -n "| \`$name${options:+ $options}\` "
    compare_estimates report.txt || failed+=("$name")
done <<'END'
zoo_mnist
zoo_mnist_int8 --cycles 16384
zoo_mnist_opset8 --bm=all --no-tune --cycles 4096
lenet5 --input-range 0:1 --bits 8
tfc_1bit --cycles 1024
tfc_2bit
kws_int8
espcn
resnet8 --bm=conv --no-tune
torch_conv1d_dynamo --cycles 4096
torch_resnet_dynamo
torch_unet_dynamo
torch_lenet_dynamo --bm=conv --no-tune --cycles 1024
digits
fashion --input-range 0:1 --bits 8
mlp_mnist_binary
lenet5 --binary --no-tune --cycles 8192
END
((${#failed[@]} == 0)) || fail "more than 25% out: ${failed[*]}"
