#!/bin/bash
# The board example keeps its accuracy and speed, and fits the HX8K's block RAM, which is what runs out.
# `make check-board` goes on to the bitstream.
# shellcheck source=tests/rtl/lib.sh
. "$SRCDIR/tests/rtl/lib.sh"
need_program yosys make
example=$SRCDIR/examples/hx8k

make -s -f "$example/board.mk" BMCC="$BMCC" OUT=out out/digits.v
(($(manifest_number cycles_per_sample out/digits.json) <= 60000000 / 10000)) || fail "too slow"
(cd out && yosys -q -p 'read_verilog -defer digits.v; synth_ice40 -top digits -run :map_ffram;
    select -assert-min 1 t:SB_RAM40_4K; select -assert-max 32 t:SB_RAM40_4K') || fail "it does not fit"

need_path "$SHARED/data/mnist"
"$BMCC" eval "$example/digits.onnx" --data "$SHARED/data/mnist" >score.txt
tail -n 1 score.txt | awk '{ exit !($2 + 0 >= 98.5) }' || fail "$(tail -n 1 score.txt)"
