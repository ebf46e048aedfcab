#!/bin/bash
# Whole networks on the MLUT fabric, on 100 MNIST test images. `make check-fabric` runs it, and
# NETWORKS names some of: tfc conv mlutnet.
# shellcheck source=tests/rtl/lib.sh
. "$SRCDIR/tests/rtl/lib.sh"
mnist=$SHARED/data/mnist
need_path "$mnist" "$SHARED/models/tfc_1bit"
need_program iverilog verilator yosys make gzip "$python"

# bit_for_bit ARGUMENTS... of `bmcc verify`
bit_for_bit() {
    "$BMCC" verify "$@" --data "$mnist" --samples 100 | tee log.txt
    expect_text "against bmcc's model: bit for bit" log.txt
}

# check_network FOLDER MODEL CYCLES: the C and the array both equal bmcc's model on the same images.
check_network() {
    echo "== $1"
    "$BMCC" "$2" --data "$mnist" --fabric mlut --cycles "$3" --name net -o "$1"
    "$python" "$SRCDIR/tests/mlut/neighbours.py" "$1/net.v"
    bit_for_bit "$2" -t c --int
    bit_for_bit "$2" --fabric mlut --cycles "$3" --image "$1/net.mlut"
}

# check_bench SIMULATOR IMAGES: the emitted files, on test images under stalls, against the twin.
check_bench() {
    ./twin_check 0.003921569 "$2" "$2" <images.idx >/dev/null
    sed -i -e "s/TIMED = [0-9]*/TIMED = 0/; s/STALLED = [0-9]*/STALLED = $2/" \
        -e '/complain("\(cycles_per_sample\|latency_cycles\)/d' net_tb.v
    passes_sim . SIM="$1"
    echo "$1: $(tail -n 2 sim.txt)"
}

check_tfc() (
    model=$SHARED/models/tfc_1bit/model.onnx
    check_network tfc "$model" 1000
    "$BMCC" "$model" --name given -o tfc
    cd tfc
    cc -O1 -I. -DIN_BITS=1 -DOUT_BITS=16 -x c "$SRCDIR/tests/rtl/twin_check.c.in" net.c given.c -lm \
        -o twin_check
    gzip -dc "$mnist/t10k-images-idx3-ubyte.gz" >images.idx
    check_bench icarus 1
    check_bench verilator 100
)

check_conv() {
    echo 'input x: f32[batch,1,28,28]
        output x - conv(6, 4, stride=3) - relu - maxpool(3) - fc(10)' >conv.bmn
    "$BMCC" train conv.bmn --data "$mnist" --epochs 1 --bm=all --max-drop 100 -o conv.onnx
    check_network conv conv.onnx 4000
}

check_mlutnet() {
    check_network mlutnet "$SRCDIR/examples/models/mlp_mnist_binary.onnx" 10000
}

for network in ${NETWORKS:-tfc conv mlutnet}; do
    "check_$network"
done
echo PASS
