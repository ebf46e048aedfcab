#!/bin/bash
# Hardware made with no data and no options classifies real images as the float model does.
#
# The twin runs 1,000 test images. Then the folder's bench is given the first SIMULATED of them,
# with the twin's results.
# shellcheck source=tests/rtl/lib.sh
. "$SRCDIR/tests/rtl/lib.sh"
images=$SHARED/data/mnist/t10k-images-idx3-ubyte.gz
need_path "$images" "$SHARED/models/zoo_mnist" "$SHARED/models/lenet5"
need_program verilator make gzip
gzip -dc "$images" >images.idx

bench_constant() {
    sed -n "s/.* $1 = \([0-9]*\).*/\1/p" net_tb.v | head -n 1
}

# check_model MODEL SCALE
check_model() (
    "$BMCC" "$SHARED/models/$1/model.onnx" -t verilog --name net -o "$1"
    "$BMCC" "$SHARED/models/$1/model.onnx" --name given -o "$1"
    passes_lint "$1" net
    cd "$1"
    cc -O2 -Werror -I. -DIN_BITS="$(bench_constant IN_BITS)" -DOUT_BITS="$(bench_constant OUT_BITS)" \
        -x c "$SRCDIR/tests/rtl/twin_check.c.in" net.c given.c -lm -o twin_check
    simulated=${SIMULATED:-10}
    alike=$(./twin_check "$2" 1000 "$simulated" <../images.idx)
    echo "$1: the same class for $alike of 1000 images"
    ((alike >= 990)) || fail "$1 agrees on only $alike images"
    sed -i -e "s/STALLED = [0-9]*/STALLED = $simulated - TIMED/" \
        -e 's/_OVERFLOW = 1/_OVERFLOW = 0/g' net_tb.v
    passes_sim .
    cat sim.txt
)

check_model zoo_mnist 1
check_model lenet5 0.003921569

# With data, bytes enter as they are, words are narrow, and accuracy holds.
model=$SHARED/models/zoo_mnist/model.onnx
"$BMCC" "$model" -t verilog --data "$SHARED/data/mnist" --scale 1 -o narrow 2>log.txt
expect_text "8-bit words, 8-bit weights" log.txt
tr -d ' \n' <narrow/model.json >manifest.txt
expect_text '"bits":8,"signed":false,"scale":1.0,"zero":0' manifest.txt
expect_text '"bits":16,"signed":true' manifest.txt
